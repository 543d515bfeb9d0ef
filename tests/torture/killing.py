"""Kills workers on a seeded schedule, and holds the ledger to what they were told."""

import json
import os
import random
import select
import signal
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from memory_ledger import NotFoundError, verify_receipt

from ..store.disk import fork, wait
from .stories import SETTINGS, name_of, outcome, perform, sizes, story
from .workers import ROLES, Board, Worker

_PATIENCE_SECONDS = 40


@dataclass
class Told:
    """What the workers reported about one user."""

    acknowledged: int = 0
    decisions: dict[int, str] = field(default_factory=dict)
    receipts: list[str] = field(default_factory=list)
    erased_steps: int = 0
    """So many steps were acknowledged before an acknowledged erasure began."""


@dataclass
class Child:
    pid: int
    pipe: int
    unread: bytes = b""
    calls_ended: int = 0
    busy_threads: set[int] = field(default_factory=set)


class Trial:
    """`prepare` runs in each worker before it opens the ledger."""

    def __init__(self, open_ledger, seed, prepare):
        self._open, self._seed, self._prepare = open_ledger, seed, prepare
        self._rng, self._board = random.Random(seed), Board()
        self._children, self._lives = {}, 0
        self._users, self._touched = defaultdict(Told), set()
        self.counts = Counter()
        self.problems = defaultdict(list)
        # Workers are forked from this process, so none has modules to load or Rego to compile.
        with self._open() as ledger:
            ledger.set_policy(data=SETTINGS)
            session = ledger.session("warm")
            for step in story(seed, 0):
                perform(session, step)
            session.authorize("visit", {"town": "Town0"})
            session.search("batch")
            ledger.erase(subject="warm")
            # Of processes that race to store the first vector, all but one leave theirs for later.
            ledger.session("warm").record("First vector", source="user")

    def round(self, kills):
        """The last kills take every worker at once, so that the next open has to recover."""
        try:
            for slot in range(len(ROLES)):
                self._start(slot)
            for _ in range(kills - len(ROLES)):
                slot = self._rng.randrange(len(ROLES))
                self._await_moment(slot)
                self._kill([slot])
                self._start(slot)
            for slot in range(len(ROLES)):
                self._await_moment(slot)
        finally:
            self._kill(list(self._children))
        with self._open() as ledger:
            # This waits for a dead client's last commit, which PostgreSQL may still be making.
            ledger.session("warm").record("Next round", source="user")
            for user in sorted(self._touched):
                self._check_user(ledger, user)
        self._touched.clear()

    def conclude(self):
        with self._open() as ledger:
            for user in self._users:
                self._check_user(ledger, user)
            operations = [entry.operation for entry in ledger.entries()]
            for index, operation in enumerate(operations):
                if operation == "erase" and operations[index + 1 : index + 2] != ["receipt"]:
                    self.problems["unfinished erasure"].append(index)
            self.counts["log entries"] = len(operations)
            self.counts["erasures that took effect unacknowledged"] = (
                operations.count("erase") - 1 - self.counts["erasures acknowledged"]
            )
            for problem in ledger.verify().problems:
                self.problems["verify"].append(problem)
            if missing := ledger.reindex():
                self.problems["lost vectors"].append(missing)

    def _start(self, slot):
        def work():
            self._prepare()
            Worker(self._seed, self._lives, slot, self._board, writer).run(self._open)

        self._lives += 1
        self._board.transactions[slot] = 0
        reader, writer = os.pipe()
        self._children[slot] = Child(fork(work), reader)
        os.close(writer)

    def _await_moment(self, slot):
        """Workers mostly wait for their turn, so half the kills are aimed at one that has it."""
        child, rng = self._children[slot], self._rng
        delay, is_aimed, extra = rng.uniform(0, 0.05), rng.random() < 0.5, rng.uniform(0, 0.002)
        self._listen(_PATIENCE_SECONDS, lambda: child.calls_ended)
        assert child.calls_ended, f"a worker is stuck: {ROLES[slot]}"
        self._listen(delay)
        if is_aimed and ROLES[slot] != "read":
            self._listen(1, lambda: self._board.transactions[slot])
            time.sleep(extra)

    def _listen(self, seconds, is_enough=lambda: False):
        deadline = time.monotonic() + seconds
        by_pipe = {child.pipe: child for child in self._children.values()}
        pipes = select.poll()
        for pipe in by_pipe:
            pipes.register(pipe, select.POLLIN)
        while not is_enough() and time.monotonic() < deadline:
            for pipe, _ in pipes.poll(1):
                assert self._hear(by_pipe[pipe]), f"a worker ended: {dict(self.problems)}"

    def _kill(self, slots):
        for slot in slots:
            os.kill(self._children[slot].pid, signal.SIGKILL)
        for slot in slots:
            child = self._children.pop(slot)
            if (status := wait(child.pid)) != -signal.SIGKILL:
                self.problems["worker ended"].append(status)
            while self._hear(child):
                pass
            os.close(child.pipe)
            self.counts["kills"] += 1
            self.counts[f"kills inside {ROLES[slot]}"] += bool(child.busy_threads)
            self.counts["kills with a write lock held"] += bool(self._board.transactions[slot])

    def _hear(self, child):
        """False at the end of the pipe. A line that the kill cut short was never said."""
        heard = os.read(child.pipe, 1 << 16)
        *lines, child.unread = (child.unread + heard).split(b"\n")
        for line in lines:
            self._note(child, *json.loads(line))
        return bool(heard)

    def _note(self, child, what, thread, user, *details):
        if what == "failed":
            self.problems["error"].append(details[0])
            return
        told = self._users[user]
        self._touched.add(user)
        if what == "begin":
            child.busy_threads.add(thread)
            return
        child.busy_threads.remove(thread)
        child.calls_ended += 1
        if what == "wrote":
            if details[0]:
                told.decisions[told.acknowledged] = details[0]
            told.acknowledged += 1
            self.counts["commits acknowledged"] += 1
        elif what == "erased":
            told.erased_steps = max(told.erased_steps, details[0])
            told.receipts.append(details[1])
            self.counts["erasures acknowledged"] += 1
        else:
            self.counts["reads checked"] += 1
            if details[0] is not None:
                self.problems["torn read"].append((user, details[0]))

    def _check_user(self, ledger, user):
        told, steps = self._users[user], story(self._seed, user)
        session, boundaries = ledger.session(name_of(user)), sizes(steps)

        # The receipts in the log say how many of the steps were erased.
        logged = ledger.receipts(reference=f"case-{user}", limit=1000)
        handed_out = {verify_receipt(each, ledger.verifier_key).id for each in told.receipts}
        erased = sum(receipt.erased for receipt in logged)
        if erased < boundaries[told.erased_steps] or handed_out - {each.id for each in logged}:
            self.problems["erasure undone"].append(user)
        if erased not in boundaries:
            self.problems["partial"].append((user, f"{erased} were erased"))
            return
        start = boundaries.index(erased)

        held = sorted((memory.text, memory.state) for memory in session.memories(state=None))
        # The step after the last acknowledged one may have been committed too.
        ends = range(start, min(told.acknowledged + 1, len(steps)) + 1)
        fits = [end for end in ends if held == sorted(outcome(steps[start:end]).items())]
        if not fits:
            self.problems["partial"].append((user, held))
        elif max(fits) < told.acknowledged:
            self.problems["lost"].append((user, held))

        for number, id in told.decisions.items():
            exists = _has_decision(session, id)
            if exists and number < told.erased_steps:
                self.problems["erasure undone"].append((user, id))
            elif not exists and (not logged or boundaries[number] > erased):
                self.problems["lost"].append((user, id))


def _has_decision(session, id):
    try:
        session.decision(id)
    except NotFoundError:
        return False
    return True
