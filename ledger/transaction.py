"""Writes staged under a snapshot. No database transaction is open while the model thinks."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import msgspec

from . import inputs
from .beliefs.conflicts import changed_since
from .beliefs.record import Move, Record
from .beliefs.states import Belief, has_changed, weigh
from .errors import ConflictError, InvalidInputError
from .forks import no_fork
from .model import Isolation, Memory, State, Trust
from .presence import Presence
from .recall.memories import to_memories
from .recall.reader import Reader
from .state.chain import about_chain, own_chains
from .state.plan import Pending, Plan
from .state.versions import ByKey
from .verbs import MemoryVerbs
from .writes.draft import Draft, check_draft
from .writes.settling import settle
from .writes.staging import Staged, own_content, restage, stage
from .writes.writer import Writer


def _conflict(cause: str) -> ConflictError:
    return ConflictError(
        f"{cause} after this transaction's snapshot. Nothing was written: "
        "begin a new transaction, read again and decide again."
    )


class Transaction(MemoryVerbs):
    """Reads see the snapshot and its own writes. It commits on leaving a `with` block."""

    def __init__(self, presence: Presence, isolation: Isolation) -> None:
        self._presence = presence
        self._tenant = presence.tenant
        self._isolation = isolation
        with self._tenant.reading() as view:
            self._scopes = presence.scopes(view.keyring.pseudonym(presence.caller.user))
            self._snapshot, self._erasures = view.size, view.tip.erasures
            self._began_at = view.now
        self._checked_erasures = self._erasures
        self._pending = Pending()
        self._writes: list[Staged] = []
        self._has_read = False
        self._doomed: ConflictError | None = None
        self._is_open = True
        self._process = os.getpid()
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *error: object) -> None:
        if error_type is None and self._is_open:
            self.commit()
        else:
            self.abort()

    def commit(self) -> list[Memory]:
        """Commits every write or none, and returns what each became, in order."""
        with no_fork, self._lock:
            self._require_open(self._tenant.now())
            try:
                if self._doomed:
                    raise self._doomed
                if not self._writes:
                    return []
                return self._presence.commit("write", self._decide)
            finally:
                self.abort()

    def abort(self) -> None:
        with no_fork, self._lock:
            self._is_open = False
            self._pending, self._writes = Pending(), []

    def _require_open(self, now: int) -> None:
        if not self._is_open or self._process != os.getpid():
            raise InvalidInputError(
                "This transaction has ended, or belongs to the process that began it. "
                "Begin a new one.",
                code="transaction_closed",
            )
        if now - self._began_at > inputs.MAX_TRANSACTION_SECONDS * 1_000_000:
            self.abort()
            raise inputs.over_limit("the transaction's age", "one hour")

    @contextmanager
    def _planning(self) -> Iterator[Plan]:
        with no_fork, self._lock, self._tenant.reading(self._snapshot) as view:
            self._require_open(view.now)
            if view.tip.erasures != self._checked_erasures:
                self._checked_erasures = view.tip.erasures
                self._drop_if_erased(Plan(view))
            yield Plan(view, self._pending)

    def _drop_if_erased(self, plan: Plan) -> None:
        """Erasure applies at once, so staged copies of what it took must not be read back."""
        try:
            for staged in self._writes:
                self._check_sources(plan, staged)
        except ConflictError as conflict:
            self._doomed, self._pending, self._writes = conflict, Pending(), []

    @contextmanager
    def _reading(self, size: int | None = None) -> Iterator[Reader]:
        with self._planning() as plan:
            self._has_read = True
            yield Reader(plan, self._scopes)

    def _serve(self, reader: Reader, beliefs: Sequence[Belief]) -> list[Memory]:
        return self._presence.serve(reader, beliefs, staging=True)

    def _write(self, draft: Draft) -> Memory:
        with self._planning() as plan:
            if len(self._writes) >= inputs.MAX_WRITES:
                raise inputs.over_limit("the transaction", f"{inputs.MAX_WRITES:,} writes")
            user = plan.keyring.pseudonym(self._scopes.caller.user)
            seen = self._presence.seen(plan, user)
            writer = self._presence.writer(plan, seen, self._scopes)
            if user != self._scopes.user:
                return self._write_in_vain(writer, draft, "A subject was erased")
            if self._doomed or self._lost_a_parent(plan, draft):
                return self._write_in_vain(writer, draft, "A declared parent was erased")
            with seen.lock:
                staged = stage(writer, draft)
                [memory] = writer.serve([settle(writer, staged)], staging=True)
            self._writes.append(staged)
            # The model has seen it even if it is never committed.
            if memory.trust is Trust.EXTERNAL:
                self._presence.share(seen)
            return memory

    def _lost_a_parent(self, plan: Plan, draft: Draft) -> bool:
        for id in draft.derived_from:
            parent = plan.record(id, self._scopes.chains.values())
            if parent and plan.standing(parent) is State.ERASED:
                return parent.moves[-1].entry >= self._snapshot
        return False

    def _write_in_vain(self, writer: Writer, draft: Draft, cause: str) -> Memory:
        """A conflict is reported by `commit`, which is where callers handle it."""
        plan = writer.plan
        check_draft(draft, self._scopes.caller, plan.now)
        self._doomed = self._doomed or _conflict(cause)
        key = plan.keyring.new_key()
        content = own_content(writer, draft, key)
        content = msgspec.structs.replace(content, trust=Trust.EXTERNAL)
        record = Record(key.id, "", plan.size, 0, [Move(-1, State.ACTIVE, "", "", 0)], content)
        belief = weigh(record, record.moves, plan.now, plan.now)
        assert belief is not None
        return to_memories(plan, [belief], staging=True)[0]

    def _decide(self, writer: Writer) -> Callable[[], list[Memory]]:
        if writer.plan.size > self._snapshot:
            self._check_conflicts(writer.plan)
        became: dict[str, str] = {}
        records = []
        for staged in self._writes:
            record = settle(writer, restage(writer, staged, became))
            if record.id != staged.key.id:
                became[staged.key.id] = record.id
            elif writer.seen and self._presence.named:
                writer.seen.see(writer.plan.beliefs([record])[0], again=True)
            records.append(record)
        return lambda: writer.serve(records)

    def _check_conflicts(self, plan: Plan) -> None:
        if self._isolation is Isolation.SERIALIZABLE and self._has_read:
            for chain in self._scopes.chains.values():
                if plan.chain(chain).last_entry >= self._snapshot:
                    raise _conflict("A scope that was read changed")
        for staged in self._writes:
            self._check_sources(plan, staged)
            key = staged.content.key
            if key is not None:
                versions = plan.open_records(staged.chain, ByKey, key, self._snapshot)
                if changed_since(versions, self._snapshot):
                    raise _conflict("Another version of a key that was written was committed")

    def _check_sources(self, plan: Plan, staged: Staged) -> None:
        for id in staged.content.derived_from:
            if id not in self._pending.born:
                parent = plan.record(id, self._scopes.chains.values())
                if parent is None or has_changed(parent, self._snapshot):
                    raise _conflict(f"The declared parent {id} changed")
        if plan.tip.erasures != self._erasures:
            for source in plan.locate(staged.content.copied_from).values():
                if plan.standing(source) is State.ERASED:
                    raise _conflict("A memory that a write repeats was erased")
            people = staged.content.subjects | {self._scopes.caller.user: staged.content.writer}
            for name, pseudonym in people.items():
                if self._may_be_erased(plan, name, pseudonym):
                    raise _conflict("A subject was erased")

    def _may_be_erased(self, plan: Plan, name: str, pseudonym: str) -> bool:
        current = plan.keyring.find_pseudonym(name)
        if current is None or current.id != pseudonym:
            return True
        if name == self._scopes.caller.user:
            return False
        # Nothing links an erased name to its new pseudonym, so any newcomer might be that person.
        chains = map(plan.chain, (*own_chains(pseudonym), about_chain(pseudonym)))
        return all(c.first_entry is None or c.first_entry >= self._snapshot for c in chains)
