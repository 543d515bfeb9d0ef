import os
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from .disk import fork, texts, wait

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")


def write(ledger, name, count):
    session = ledger.session("ann")
    for number in range(count):
        memory = session.record(f"{name} {number}", source="user")
        assert session.get(memory.id).text == f"{name} {number}"


def written(names, count):
    return sorted(f"{name} {number}" for name in names for number in range(count))


@pytest.mark.parametrize("handles", [1, 2])
def test_threads_lose_no_write(open_ledger, handles):
    ledgers = [open_ledger() for _ in range(handles)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: write(ledgers[n % handles], n, 20), range(6)))
    for ledger in ledgers:
        assert sorted(texts(ledger, "ann")) == written(range(6), 20)
        assert ledger.verify().problems == ()


def test_processes_that_create_one_ledger_at_once_share_it(open_ledger):
    gate, release = os.pipe()

    def create(name):
        os.read(gate, 1)
        with open_ledger() as ledger:
            write(ledger, name, 10)

    children = [fork(create, name) for name in range(4)]
    os.write(release, bytes(4))
    assert [wait(child) for child in children] == [0] * 4
    ledger = open_ledger()
    assert sorted(texts(ledger, "ann")) == written(range(4), 10)
    logged = Counter(entry.operation for entry in ledger.entries())
    assert logged == {"create": 1, "write": 40, "read": 4}
    assert ledger.verify().problems == ()


def test_threads_that_create_one_ledger_at_once_share_it(open_ledger):
    with ThreadPoolExecutor(4) as pool:
        ledgers = list(pool.map(lambda _: open_ledger(), range(4)))
    assert len({ledger.verifier_key for ledger in ledgers}) == 1
    assert ledgers[0].size == 1


def test_fork_amid_writing_threads_reuses_no_key(ledger):
    stop = threading.Event()

    def keep_writing(name):
        count = 0
        while not stop.wait(0.002):
            ledger.session(name).record(f"turn {count}", source="user")
            count += 1
        return count

    # Leaves unused keys in the batch that the children inherit.
    write(ledger, "parent", 5)
    with ThreadPoolExecutor(2) as pool:
        writers = {name: pool.submit(keep_writing, name) for name in ("bob", "eve")}
        try:
            children = [fork(write, ledger, name, 5) for name in range(4)]
            assert [wait(child) for child in children] == [0] * 4
        finally:
            stop.set()
    assert sorted(texts(ledger, "ann")) == written(["parent", *range(4)], 5)
    for name, writer in writers.items():
        assert len(texts(ledger, name)) == writer.result()
    ids = [m.id for user in ("ann", "bob", "eve") for m in ledger.session(user).memories()]
    assert len(set(ids)) == len(ids)
    assert ledger.verify().problems == ()


def test_child_keeps_its_writes_when_the_parent_closes_first(open_ledger):
    ledger = open_ledger()
    write(ledger, "parent", 3)
    gate, release = os.pipe()

    def outlive():
        os.read(gate, 1)
        write(ledger, "child", 3)

    child = fork(outlive)
    ledger.close()
    os.write(release, b"x")
    assert wait(child) == 0
    assert sorted(texts(open_ledger(), "ann")) == written(["parent", "child"], 3)
    assert open_ledger().verify().problems == ()


def test_untouched_store_verifies_while_others_write_and_erase(open_ledger):
    ledger = open_ledger()
    write(ledger, "kept", 3)

    def churn(user):
        for _ in range(8):
            session = ledger.session(user)
            event = session.record("Moved to Oslo", source="user")
            session.remember("Lives in Oslo", key="city", derived_from=[event.id])
            assert len(texts(ledger, user)) == 2
            ledger.erase(subject=user)
            assert texts(ledger, user) == []

    child = fork(churn, "bob")
    with ThreadPoolExecutor(2) as pool:
        others = [pool.submit(churn, "eve"), pool.submit(wait, child)]
        while True:
            assert ledger.verify().problems == ()
            assert set(texts(ledger, "bob")) <= {"Moved to Oslo", "Lives in Oslo"}
            assert texts(ledger, "ann") == written(["kept"], 3)
            if all(other.done() for other in others):
                break
    assert [other.result() for other in others] == [None, 0]


def test_tiny_cache_gives_the_same_answers(open_ledger):
    tiny, roomy = open_ledger(cache_bytes=1), open_ledger()
    users = [f"user {number}" for number in range(24)]
    for turn, writer in enumerate([tiny, tiny, roomy]):
        for user in users:
            session = writer.session(user, id="chat")
            event = session.record(f"{user} moved to town {turn}", source="user")
            session.remember(f"Town {turn}", key="town", source="user", derived_from=[event.id])

    def answers(ledger):
        sessions = [ledger.session(user, id="chat") for user in users]
        return [(s.lookup("town"), s.history("town"), s.search("town")) for s in sessions]

    assert answers(tiny) == answers(roomy) == answers(open_ledger())
    assert {(now.text, len(history)) for now, history, _ in answers(tiny)} == {("Town 2", 3)}
    assert tiny.verify().problems == ()
