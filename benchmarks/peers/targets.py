"""What the ledger aims for, each as a ratio of two figures from one run."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from .rounds import Figure

FLAT_MEMORY, HELP_MS = 1.25, 300


class Target(NamedTuple):
    what: str
    ours: tuple[str, str]
    """The work and the contender."""
    theirs: tuple[str, str]
    against: str
    speed: float
    """The least that their time divided by ours may be."""
    is_rate: bool = False


def _beside(what: str, work: str, ours: str, *peers: tuple[str, str, float]) -> list[Target]:
    return [
        Target(what, (work, ours), (work, peer), against, speed, work == "bulk")
        for peer, against, speed in peers
    ]


def _on_both(what: str, ours: str, theirs: str, against: str, speed: float) -> list[Target]:
    return [
        Target(f"{what}, {on}", (ours, name), (theirs, name), against, speed, ours == "writers")
        for name, on in (("ledger", "SQLite"), ("ledger-pg", "PostgreSQL"))
    ]


_SQLITE, _WAL = ("sqlitestore", "SqliteStore"), ("sqlitestore-wal", "SqliteStore, WAL")
_HNSW = ("postgresstore", "PostgresStore, HNSW")
_FLAT = ("postgresstore-flat", "PostgresStore, flat")
TARGETS = (
    *_beside(
        "One write, SQLite",
        "write",
        "ledger",
        (*_SQLITE, 1),
        ("mem0", "Mem0, Qdrant", 3),
        (*_WAL, 1 / 2.5),
    ),
    *_beside("One write, PostgreSQL", "write", "ledger-pg", (*_HNSW, 1), (*_FLAT, 1)),
    *_on_both("16 writers", "writers", "one writer", "One writer", 1.5),
    *_beside("Bulk load, SQLite", "bulk", "ledger", (*_SQLITE, 0.7)),
    *_beside("Bulk load, PostgreSQL", "bulk", "ledger-pg", (*_HNSW, 5)),
    *_beside("Search of 100, SQLite", "search-small", "ledger", (*_SQLITE, 1)),
    *_beside("Search of 10,000, SQLite", "search-large", "ledger", (*_SQLITE, 8)),
    *_beside("Search of 10,000, PostgreSQL", "search-large", "ledger-pg", (*_HNSW, 1)),
    *_beside("Start and first search, SQLite", "first-search", "ledger", (*_SQLITE, 1 / 1.5)),
    *_beside("Start and first search, PostgreSQL", "first-search", "ledger-pg", (*_HNSW, 1 / 1.5)),
    *_on_both("`authorize`", "authorize", "write", "Our own write", 1 / 2),
    Target("`verify`", ("verify", "ledger"), ("signatures", "ledger"), "Bare Ed25519", 1 / 2, True),
)


@dataclass(frozen=True)
class Outcome:
    target: Target
    speed: float
    """By the medians, or for a rate, by the whole turn."""
    speed_with_closing: float
    speed_by_cpu: float

    @property
    def verdict(self) -> str:
        if self.speed < self.target.speed:
            return "missed"
        return "met" if self.speed_with_closing >= self.target.speed else "met by the median only"


def outcomes(figures: Mapping[str, Mapping[str, Figure]]) -> Iterator[Outcome]:
    """Of the targets for which both figures were measured."""
    for target in TARGETS:
        ours, theirs = (figures.get(w, {}).get(name) for w, name in (target.ours, target.theirs))
        if ours and theirs:
            whole = theirs.mean_ms / ours.mean_ms
            speed = whole if target.is_rate else theirs.median_ms / ours.median_ms
            yield Outcome(target, speed, whole, theirs.cpu_ms / ours.cpu_ms)
