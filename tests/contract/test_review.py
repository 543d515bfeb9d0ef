import pytest

from memory_ledger import (
    ConflictError,
    DeniedError,
    InvalidInputError,
    NotFoundError,
    Principal,
)

from .reads import codes, found, state, texts


@pytest.fixture
def dispute(alice):
    alice.remember("Oslo", key="city", source="user")
    return alice.remember("Lima", key="city")


def test_approval_is_user_evidence_and_cascades(alice, dispute):
    coat = alice.remember("Needs a coat", derived_from=[alice.lookup("city").id])
    assert alice.candidates() == [dispute]
    assert "lower_trust" in codes(dispute)
    approved = alice.approve(dispute.id)
    assert (approved.trust, alice.lookup("city")) == ("user", approved)
    assert (state(alice, coat), alice.candidates()) == ("stale", [])


def test_reviewers_approval_raises_no_trust(ledger, alice):
    doubt = alice.remember("Likes tea", confidence=0.1)
    desk = ledger.session("alice", principal=Principal("desk", roles=["reviewer"]))
    approved = desk.approve(doubt.id)
    assert (approved.state, approved.trust) == ("active", "agent")


def test_rejection_is_final_and_takes_the_children(alice, dispute):
    child = alice.remember("Speaks Spanish", derived_from=[dispute.id])
    with pytest.raises(ConflictError, match="parent"):
        alice.approve(child.id)
    assert (alice.reject(dispute.id).state, state(alice, child)) == ("revoked", "revoked")
    with pytest.raises(ConflictError):
        alice.approve(dispute.id)
    assert alice.lookup("city").text == "Oslo"


def test_neither_an_agent_nor_another_user_decides(ledger, alice, bob, dispute):
    current = alice.lookup("city")
    agent = ledger.session("alice", principal=Principal("bot"))
    for session, error in ((agent, DeniedError), (bob, NotFoundError)):
        for verb, *arguments in (
            (session.approve, dispute.id),
            (session.reject, dispute.id),
            (session.pause, current.id),
            (session.resume, current.id),
            (session.correct, current.id, "Pune"),
        ):
            with pytest.raises(error):
                verb(*arguments)
        with pytest.raises(error):
            session.revoke(current.id, reason="wrong")
    assert alice.history("city") == [current, dispute]


@pytest.mark.parametrize("key", ["drink", None])
def test_correction_is_a_new_memory_in_the_users_word(ledger, key):
    staff = Principal("app", roles=["staff"], sources=["user", "agent"])
    alice = ledger.session("alice", principal=staff)
    old = alice.remember("Likes tea", key=key, readers=["staff"], metadata={"topic": "food"})
    child = alice.remember("Owns a teapot", derived_from=[old.id])
    new = alice.correct(old.id, "Likes coffee")
    assert (new.trust, new.key) == ("user", key)
    assert (new.readers, new.metadata) == (old.readers, old.metadata)
    assert (state(alice, old), state(alice, child)) == ("superseded", "stale")
    assert list(alice.memories()) == [new]
    with pytest.raises(ConflictError):
        alice.correct(old.id, "Likes milk")


def test_evidence_cannot_be_corrected(alice):
    with pytest.raises(InvalidInputError):
        alice.correct(alice.record("Hello", source="user").id, "Goodbye")


def test_pause_hides_a_family_from_old_snapshots_too_until_resumed(alice):
    root = alice.remember("Likes tea", key="drink", source="user")
    child = alice.remember("Buys tea", derived_from=[root.id])
    tx = alice.transaction()
    assert alice.pause(root.id).state == state(alice, child) == "restricted"
    assert found(alice, "tea") == found(tx, "tea") == []
    assert alice.lookup("drink") is None
    with pytest.raises(ConflictError):
        alice.resume(child.id)
    alice.resume(root.id)
    assert list(alice.memories()) == [root, child]


def test_child_of_two_paused_parents_waits_for_both(alice):
    a, b = alice.remember("A"), alice.remember("B")
    child = alice.remember("C", derived_from=[a.id, b.id])
    alice.pause(a.id)
    alice.pause(b.id)
    alice.resume(a.id)
    assert state(alice, child) == "restricted"
    alice.resume(b.id)
    assert state(alice, child) == "active"


def test_resume_revives_nothing_that_changed_during_the_pause(alice):
    root = alice.remember("Oslo", key="city", source="user")
    alice.remember("Needs a coat", derived_from=[root.id])
    alice.pause(root.id)
    alice.remember("Lima", key="city", source="user")
    alice.resume(root.id)
    assert texts(alice.memories()) == ["Lima"]
