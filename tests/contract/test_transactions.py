from concurrent.futures import ThreadPoolExecutor

import pytest

from memory_ledger import ConflictError, InvalidInputError, NotFoundError

from .reads import EVERY_PATH, paths_serving, texts


def test_staged_write_is_read_by_its_transaction_alone(ledger, alice):
    size = ledger.size
    with alice.transaction() as tx:
        staged = tx.remember("Likes tea", key="drink")
        assert staged.state == "staged"
        assert paths_serving(tx, staged) >= EVERY_PATH - {"lookup past"}
        assert not paths_serving(alice, staged)
        tx.remember("Likes cake")
        assert ledger.size == size
    assert paths_serving(alice, staged) == EVERY_PATH
    assert ledger.size == size + 1


def test_exception_commits_nothing(alice):
    tx = alice.transaction()
    tx.remember("Likes tea")
    with pytest.raises(ZeroDivisionError), tx:
        raise ZeroDivisionError
    assert not list(alice.memories(state=None))


def test_one_conflict_discards_every_write(alice):
    tx = alice.transaction()
    tx.record("Hello", source="user")
    tx.remember("tea", key="drink")
    alice.remember("coffee", key="drink")
    with pytest.raises(ConflictError):
        tx.commit()
    assert texts(alice.memories(state=None)) == ["coffee"]


def test_refused_write_and_candidate_do_not_fail_the_transaction(alice):
    with alice.transaction() as tx:
        tx.remember("Perhaps likes tea", confidence=0.2)
        with pytest.raises(NotFoundError):
            tx.remember("Orphan", derived_from=["missing"])
        tx.remember("Likes cake")
    assert [m.state for m in alice.memories(state=None)] == ["candidate", "active"]


@pytest.mark.parametrize("end", ["commit", "abort"])
def test_ended_transaction_takes_nothing_more(alice, end):
    tx = alice.transaction()
    getattr(tx, end)()
    for call in (tx.commit, lambda: tx.remember("late"), lambda: tx.lookup("k")):
        with pytest.raises(InvalidInputError):
            call()


def test_change_of_a_declared_parent_conflicts(alice):
    parent = alice.remember("Lives in Oslo", key="city")
    tx = alice.transaction()
    tx.remember("Needs a coat", derived_from=[parent.id])
    alice.remember("Lives in Lima", key="city")
    with pytest.raises(ConflictError):
        tx.commit()


def test_child_of_a_staged_repeat_names_the_original(alice):
    with alice.transaction() as tx:
        repeat = tx.remember("Likes tea")
        child = tx.remember("Buy a teapot", derived_from=[repeat.id])
        original = alice.remember("Likes tea")
    assert alice.get(child.id).derived_from == (original.id,)


def test_twenty_parallel_repeats_make_one_memory(open_ledger, alice):
    handles = [open_ledger(), open_ledger()] * 10
    with ThreadPoolExecutor(20) as pool:
        ids = set(pool.map(lambda h: h.session("alice").remember("I like coffee").id, handles))
    assert [memory.id for memory in alice.memories(state=None)] == list(ids)


def test_lone_writes_to_one_key_never_conflict(alice):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: alice.remember(f"value {n}", key="k"), range(16)))
    assert [m.state for m in alice.history("k")] == ["superseded"] * 15 + ["active"]


def test_racing_increments_lose_no_update(alice):
    alice.remember("0", key="n")

    def increment(_):
        while True:
            try:
                with alice.transaction() as tx:
                    return tx.remember(str(int(tx.lookup("n").text) + 1), key="n")
            except ConflictError:
                continue

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(increment, range(12)))
    assert alice.lookup("n").text == "12"


def test_paging_gives_each_original_row_once_while_others_write(alice):
    with alice.transaction() as tx:
        ids = [tx.remember(f"row {n}", key=f"k{n}").id for n in range(300)]
    seen = []
    for n, memory in enumerate(alice.memories()):
        seen.append(memory.id)
        if n % 50 == 0:
            alice.remember(f"changed {n}", key=f"k{299 - n}")
    assert seen == ids
