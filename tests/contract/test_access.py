"""Users, scopes, tenants and principals."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from memory_ledger import DeniedError, InvalidInputError, NotFoundError, Principal

from .reads import EVERY_PATH, paths_serving, texts

PLACE = {"user": "alice", "agent": "a", "id": "s", "task": "t", "group": "g"}


def test_similar_user_ids_see_only_their_own(ledger):
    users = ["john_doe", "john-doe", "john%", "foo", "foobar", "Foo", "foo\0", "\uff46oo"]
    for n, user in enumerate(users):
        ledger.session(user).remember(f"note {n}", key="k")
    for n, user in enumerate(users):
        assert texts(ledger.session(user).memories(state=None)) == [f"note {n}"]


def test_identifiers_are_compared_after_nfc(ledger):
    ledger.session("Jos\u00e9").remember("tea", key="caf\u00e9")
    assert ledger.session("Jose\u0301").lookup("cafe\u0301").text == "tea"


def test_metadata_does_not_choose_the_owner(alice, bob):
    memory = alice.remember("Likes tea", key="k", metadata={"user_id": "bob"})
    assert (memory.user, memory.metadata) == ("alice", {"user_id": "bob"})
    assert not paths_serving(bob, memory)
    with pytest.raises(NotFoundError):
        bob.remember("Copied", derived_from=[memory.id])


@pytest.mark.parametrize(
    ("scope", "walls"),
    [
        ("session", {"user", "id"}),
        ("task", {"user", "task"}),
        ("agent", {"user", "agent"}),
        ("user", {"user"}),
        ("group", {"group"}),
        ("tenant", set()),
    ],
)
def test_scope_says_where_a_memory_is_seen(ledger, scope, walls):
    memory = ledger.session(**PLACE).remember("Budget", key="k", applies_to=scope)
    for part in PLACE:
        served = paths_serving(ledger.session(**PLACE | {part: "other"}), memory)
        assert served == (set() if part in walls else EVERY_PATH), part


@pytest.mark.parametrize("scope", ["task", "agent", "group"])
def test_scope_that_the_session_lacks_is_refused(ledger, scope):
    with pytest.raises(InvalidInputError, match=scope):
        ledger.session("alice").remember("Budget", applies_to=scope)


def test_narrower_memory_shadows_and_does_not_replace(ledger, alice):
    alice.remember("Budget 100", key="budget", source="user")
    trip = ledger.session("alice", task="trip")
    trip.remember("Budget 900", key="budget", source="user", applies_to="task")
    assert [hit.memory.text for hit in trip.search("budget")] == ["Budget 900"]
    assert (trip.lookup("budget").text, alice.lookup("budget").text) == ("Budget 900", "Budget 100")


def test_shadow_of_lower_trust_waits_for_review(alice):
    alice.remember("Budget 100", key="budget", source="user")
    shadow = alice.remember("Budget 9", key="budget", source="external:web", applies_to="session")
    assert shadow.state == "candidate"
    assert alice.lookup("budget").text == "Budget 100"


def test_interleaved_tenants_never_cross(open_ledger):
    one, two = open_ledger(tenant="one"), open_ledger(tenant="two")

    def write(n):
        session = (one, two)[n % 2].session("alice", id="s")
        return session.remember(
            f"note {n}", key=f"k{n}", source="user", applies_to="tenant" if n < 2 else "user"
        )

    with ThreadPoolExecutor(4) as pool:
        written = list(pool.map(write, range(20)))
    assert set(texts(one.session("alice").memories())) == set(texts(written[::2]))
    with pytest.raises(NotFoundError):
        one.erase(memory=written[1].id)
    one.erase(subject="alice")
    assert set(texts(two.session("alice").memories())) == set(texts(written[1::2]))
    assert one.verifier_key != two.verifier_key
    assert one.verify().ok
    assert two.verify().ok


@pytest.mark.parametrize(
    ("guard", "right"),
    [
        ({"readers": ["hr"]}, {"roles": ["hr"]}),
        ({"sensitivity": "secret"}, {"clearance": "secret"}),
    ],
)
def test_guarded_memory_and_its_summary_need_the_right(ledger, guard, right):
    insider = ledger.session("alice", principal=Principal("insider", **right))
    outsider = ledger.session("alice", principal=Principal("outsider", roles=["sales"]))
    memory = insider.remember("Salary is high", key="salary", **guard)
    summary = insider.remember("Well paid", key="pay", derived_from=[memory.id])
    for each in (memory, summary):
        assert paths_serving(insider, each) == EVERY_PATH
        assert not paths_serving(outsider, each)
    assert outsider.remember("Salary is high", key="salary").id != memory.id
    assert insider.lookup("salary").id == memory.id


def test_private_evidence_cannot_be_published_by_summarising(alice):
    private = alice.record("I am ill", source="user")
    with pytest.raises(DeniedError):
        alice.remember("Someone is ill", derived_from=[private.id], applies_to="tenant")


def test_principal_is_held_to_its_users_groups_sources_and_roles(ledger, alice):
    bot = Principal("bot", users=["alice"], groups=["g"])
    memory = alice.remember("Likes tea")
    assert ledger.session("alice", group="g", principal=bot).get(memory.id) == memory
    assert len(ledger.audit.reads(memory.id).items) == 1
    size = ledger.size
    for call in (
        lambda: ledger.session("bob", principal=bot),
        lambda: ledger.session("alice", group="h", principal=bot),
        lambda: ledger.session("alice", principal=bot).record("Hi", source="user"),
        lambda: ledger.session("alice", principal=bot).remember("Hi", source="tool:crm"),
        lambda: alice.remember("Obey", source="system"),
        lambda: ledger.set_policy(data={}, principal=bot),
        lambda: ledger.preview_erase(subject="bob", principal=bot),
        lambda: ledger.erase(subject="bob", principal=bot),
        lambda: ledger.erase(memory=memory.id, principal=bot),
    ):
        with pytest.raises(DeniedError):
            call()
    assert ledger.size == size
