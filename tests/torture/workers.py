"""The processes that get killed. Each thread tells the parent what it begins and what returned."""

import itertools
import json
import mmap
import os
import random
import threading
import time
import traceback
from contextlib import contextmanager

from memory_ledger import ConflictError, DeniedError, NotFoundError
from memory_ledger.store.postgres import PostgresDatabase
from memory_ledger.store.sqlite import SqliteDatabase

from .stories import may_be_erased, name_of, perform, served, story

ROLES = ("write", "write", "write", "erase", "read")
THREADS = {"write": 3, "erase": 1, "read": 2}
_USERS_A_THREAD = 10_000


class Board:
    """Memory that the parent and all its workers share."""

    def __init__(self):
        self.progress = _shared_numbers(ROLES.count("write") * THREADS["write"])
        """For each writing thread, its user times 100, plus the steps acknowledged."""
        self.transactions = _shared_numbers(len(ROLES))
        """For each process, how many database transactions it has open for writing."""

    def pick(self, rng):
        return divmod(self.progress[rng.randrange(len(self.progress))], 100)


def _shared_numbers(count):
    return memoryview(mmap.mmap(-1, 8 * count)).cast("q")


class Worker:
    def __init__(self, seed, life, slot, board, pipe):
        self.seed, self.life, self.slot, self.board = seed, life, slot, board
        self._pipe = open(pipe, "w", buffering=1)  # noqa: SIM115
        self._lock = threading.Lock()

    def run(self, open_ledger):
        self._count_transactions()
        self.ledger, role = open_ledger(), ROLES[self.slot]
        for number in range(THREADS[role]):
            threading.Thread(target=self._guarded, args=(getattr(self, role), number)).start()
        threading.Event().wait()

    def write(self, thread, rng):
        cell = self.slot * THREADS["write"] + thread
        for user in itertools.count((self.life * THREADS["write"] + thread) * _USERS_A_THREAD):
            for number, step in enumerate(story(self.seed, user)):
                self._tell("begin", thread, user)
                decision = self._insist(user, step)
                self._tell("wrote", thread, user, None if decision is None else decision.id)
                self.board.progress[cell] = user * 100 + number + 1
                assert decision is None or decision.allowed or may_be_erased(user)

    def _insist(self, user, step):
        """An erasure in the middle of a transaction rightly ends it."""
        for _ in range(20 if may_be_erased(user) else 0):
            try:
                return perform(self.ledger.session(name_of(user)), step)
            except (ConflictError, DeniedError, NotFoundError):
                continue
        return perform(self.ledger.session(name_of(user)), step)

    def erase(self, thread, rng):
        done = set()
        while True:
            user, steps = self.board.pick(rng)
            if not steps or not may_be_erased(user) or (user, steps) in done:
                time.sleep(0.005)
                continue
            done.add((user, steps))
            self._tell("begin", thread, user)
            receipt = self.ledger.erase(subject=name_of(user), reference=f"case-{user}")
            self._tell("erased", thread, user, steps, receipt.to_json())
            time.sleep(0.02)

    def read(self, thread, rng):
        while True:
            user, acknowledged = self.board.pick(rng)
            steps, session = story(self.seed, user), self.ledger.session(name_of(user))
            self._tell("begin", thread, user)
            listed = {memory.text for memory in session.memories()}
            found = {hit.memory.text for hit in session.search("batch part", limit=100)}
            is_whole = any(
                listed == served(steps[start:end])
                for end in range(acknowledged, len(steps) + 1)
                for start in range(end + 1 if may_be_erased(user) else 1)
            )
            batches = [set(step.texts) for step in steps if step.kind == "batch"]
            is_whole &= all(batch <= found or not batch & found for batch in batches)
            self._tell("read", thread, user, None if is_whole else sorted(listed | found))
            time.sleep(0.01)

    def _guarded(self, work, thread):
        try:
            work(thread, random.Random(f"{self.seed} {self.life} {thread}"))
        except BaseException:
            self._tell("failed", thread, None, traceback.format_exc())
            os._exit(1)

    def _tell(self, *message):
        with self._lock:
            self._pipe.write(json.dumps(message) + "\n")

    def _count_transactions(self):
        def counted(begin):
            @contextmanager
            def write(*arguments, **options):
                step = 0
                try:
                    with begin(*arguments, **options) as connection:
                        step = self._count(1)
                        yield connection
                finally:
                    self._count(-step)

            return write

        for database in (SqliteDatabase, PostgresDatabase):
            database.write = counted(database.write)

    def _count(self, step):
        with self._lock:
            self.board.transactions[self.slot] += step
        return step
