"""Holds the audit index and the readers' names against the log, for `verify`."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..errors import IntegrityError
from ..keys.keyring import Keyring
from ..log.entry import Entry
from ..results import Problem
from ..store.audit import IndexRow, IndexRows, ViewerRows
from ..store.data import DataRows
from .actors import open_viewers
from .happenings import READ
from .index import indexed_size, rows_for

_MAX_RANGES = 4096


class IndexCheck:
    """The index lies in another order than the log. So each side's rows are summed, as hashes
    under a fresh secret, for each range of entries."""

    def __init__(self, rows: DataRows, keyring: Keyring) -> None:
        self._rows = rows
        self._keyring = keyring
        self._secret = os.urandom(16)
        self._sums: Counter[int] = Counter()
        self._problems: list[Problem] = []
        self._size = 0
        self._can_compare = True
        try:
            self._size = indexed_size(rows, keyring)
        except IntegrityError:
            self._can_compare = False
            self._problems.append(Problem("changed_index", "The audit index was changed.", None))
        self._span = self._size // _MAX_RANGES + 1

    def expect(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            if entry.operation == READ and len(self._problems) < _MAX_RANGES:
                self._check_viewers(entry)
        covered = [entry for entry in entries if entry.index < self._size]
        if not (covered and self._can_compare):
            return
        try:
            self._count(rows_for(self._rows, self._keyring, covered), 1)
            # A restored copy, or an unfinished erasure, has rows of records whose keys are gone.
            keys = self._keyring.find([birth.id for entry in covered for birth in entry.records])
        except IntegrityError:
            self._can_compare = False  # The damaged record or key is named by its own check.
            return
        gone = [id for id, key in keys.items() if isinstance(key, int)]
        self._count(IndexRows(self._rows).of_records(gone), 1)

    def _check_viewers(self, entry: Entry) -> None:
        ids = sorted({change.other for change in entry.changes})
        try:
            open_viewers(ViewerRows(self._rows), self._keyring, ids)
        except IntegrityError:
            message = f"The name of a reader in entry {entry.index} was changed or removed."
            self._problems.append(Problem("changed_row", message, entry.index))

    def _count(self, rows: Iterable[IndexRow], sign: int) -> None:
        for row in rows:
            hash = hashlib.blake2s(repr(row).encode(), key=self._secret, digest_size=16).digest()
            is_covered = isinstance(row.entry, int) and 0 <= row.entry < self._size
            self._sums[row.entry // self._span if is_covered else -1] += sign * int.from_bytes(hash)

    def problems(self, *, compare: bool) -> Iterator[Problem]:
        """`compare` only if all else is sound: a damaged record would put the blame here too."""
        yield from self._problems
        if not (compare and self._can_compare):
            return
        self._count(IndexRows(self._rows).all(), -1)
        for number in sorted(number for number, sum in self._sums.items() if sum):
            first = number * self._span
            if number < 0:
                yield Problem("changed_index", "The audit index has rows that no entry made.", None)
            else:
                which = f"entries {first} to {first + self._span - 1}"
                which = which if self._span > 1 else f"entry {first}"
                message = f"The audit index's rows for {which} were changed, added or removed."
                yield Problem("changed_index", message, first)
