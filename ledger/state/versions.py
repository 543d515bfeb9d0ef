"""Finds a scope's memories by key, wording or trigger, however long their history."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence

import msgspec

from ..beliefs.conflicts import wording
from ..beliefs.record import RECALLED_KINDS, Record

_FINAL = frozenset({"superseded", "revoked", "erased"})


class _Line(msgspec.Struct, gc=False):
    all: list[Record] = []
    open: list[Record] = []
    last_closed: int = -1


class Lines(ABC):
    def __init__(self) -> None:
        self._lines: dict[Hashable, _Line] = {}

    @abstractmethod
    def add(self, record: Record) -> None: ...

    def _file(self, name: Hashable, record: Record) -> None:
        line = self._lines.get(name) or self._lines.setdefault(name, _Line())
        line.all.append(record)
        line.open.append(record)

    def names(self) -> list[Hashable]:
        return list(self._lines)

    def all(self, name: Hashable) -> Sequence[Record]:
        line = self._lines.get(name)
        return line.all[:] if line else ()

    def open(self, name: Hashable, size: int) -> Sequence[Record]:
        """At least those that were not yet final at this log size. Hold the chain's lock."""
        line = self._lines.get(name)
        if line is None:
            return ()
        still_open = []
        for record in line.open:
            closed = [move.entry for move in record.moves if move.action in _FINAL and not move.at]
            if closed:
                line.last_closed = max(line.last_closed, closed[0])
            else:
                still_open.append(record)
        line.open = still_open
        return (line.all if size <= line.last_closed else still_open)[:]


class ByKey(Lines):
    def add(self, record: Record) -> None:
        if record.content is not None and record.content.key is not None:
            self._file(record.content.key, record)


class ByTrigger(Lines):
    def add(self, record: Record) -> None:
        if record.content is not None and record.content.rule is not None:
            self._file(record.content.rule.when, record)


class ByWording(Lines):
    def add(self, record: Record) -> None:
        if record.content is not None and record.content.kind in RECALLED_KINDS:
            self._file(self.name(record.content.text), record)

    @staticmethod
    def name(text: str) -> int:
        return hash(wording(text))
