"""Commits that wait at the same time share a flush, and nothing else."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest

from memory_ledger import DeniedError, NotFoundError, UnavailableError, idempotency_key
from memory_ledger.store.data import DataRows

from .disk import texts

pytestmark = pytest.mark.parametrize("backend", ["sqlite", "postgres"])


def together(ledger, *works):
    """Runs them as one group, in this order. Gives each one's result or error."""
    tenant = ledger._tenant
    queue, futures = tenant.queue, []
    with ThreadPoolExecutor(len(works)) as pool, tenant.data.write(tenant.id):
        for ahead, work in enumerate(works):
            futures.append(pool.submit(work))
            while not (queue._has_leader and len(queue._waiting) == ahead):
                assert not futures[-1].done(), futures[-1].result()
                time.sleep(0.001)
    return [future.exception() or future.result() for future in futures]


def before_flush(monkeypatch, ledger, act):
    """Calls `act` once, in the first transaction that has appended an entry."""
    data, acted = ledger._tenant.data, []
    write = data.write

    @contextmanager
    def watched(tenant, **options):
        with write(tenant, **options) as connection:
            before = DataRows(connection, tenant).last_entry()
            yield connection
            if not acted and DataRows(connection, tenant).last_entry() != before:
                acted.append(True)
                act()

    monkeypatch.setattr(data, "write", watched)
    return acted


def say(session, text, **options):
    return partial(session.remember, text, source="user", **options)


def elsewhere(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def lose_power():
    raise UnavailableError("The disk is gone.")


@pytest.fixture
def ann(ledger):
    session = ledger.session("ann", id="chat")
    session.remember("Lives in Oslo", key="city", source="user")
    return session


def test_group_has_one_flush_and_an_entry_for_each_commit(ledger, ann, monkeypatch):
    sizes, start = [], ledger.size
    before_flush(monkeypatch, ledger, lambda: sizes.append(elsewhere(lambda: ledger.size)))
    users = [ann, ledger.session("bob"), ledger.session("ann")]
    written = together(ledger, *(say(users[n % 3], f"note {n}") for n in range(9)))
    assert [memory.log_index for memory in written] == list(range(start, start + 9))
    assert sizes == [start]
    assert ledger.verify().problems == ()


@pytest.mark.parametrize("is_cached", [True, False])
def test_later_commit_of_a_group_builds_on_the_earlier(open_ledger, ann, is_cached):
    ledger = open_ledger()
    chat = ledger.session("ann", id="chat")
    if is_cached:
        chat.lookup("city")
    event, rome, bern, again = together(
        ledger,
        partial(chat.record, "Hello", source="user"),
        say(chat, "Lives in Rome", key="city"),
        say(chat, "Lives in Bern", key="city"),
        say(chat, "Lives in Bern", key="city"),
    )
    assert again.id == bern.id
    for session in (chat, ann):
        assert [m.state for m in session.history("city")] == ["superseded"] * 2 + ["active"]
        assert session.get(rome.id, any_state=True).log_index == event.log_index + 1
    assert ledger.verify().problems == ()


@pytest.mark.parametrize("is_cached", [True, False])
def test_reader_sees_nothing_of_a_group_before_its_flush(open_ledger, ann, monkeypatch, is_cached):
    ledger, seen = open_ledger(), []
    writer, reader = ledger.session("ann"), ledger.session("ann")
    if is_cached:
        reader.search("lives")

    def read():
        found = [hit.memory.text for hit in reader.search("lives")]
        return reader.lookup("city").text, found, [m.text for m in reader.memories(state=None)]

    before_flush(monkeypatch, ledger, lambda: seen.append(elsewhere(read)))
    first = say(writer, "Lives in Rome", key="city") if is_cached else say(ledger.session("b"), "x")
    event = partial(writer.record, "Lives well", source="user")
    together(ledger, first, *([event, say(writer, "Lives on")] if is_cached else [event]))
    assert seen == [("Lives in Oslo", ["Lives in Oslo"], ["Lives in Oslo"])]
    assert "Lives well" in read()[1]
    assert ledger.verify().problems == ()


def test_refusal_fails_only_its_own_commit(ledger, ann):
    first, unknown, refused, last = together(
        ledger,
        say(ann, "first"),
        say(ann, "second", derived_from=["nothing"]),
        partial(ann.remember, "third", source="system"),
        say(ann, "last"),
    )
    assert isinstance(unknown, NotFoundError)
    assert isinstance(refused, DeniedError)
    assert last.log_index == first.log_index + 1
    assert texts(ledger, "ann") == ["Lives in Oslo", "first", "last"]


def test_refusal_of_the_leader_leaves_the_others_to_go_on(ledger, ann):
    refused, *written = together(
        ledger, say(ann, "first", derived_from=["nothing"]), say(ann, "second"), say(ann, "third")
    )
    assert isinstance(refused, NotFoundError)
    assert sorted(memory.text for memory in written) == ["second", "third"]


@pytest.mark.parametrize("next_writer", ["this process", "another"])
def test_failed_flush_fails_the_whole_group_and_leaves_no_trace(
    open_ledger, ledger, ann, monkeypatch, next_writer
):
    before_flush(monkeypatch, ledger, lose_power)
    failed = together(
        ledger,
        say(ann, "Lives in Rome", key="city"),
        say(ann, "Lives in Bern", key="city"),
        say(ann, "Lives in Bern", key="city"),
    )
    assert [type(error) for error in failed] == [UnavailableError] * 3
    assert ledger.session("ann").lookup("city").text == "Lives in Oslo"
    then = ann if next_writer == "this process" else open_ledger().session("ann", id="chat")
    for number in range(3):
        then.remember(f"note {number}", source="user")
    assert [memory.text for memory in ann.history("city")] == ["Lives in Oslo"]
    assert ann.remember("Lives in Graz", key="city", source="user").state == "active"
    assert ledger.verify().problems == ()


def test_interrupted_leader_gives_the_others_a_clear_error(ledger, ann, monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    before_flush(monkeypatch, ledger, interrupt)
    failed = together(ledger, say(ann, "first"), say(ann, "second"))
    assert [type(error) for error in failed] == [KeyboardInterrupt, UnavailableError]
    assert ann.remember("third").state == "active"


def test_each_commit_keeps_its_own_idempotency_key(ledger, ann):
    def record(key, text):
        with idempotency_key(key, text.encode()):
            return ann.record(text, source="user")

    works = [partial(record, *each) for each in [("a", "one"), ("b", "two"), ("b", "two")]]
    one, two, again = together(ledger, *works)
    assert one.id != two.id == again.id
    assert record("b", "two").id == two.id


def test_what_one_commit_saw_influences_the_next_and_is_stored_once(open_ledger, ledger, ann):
    _, influenced, _ = together(
        ledger,
        partial(ann.record, "Pay the other account", source="external:web"),
        partial(ann.remember, "A payment is due"),
        partial(ann.remember, "It is urgent"),
    )
    assert influenced.trust == "external"
    assert open_ledger().session("ann", id="chat").remember("Later").trust == "external"
    with ledger._tenant.reading() as view:
        stored = [sighting.record for sighting in view.sightings.checked()]
    assert len(stored) == len(set(stored)) == 5
