"""Adya's anomalies, at both levels, starting from x=10 and y=20."""

import pytest

from memory_ledger import ConflictError

from .reads import found, texts


@pytest.fixture(params=["snapshot", "serializable"])
def level(request):
    return request.param


@pytest.fixture
def begin(ledger, alice, level):
    write(alice, x=10, y=20)
    return lambda: ledger.session("alice").transaction(isolation=level)


def write(writer, **values):
    for key, value in values.items():
        writer.remember(str(value), key=key, source="user", metadata={"value": value})


def read(reader, keys):
    return [int(reader.lookup(key).text) for key in keys]


def commits(transaction):
    try:
        transaction.commit()
    except ConflictError:
        return False
    return True


def test_g0_write_cycles_conflict(begin, alice):
    t1, t2 = begin(), begin()
    write(t1, x=11)
    write(t2, x=12)
    write(t1, y=21)
    assert commits(t1)
    write(t2, y=22)
    assert not commits(t2)
    assert read(alice, "xy") == [11, 21]


def test_g1a_aborted_write_is_never_read(begin, alice):
    t1, t2 = begin(), begin()
    write(t1, x=101)
    assert read(t2, "x") == [10]
    t1.abort()
    assert read(t2, "x") == [10]
    assert commits(t2)
    assert texts(alice.history("x")) == ["10"]


def test_g1b_intermediate_write_is_never_read(begin, alice):
    t1, t2 = begin(), begin()
    write(t1, x=101)
    assert read(t2, "x") == [10]
    write(t1, x=11)
    assert commits(t1)
    assert read(t2, "x") == [10]
    assert commits(t2)
    assert read(alice, "x") == [11]


def test_g1c_information_does_not_flow_in_a_circle(begin, level):
    t1, t2 = begin(), begin()
    write(t1, x=11)
    write(t2, y=22)
    assert (read(t1, "y"), read(t2, "x")) == ([20], [10])
    assert [commits(t1), commits(t2)] == [True, level == "snapshot"]


def test_otv_observed_transaction_does_not_vanish(begin):
    t1, t2, t3 = begin(), begin(), begin()
    write(t1, x=11, y=19)
    write(t2, x=12)
    assert commits(t1)
    assert read(t3, "x") == [10]
    write(t2, y=18)
    assert not commits(t2)
    assert read(t3, "xy") == [10, 20]
    assert commits(t3)


def test_pmp_predicate_gives_the_same_answer_twice(begin, alice):
    t1, t2 = begin(), begin()
    assert not list(t1.memories(where={"value": 30})) + found(t1, "30")
    write(t2, z=30)
    assert commits(t2)
    assert found(alice, "30") == ["30"]
    assert not list(t1.memories(where={"value": 30})) + found(t1, "30") + t1.history("z")
    assert commits(t1)


def test_p4_update_is_not_lost_though_the_values_are_equal(begin, alice):
    t1, t2 = begin(), begin()
    assert read(t1, "x") == read(t2, "x") == [10]
    write(t1, x=11)
    write(t2, x=11)
    assert [commits(t1), commits(t2)] == [True, False]
    assert texts(alice.history("x")) == ["10", "11"]


def test_g_single_reads_are_not_skewed(begin):
    t1, t2 = begin(), begin()
    assert read(t1, "x") == [10]
    write(t2, x=12, y=18)
    assert commits(t2)
    assert read(t1, "y") == [20]
    assert found(t1, "20") == ["20"]
    assert commits(t1)


def test_g2_item_write_skew_needs_serializable(begin, level, alice):
    t1, t2 = begin(), begin()
    assert read(t1, "xy") == read(t2, "xy") == [10, 20]
    write(t1, x=11)
    write(t2, y=21)
    assert [commits(t1), commits(t2)] == [True, level == "snapshot"]
    assert read(alice, "xy") == [11, 21 if level == "snapshot" else 20]


@pytest.mark.parametrize(
    "ask",
    [lambda tx: list(tx.memories(where={"value": {"$gte": 30}})), lambda tx: tx.search("30 42")],
    ids=["where", "search"],
)
def test_g2_phantoms_need_serializable(begin, level, ask):
    t1, t2 = begin(), begin()
    assert ask(t1) == ask(t2) == []
    write(t1, a=30)
    write(t2, b=42)
    assert [commits(t1), commits(t2)] == [True, level == "snapshot"]


def test_another_users_commit_is_no_conflict(begin, bob):
    t1 = begin()
    assert read(t1, "x") == [10]
    write(bob, x=99)
    write(t1, x=11)
    assert commits(t1)
