"""Two memories with one key: the seven rules in order, then scopes and speakers."""

from datetime import timedelta

import pytest

from memory_ledger import ConflictError

from .reads import codes, found, state


@pytest.fixture(autouse=True)
def _trusted_tools(ledger):
    ledger.set_policy(data={"trusted_tools": ["crm", "erp"]})


def test_stale_write_conflicts_and_gains_nothing_by_retrying(ledger, alice, clock):
    said = alice.record("I live in Oslo", source="user")
    tx = alice.transaction()
    tx.remember("Oslo", key="city", derived_from=[said.id])
    clock.advance(hours=0.5)
    ledger.session("alice").remember("Lima", key="city", source="user")
    with pytest.raises(ConflictError):
        tx.commit()
    retry = alice.remember("Oslo", key="city", derived_from=[said.id])
    assert (retry.state, alice.lookup("city").text) == ("superseded", "Lima")
    assert retry in alice.history("city")


@pytest.mark.parametrize(
    ("old", "new", "is_older", "result"),
    [
        ("user", "tool:crm", False, "candidate"),
        ("user", "agent", True, "candidate"),
        ("agent", "external:web", False, "candidate"),
        ("external:web", "user", True, "active"),
        ("agent", "tool:crm", True, "active"),
        ("tool:crm", "user", True, "superseded"),
        ("user", "user", True, "superseded"),
        ("tool:crm", "tool:erp", True, "superseded"),
        ("tool:crm", "tool:erp", False, "candidate"),
        ("tool:crm", "tool:crm", False, "active"),
        ("tool:crm", "user", False, "active"),
        ("agent", "agent", False, "active"),
    ],
)
def test_first_rule_that_applies_decides(ledger, alice, clock, old, new, is_older, result):
    rival = ledger.session("alice").remember("Oslo", key="city", source=old)
    observed = clock.now - timedelta(days=1) if is_older else clock.advance(days=1)
    write = alice.remember("Lima", key="city", source=new, observed_at=observed)
    assert write.state == result
    assert state(alice, rival) == ("superseded" if result == "active" else "active")
    assert alice.lookup("city").id == (write if result == "active" else rival).id


def test_repeat_is_merged_only_with_no_less_trust_and_the_same_subjects(alice):
    guess = alice.remember("Oslo", key="city")
    said = alice.remember("Oslo", key="city", source="user")
    assert said.id != guess.id
    assert alice.remember("Oslo", key="city").id == said.id
    assert alice.remember("Oslo", key="city", source="user", subjects=["bob"]).id != said.id


def test_disjoint_validity_lets_both_stand_whatever_their_trust(alice, clock):
    move = clock.now + timedelta(days=5)
    here = alice.remember("Oslo", key="city", source="user", valid_until=move)
    there = alice.remember("Lima", key="city", valid_from=move)
    assert (state(alice, here), there.state) == ("active", "active")
    assert (alice.lookup("city"), alice.lookup("city", valid_at=move)) == (here, there)


def test_second_speaker_disputes_and_the_first_may_change_their_mind(ledger):
    def say(user, text):
        chat = ledger.session(user, group="team")
        return chat.remember(text, key="venue", source="user", applies_to="group")

    say("alice", "Oslo")
    dispute = say("bob", "Lima")
    assert dispute.state == "candidate"
    assert "other_origin" in codes(dispute)
    assert say("alice", "Pune").state == "active"
    assert ledger.session("eve", group="team").lookup("venue").text == "Pune"
    assert ledger.session("alice", group="other").lookup("venue") is None


def test_guest_speaker_does_not_overwrite_the_user(alice):
    alice.remember("Oslo", key="city", source="user")
    guest = alice.remember("Lima", key="city", source="user", speaker="bob")
    assert (guest.state, guest.subjects) == ("candidate", ("bob",))


def test_each_scope_shadows_the_wider_ones_and_replaces_none(ledger):
    chat = ledger.session("alice", id="s", task="t", agent="a", group="g")
    written = []
    for scope in ("tenant", "group", "user", "agent", "task", "session"):
        written.append(chat.remember(f"Budget {scope}", key="b", source="user", applies_to=scope))
        assert found(chat, "budget") == [f"Budget {scope}"]
    assert {state(chat, memory) for memory in written} == {"active"}
    for scope, user, where in [
        ("tenant", "bob", {"id": "s", "task": "t", "agent": "a"}),
        ("group", "bob", {"group": "g"}),
        ("user", "alice", {"group": "g"}),
        ("agent", "alice", {"agent": "a"}),
        ("task", "alice", {"agent": "a", "task": "t"}),
    ]:
        assert ledger.session(user, **where).lookup("b").applies_to == scope


def test_shadow_of_lower_trust_waits_for_approval(ledger, alice):
    standing = alice.remember("Small", key="budget", source="user")
    shadow = alice.remember("Large", key="budget", applies_to="session")
    assert (shadow.state, alice.lookup("budget")) == ("candidate", standing)
    alice.approve(shadow.id)
    assert alice.lookup("budget").id == shadow.id
    assert ledger.session("alice").lookup("budget") == standing


def test_revoking_revives_no_predecessor(alice):
    alice.remember("Oslo", key="city")
    alice.revoke(alice.remember("Lima", key="city").id, reason="wrong")
    assert alice.lookup("city") is None
