"""Holds every table against the log, in one snapshot and in flat memory."""

import hmac
import itertools
from collections.abc import Callable, Iterator

from ..audit.checking import IndexCheck
from ..audit.verified import note_verification
from ..errors import IntegrityError
from ..keys.keyring import Keyring
from ..keys.sealing import Key
from ..log import headmap
from ..log.checkpoint import open_checkpoint
from ..log.entry import Birth, Change, Entry, Head, open_entry
from ..log.merkle import Frontier, leaf_hash
from ..model import State
from ..results import Problem, Report
from ..state.view import record_context
from ..store.audit import IndexRows, ViewerRows
from ..store.data import DataRows, EntryRow
from ..store.expiries import ExpiryRows
from ..store.sightings import SightingRows
from ..tenant import Tenant
from ..vectors.rows import SealedVector, VectorRows
from .destruction import ERASE

_ENTRIES_PER_BATCH = 64
_RECORDS_PER_BATCH = 512
_MAX_PROBLEMS = 100
_GIVEN = "the checkpoint that was given"


def verify(
    tenant: Tenant,
    checkpoint: str | None,
    progress: Callable[[int, int], None] | None,
    *,
    anchored: bool = True,
) -> Report:
    """Without `anchored`, a sound log passes even if it is older than the key store."""
    # All three are read before the snapshot is taken, so an honest log extends them.
    notes = {
        "the checkpoint in the key store": tenant.keyring.checkpoint() if anchored else None,
        _GIVEN: checkpoint,
    }
    seen = tenant.journal.known
    with tenant.data.snapshot() as connection:
        audit = _Audit(DataRows(connection, tenant.id), tenant.keyring)
        audit.expect("what this process has already read", seen.size, seen.root())
        is_valid = {name: audit.expect_note(name, note) for name, note in notes.items() if note}
        try:
            audit.run(progress)
        except IntegrityError as error:
            audit.fault(error.code, str(error))
    problems = sorted(audit.problems, key=lambda p: (p.entry is None, p.entry or 0))
    report = Report(tuple(problems[:_MAX_PROBLEMS]), audit.frontier.size, audit.counts["records"])
    # A note that this ledger never signed says nothing of the ledger.
    if is_valid.get(_GIVEN, True):
        note_verification(tenant, report)
    return report


class _Audit:
    def __init__(self, rows: DataRows, keyring: Keyring) -> None:
        self._rows = rows
        self._keyring = keyring
        self._vectors = VectorRows(rows)
        self._vector_counts = {"vectors": 0, "vector_index": 0}
        self._model: bytes | None = None
        self._expected: dict[int, list[tuple[str, bytes]]] = {}
        self._previous = b""
        self._signed_heads = headmap.EMPTY
        self._size = 0
        self._changed_chains: set[str] = set()
        self.frontier = Frontier()
        self.counts = {"entries": 0, "records": 0, "changes": 0, "heads": 0, "expiries": 0}
        self.problems: list[Problem] = []

    def fault(self, code: str, message: str, entry: int | None = None) -> None:
        if len(self.problems) < 10 * _MAX_PROBLEMS:
            self.problems.append(Problem(code, message, entry))

    def expect(self, name: str, size: int, root: bytes) -> None:
        if size:
            self._expected.setdefault(size, []).append((name, root))

    def expect_note(self, name: str, note: str) -> bool:
        try:
            checkpoint = open_checkpoint(note, self._keyring.signer.verifier)
        except IntegrityError as error:
            self.fault(error.code, f"{name.capitalize()} is not valid. {error}")
            return False
        self.expect(name, checkpoint.size, checkpoint.root)
        return True

    def run(self, progress: Callable[[int, int], None] | None) -> None:
        last = self._rows.last_entry()
        self._size = last[0] + 1 if last and isinstance(last[0], int) else 0
        index = IndexCheck(self._rows, self._keyring)
        while batch := self._next_rows():
            entries = []
            for row in batch:
                if (entry := self._check_entry(row)) is None:
                    break
                entries.append(entry)
            self._check_rows(entries)
            index.expect(entries)
            if len(entries) < len(batch):
                # What follows a broken link proves nothing either way.
                return
            if progress:
                progress(self.frontier.size, self._size)
        size = self.frontier.size
        for name, _ in itertools.chain.from_iterable(self._expected.values()):
            self.fault(
                "log_rolled_back", f"The log ends before entry {size}, short of {name}.", size
            )
        self._check_heads()
        seen = SightingRows(self._rows, self._keyring.naming.mac).checked()
        self.counts["sightings"] = sum(1 for _ in seen)
        stored = {table: self._rows.count(table) for table in self.counts} | self._vectors.counts()
        for table, count in (self.counts | self._vector_counts).items():
            if (extra := stored[table] - count) > 0:
                self.fault("forged_row", f"The table {table} has {extra} rows that no entry made.")
        self.problems += index.problems(compare=not self.problems)

    def _next_rows(self) -> list[EntryRow]:
        """A row whose index is no integer has no place in the log, and is counted as forged."""
        rows = self._rows.entries(self.frontier.size, _ENTRIES_PER_BATCH)
        return [row for row in rows if isinstance(row.entry, int)]

    def _check_entry(self, row: EntryRow) -> Entry | None:
        index = self.frontier.size
        if row.entry != index:
            self.fault("missing_entry", f"Entry {index} is missing from the log.", index)
            return None
        try:
            entry = open_entry(index, row.body, row.signature, self._keyring.signer.verifier)
        except IntegrityError as error:
            self.fault(error.code, str(error), index)
            return None
        if entry.previous != self._previous.hex() or entry.tree != self.frontier.root().hex():
            self.fault("log_forked", f"Entry {index} does not follow the entry before it.", index)
            return None
        self._previous, self._signed_heads = leaf_hash(row.body), bytes.fromhex(entry.heads)
        self.frontier, nodes = self.frontier.append(self._previous)
        if b"".join(nodes) != row.nodes:
            self.fault("damaged_tree", f"The tree hashes of entry {index} were changed.", index)
        for name, root in self._expected.pop(index + 1, ()):
            if root != self.frontier.root():
                self.fault("log_forked", f"The log up to entry {index} differs from {name}.", index)
        self.counts["entries"] += 1
        return entry

    def _check_rows(self, entries: list[Entry]) -> None:
        made: dict[str, list[tuple[int, Change]]] = {}
        for entry in entries:
            for change in entry.changes:
                made.setdefault(change.chain, []).append((entry.index, change))
            # The keys of the very last erasure may still await the next writer.
            if entry.operation == ERASE and entry.index < self._size - 1:
                self._check_erasure(entry)
        for chain, changes in made.items():
            self.counts["changes"] += len(changes)
            stored = self._rows.changes(chain, changes[0][1].position, changes[-1][1].position + 1)
            if stored != changes:
                self._name_changes(changes, set(stored))
        births = ((entry.index, birth) for entry in entries for birth in entry.records)
        while batch := list(itertools.islice(births, _RECORDS_PER_BATCH)):
            self._check_records(batch)

    def _name_changes(
        self, changes: list[tuple[int, Change]], stored: set[tuple[int, Change]]
    ) -> None:
        for index, change in changes:
            if (index, change) not in stored:
                message = (
                    f"Entry {index} logs `{change.action}` for record {change.record}, "
                    "but that row was changed or removed."
                )
                self.fault("changed_row", message, index)
                if len(self._changed_chains) < _MAX_PROBLEMS:
                    self._changed_chains.add(change.chain)

    def _check_records(self, births: list[tuple[int, Birth]]) -> None:
        ids = [birth.id for _, birth in births]
        rows, keys = self._rows.records(ids), self._find_keys(ids)
        self.counts["records"] += len(births)
        for index, birth in births:
            if fault := self._record_fault(birth, rows.get(birth.id), keys.get(birth.id)):
                self.fault(fault[0], f"Record {birth.id} of entry {index} {fault[1]}.", index)
        self._check_vectors(births, keys)
        self._check_expiries(births, keys)

    def _check_expiries(self, births: list[tuple[int, Birth]], keys: dict[str, Key | int]) -> None:
        """A record that the index has lost would never be swept."""
        expiring = [(index, birth) for index, birth in births if birth.expires_at is not None]
        listed = ExpiryRows(self._rows).among([birth.id for _, birth in expiring])
        for index, birth in expiring:
            if (birth.id, birth.expires_at) in listed:
                self.counts["expiries"] += 1
            elif isinstance(keys.get(birth.id), Key):
                message = f"The expiry of record {birth.id} of entry {index} is not in the index."
                self.fault("changed_row", message, index)

    def _check_vectors(self, births: list[tuple[int, Birth]], keys: dict[str, Key | int]) -> None:
        """A missing vector is no fault: they lie outside the log, and a search makes it again."""
        ids = [birth.id for _, birth in births]
        sealed, indexed = self._vectors.sealed(ids), self._vectors.indexed(ids)
        self._vector_counts["vectors"] += len(sealed)
        self._vector_counts["vector_index"] += len(indexed)
        for index, birth in births:
            key, vector, row = keys.get(birth.id), sealed.get(birth.id), indexed.get(birth.id)
            if isinstance(key, Key) and (
                (vector and not self._is_sound(vector, key, birth.chain))
                or (row and not (vector and row.is_genuine(key)))
            ):
                message = f"The vector of record {birth.id} of entry {index} was changed."
                self.fault("changed_vector", message, index)

    def _is_sound(self, vector: SealedVector, key: Key, chain: str) -> bool:
        try:
            vector.open(key, chain)
        except IntegrityError:
            return False
        # A genuine row from before a reindex is by another model.
        self._model = self._model or vector.model
        return vector.model == self._model

    def _find_keys(self, ids: list[str]) -> dict[str, Key | int]:
        try:
            return self._keyring.find(ids)
        except IntegrityError:
            # One damaged key spoils its batch; find out which.
            singles = [] if len(ids) == 1 else [self._find_keys([id]) for id in ids]
            return {id: key for single in singles for id, key in single.items()}

    def _record_fault(
        self, birth: Birth, row: tuple[str, bytes] | None, key: Key | int | None
    ) -> tuple[str, str] | None:
        if row is None or row[0] != birth.chain:
            return "changed_row", "was removed, or moved to another scope"
        if key is None:
            return "key_missing", "has no key, and no erasure accounts for that"
        if isinstance(key, int):
            return None
        try:
            plain = key.unseal(row[1], record_context(birth.id, birth.chain))
        except IntegrityError:
            return "changed_content", "was changed"
        if not hmac.compare_digest(key.mac(plain).hex(), birth.commitment):
            return "changed_content", "is not what was committed"
        return None

    def _check_erasure(self, entry: Entry) -> None:
        erased = [change.record for change in entry.changes if change.action == State.ERASED]
        for part in _batches([*erased, *entry.detail["pseudonyms"]]):
            keys, rows = self._find_keys(part), self._rows.records(part)
            for id in part:
                if not isinstance(keys.get(id), int) or (id in rows and rows[id][1] != b""):
                    message = f"Entry {entry.index} erased {id}, but its key or ciphertext is back."
                    self.fault("erasure_undone", message, entry.index)
            if self._vectors.count_among(part):
                message = f"The vector of a record that entry {entry.index} erased is back."
                self.fault("erasure_undone", message, entry.index)
            if IndexRows(self._rows).of_records(part) or ViewerRows(self._rows).count_of(part):
                message = f"Audit rows about what entry {entry.index} erased are back."
                self.fault("erasure_undone", message, entry.index)

    def _check_heads(self) -> None:
        buckets: dict[int, bytes] = {}
        for chain, changes in itertools.groupby(self._rows.all_changes(), lambda c: c[1].chain):
            if chain in self._changed_chains:
                # Its rows are already named, and would put the blame on a sound entry.
                self.counts["heads"] += 1
                continue
            head, index = Head(), None
            try:
                for index, change in changes:
                    head = head.after(index, change)
            except (TypeError, OverflowError):
                continue  # Counted as a forged row.
            self.counts["heads"] += 1
            place = headmap.bucket_of(chain) if isinstance(chain, str) else 0
            bucket = self._rows.bucket(place)
            if place not in buckets:
                buckets[place] = headmap.hash_bucket(bucket)
            if bucket.get(chain) != head:
                message = f"The head of the chain that entry {index} changed last is wrong."
                self.fault("changed_head", message, index)
        if not self.problems:
            nodes = headmap.rehash({}, buckets)
            root = headmap.hash_node(nodes.get(0, headmap.EMPTY_NODE))
            if root != self._signed_heads or nodes != self._rows.map_nodes():
                self.fault("changed_head", "The map of heads is not the one that the log signed.")


def _batches(ids: list[str]) -> Iterator[list[str]]:
    for start in range(0, len(ids), _RECORDS_PER_BATCH):
        yield ids[start : start + _RECORDS_PER_BATCH]
