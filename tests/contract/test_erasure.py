import pytest

from memory_ledger import ConflictError, InvalidInputError, NotFoundError
from tests.sizes import sized

from .reads import EVERY_PATH, paths_serving, texts


def test_erasure_takes_all_250_and_leaves_the_other_user(ledger, alice, bob):
    kept = bob.remember("Likes tea", key="k")
    with alice.transaction() as tx:
        for n in range(250):
            tx.remember(f"note {n}")
    receipt = ledger.erase(subject="alice", reason="gdpr-17")
    assert (receipt.erased, receipt.retained) == (250, 0)
    assert not list(alice.memories(state=None))
    assert list(bob.memories()) == [kept]
    assert ledger.erase(subject="alice").erased == 0
    assert ledger.verify().ok


def test_empty_or_ambiguous_selector_is_refused(ledger, alice):
    memory = alice.remember("Likes tea")
    for selector in ({}, {"subject": ""}, {"memory": ""}, {"subject": "a", "memory": memory.id}):
        for call in (ledger.erase, ledger.preview_erase):
            with pytest.raises(InvalidInputError):
                call(**selector)
    assert alice.get(memory.id) == memory


@pytest.mark.parametrize("by", ["subject", "memory"])
def test_erasure_by_another_handle_reaches_every_read_and_snapshot(open_ledger, alice, by):
    memory = alice.remember("Likes tea", key="k")
    tx = alice.transaction()
    assert paths_serving(alice, memory) == paths_serving(tx, memory) == EVERY_PATH
    open_ledger().erase(**{by: "alice" if by == "subject" else memory.id})
    assert not paths_serving(alice, memory) | paths_serving(tx, memory)
    alice.reset_context()
    assert alice.remember("Likes tea", key="k").id != memory.id


def test_summary_goes_with_one_parent_and_the_other_stays(ledger, open_ledger, alice):
    a, b = alice.remember("marker A"), alice.remember("marker B")
    alice.remember("Both markers", derived_from=[a.id, b.id])
    assert ledger.erase(memory=a.id).erased == 2
    ledger.close()
    assert list(open_ledger().session("alice").memories(state=None)) == [b]


@pytest.mark.parametrize("by", ["subject", "memory"])
@pytest.mark.parametrize("staged_first", [True, False])
def test_write_derived_from_what_was_since_erased_conflicts(ledger, alice, by, staged_first):
    parent = alice.remember("Likes tea")
    tx = alice.transaction()
    tx.get(parent.id)
    steps = [
        lambda: ledger.erase(**{by: "alice" if by == "subject" else parent.id}),
        lambda: tx.remember("Drinks tea", derived_from=[parent.id]),
    ]
    for step in reversed(steps) if staged_first else steps:
        step()
    assert not tx.search("tea")
    with pytest.raises(ConflictError):
        tx.commit()
    assert not list(alice.memories(state=None))


@pytest.mark.parametrize(("erased", "conflicts"), [("alice", True), ("bob", True), ("eve", False)])
def test_commit_conflicts_only_if_its_own_subject_was_erased(ledger, alice, erased, conflicts):
    for user in ("bob", "eve"):
        ledger.session(user).remember("Exists")
    tx = alice.transaction()
    tx.remember("Bob is ill", subjects=["bob"])
    ledger.erase(subject=erased)
    if conflicts:
        with pytest.raises(ConflictError):
            tx.commit()
    else:
        assert texts(tx.commit()) == ["Bob is ill"]


def test_subject_is_erased_from_other_peoples_memories(ledger, alice):
    named = alice.remember("Bob is ill", subjects=["bob"])
    alice.remember("Send flowers", derived_from=[named.id])
    alice.record("I am ill", source="user", speaker="bob")
    alice.remember("Likes tea")
    assert ledger.erase(subject="bob").erased == 3
    assert texts(alice.memories(state=None)) == ["Likes tea"]


def test_memory_takes_earlier_versions_and_their_children_but_not_later_ones(ledger, alice):
    first = alice.remember("Oslo", key="city")
    alice.remember("Needs a coat", derived_from=[first.id])
    second = alice.remember("Lima", key="city")
    alice.remember("Pune", key="city")
    assert ledger.erase(memory=second.id).erased == 3
    assert texts(alice.memories(state=None)) == ["Pune"]
    with pytest.raises(NotFoundError):
        ledger.erase(memory=second.id)


def test_erasing_the_current_version_revives_nothing(ledger, alice):
    alice.remember("Oslo", key="city")
    ledger.erase(memory=alice.remember("Lima", key="city").id)
    assert (alice.lookup("city"), alice.history("city")) == (None, [])


@pytest.mark.parametrize("sources", [False, True])
def test_evidence_goes_only_when_asked(ledger, alice, sources):
    said = alice.record("I live in Oslo", source="user")
    fact = alice.remember("Lives in Oslo", derived_from=[said.id])
    receipt = ledger.erase(memory=fact.id, sources=sources)
    assert list(alice.memories()) == ([] if sources else [said])
    assert any("evidence" in line.lower() for line in receipt.not_covered) != sources


def test_expired_and_candidate_memories_are_erased_too(ledger, alice, clock):
    alice.remember("Doubtful", confidence=0.1)
    alice.remember("Brief", expires_at=clock.now.replace(hour=10))
    clock.advance(days=1)
    assert ledger.erase(subject="alice").erased == 2


def test_expect_fails_if_the_selection_changed(ledger, alice, bob):
    alice.remember("One")
    old = ledger.preview_erase(subject="alice")
    alice.remember("Two")
    with pytest.raises(ConflictError):
        ledger.erase(subject="alice", expect=old.digest)
    new = ledger.preview_erase(subject="alice")
    bob.remember("Unrelated")
    assert ledger.erase(subject="alice", expect=new.digest).erased == new.erased == 2


def test_shared_memory_outlives_its_writer_without_their_name(ledger, open_ledger):
    writer = ledger.session("alice", id="alice-chat", agent="alice-bot", group="g")
    writer.remember("Office opens early", applies_to="tenant", source="user")
    writer.remember("I am away", applies_to="group")
    reader = ledger.session("bob", group="g")
    assert [memory.user for memory in reader.memories()] == ["alice", "alice"]
    assert ledger.erase(subject="alice").erased == 1
    writer.reset_context()
    writer.remember("Back again")
    for session in (reader, open_ledger().session("bob", group="g")):
        [left] = session.memories(state=None)
        assert (left.text, left.user) == ("Office opens early", None)
        assert "alice" not in repr(left)
    assert ledger.verify().ok


def test_lineage_deeper_than_the_stack_is_erased(ledger, alice, backend):
    # A request for each step. The server's walk is the one that the other back ends test.
    depth = sized(small=120, full=1100) if backend == "client" else 1100
    with alice.transaction() as tx:
        root = last = tx.record("Root", source="user")
        for _ in range(depth):
            last = tx.remember(f"After {last.id}", derived_from=[last.id])
    assert ledger.erase(memory=root.id).erased == depth + 1


def test_erasing_a_correction_takes_what_it_corrected_though_it_has_no_key(ledger, alice):
    first = alice.remember("Ill since 2019", source="user")
    last = alice.correct(alice.correct(first.id, "Ill since 2020").id, "Ill since 2021")
    assert ledger.erase(memory=last.id).erased == 3
