import itertools
import os
import signal
from contextlib import contextmanager

import pytest

from memory_ledger import Ledger
from memory_ledger.store.sqlite import SqliteDatabase

from .disk import DATA, KEYS, contents, copy, fork, sql, texts, wait

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
CRASHED = 9


def crash_at(step):
    """Ends this process just before or just after the commit of one of its transactions."""
    steps = itertools.count()

    def tick():
        if next(steps) == step:
            os._exit(CRASHED)

    def watched(begin):
        @contextmanager
        def transaction(*arguments, **options):
            with begin(*arguments, **options) as connection:
                yield connection
                tick()
            tick()

        return transaction

    SqliteDatabase.write = watched(SqliteDatabase.write)
    SqliteDatabase.migrating = watched(SqliteDatabase.migrating)


def crashes(template, tmp_path, work):
    """Yields a ledger's folder as each crash leaves it, and last as `work` itself does."""

    def run(folder, step):
        crash_at(step)
        work(Ledger.open(folder))

    for step in itertools.count():
        folder = tmp_path / f"crash{step}"
        if template:
            copy(template, folder)
        status = wait(fork(run, folder, step))
        assert status in (0, CRASHED)
        yield folder
        if status == 0:
            return


def test_kill_loses_no_acknowledged_commit(open_ledger):
    open_ledger().close()

    def write_for_ever(user, pipe):
        session = open_ledger().session(user)
        for number in itertools.count():
            with session.transaction() as transaction:
                transaction.record(f"{number} first", source="user")
                transaction.record(f"{number} second", source="user")
            os.write(pipe, b"x")

    for turns in (1, 7, 20):
        reader, writer = os.pipe()
        child = fork(write_for_ever, f"user {turns}", writer)
        os.close(writer)
        with open(reader, "rb") as acknowledgements:
            count = len(acknowledgements.read(turns))
            os.kill(child, signal.SIGKILL)
            assert wait(child) == -signal.SIGKILL
            count += len(acknowledgements.read())
        with open_ledger() as ledger:
            assert len(texts(ledger, f"user {turns}")) in (2 * count, 2 * count + 2)
            assert ledger.verify().problems == ()


def test_creation_survives_a_crash_at_each_step(ledger, tmp_path):
    folders = list(crashes(None, tmp_path, lambda ledger: None))
    assert len(folders) > 8
    for folder in folders:
        with Ledger.open(folder) as reopened:
            assert reopened.size == 1
            assert reopened.verify().problems == ()


def test_commit_is_all_or_nothing_at_each_step(open_ledger, folder, tmp_path):
    open_ledger().close()

    def commit(ledger):
        with ledger.session("ann").transaction() as transaction:
            transaction.record("one", source="user")
            transaction.record("two", source="user")

    outcomes = []
    for crashed in crashes(folder, tmp_path, commit):
        with Ledger.open(crashed) as ledger:
            outcomes.append(tuple(texts(ledger, "ann")))
            assert ledger.verify().problems == ()
    assert [outcome for outcome, _ in itertools.groupby(outcomes)] == [(), ("one", "two")]


def test_next_writer_finishes_an_erasure_that_crashed_at_any_step(open_ledger, folder, tmp_path):
    with open_ledger() as ledger:
        id = ledger.session("ann").remember("Likes tea").id
        secrets = [
            sql(folder / KEYS, "SELECT wrapped FROM keys WHERE id = ?", id)[0][0],
            sql(folder / KEYS, "SELECT blinded FROM pseudonyms")[0][0],
        ]
        ledger.session("bob").remember("Likes coffee")
        size = ledger.size

    progress = set()
    for crashed in crashes(folder, tmp_path, lambda ledger: ledger.erase(subject="ann")):
        with Ledger.open(crashed) as ledger:
            logged = ledger.size - size
            progress.add((logged, bool(sql(crashed / KEYS, "SELECT 1 FROM tombstones"))))
            assert texts(ledger, "ann") == ([] if logged else ["Likes tea"])
            assert ledger.verify().problems == ()

            ledger.session("bob").remember("Likes cake")
            operations = [entry.operation for entry in ledger.entries(start=size)]
            assert operations == (["erase", "receipt", "write"] if logged else ["write"])
            everything = b"".join(contents(crashed).values())
            assert [secret in everything for secret in secrets] == [not logged] * 2
            [(sealed,)] = sql(crashed / DATA, "SELECT sealed FROM records WHERE id = ?", id)
            assert bool(sealed) == (not logged)
            assert texts(ledger, "bob") == ["Likes coffee", "Likes cake"]
            assert ledger.verify().problems == ()
    assert progress == {(0, False), (1, False), (1, True), (2, True)}
