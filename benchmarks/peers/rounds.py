"""Prepares the stores, and has the contenders take turns at each kind of work."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import NamedTuple

from ..places import Place, durable_postgres, new_place, scratch_folder
from ..processes import own_process
from ..timing import WrongResultError, in_turn, percentile, require
from . import work
from .contenders import Contender
from .work import Sizes, Turn


class Work(NamedTuple):
    row: str
    """The name that selects it."""
    store: str
    take_turn: Callable[..., Turn]
    only: Collection[str] = ()
    """The contenders that do it, if not all."""
    every: int = 1
    """Slow work is done in every second round."""


_OURS, _EMBEDDED = ("ledger", "ledger-pg"), ("ledger",)
WORK = {
    "write": Work("write", "write", work.write),
    "authorize": Work("authorize", "authorize", work.authorize, _OURS),
    "one writer": Work("writers", "writers", partial(work.writers, threads=1), _OURS),
    "writers": Work("writers", "writers", partial(work.writers, threads=work.WRITERS), _OURS),
    "bulk": Work("bulk", "bulk", work.bulk),
    "search-small": Work("search-small", "small", partial(work.search, kind="small")),
    "search-large": Work("search-large", "large", partial(work.search, kind="large")),
    "first-search": Work("first-search", "large", work.first_search, every=2),
    "verify-short": Work("verify", "short", work.verify, _EMBEDDED, 2),
    "verify": Work("verify", "long", work.verify, _EMBEDDED, 2),
    "signatures": Work("verify", "short", work.bare_signatures, _EMBEDDED, 2),
    "help": Work("help", "write", work.show_help, _EMBEDDED),
}
ROWS = list(dict.fromkeys(each.row for each in WORK.values()))


@dataclass(frozen=True)
class Figure:
    """Times are for one call, or one memory of a batch."""

    median_ms: float
    p99_ms: float | None
    mean_ms: float
    """With closing: the median, over the rounds, of each round's mean."""
    means_ms: list[float]
    cpu_ms: float
    count: int
    peak_bytes: int
    nearest_share: float
    bytes_per_memory: float | None


@dataclass(frozen=True)
class Results:
    sizes: Sizes
    durability: dict[str, str]
    figures: dict[str, dict[str, Figure]]
    """By work, and then by contender."""
    postgres: str | None


def _figure(turns: Sequence[Turn], bytes_per_memory: float | None) -> Figure:
    means = [1e3 * turn.seconds / turn.count for turn in turns]
    samples = [1e3 * s * len(turn.samples) / turn.count for turn in turns for s in turn.samples]
    count = sum(turn.count for turn in turns)
    return Figure(
        median_ms=median(samples or means),
        p99_ms=percentile(samples, 0.99) if len(samples) >= 100 else None,
        mean_ms=median(means),
        means_ms=means,
        cpu_ms=median(1e3 * turn.cpu_seconds / turn.count for turn in turns),
        count=count,
        peak_bytes=max(turn.peak_bytes for turn in turns),
        nearest_share=sum(turn.nearest_found for turn in turns) / count,
        bytes_per_memory=bytes_per_memory,
    )


class _Run:
    """Each contender has a process, so that none pays for another's heap or threads."""

    def __init__(self, stack: ExitStack, contenders: Sequence[Contender], sizes: Sizes) -> None:
        self._sizes, self._folder = sizes, stack.enter_context(scratch_folder())
        needs_server = any(contender.databases for contender in contenders)
        self._cluster = stack.enter_context(durable_postgres()) if needs_server else None
        self._processes = {
            contender: stack.enter_context(own_process()) for contender in contenders
        }
        self._places: dict[tuple[Contender, str], Place] = {}
        self._empty_bytes: dict[Place, int] = {}
        self.durability: dict[str, str] = {}
        self.postgres: str | None = None

    def _call(self, contender: Contender, function: Callable, *arguments: object):
        try:
            return self._processes[contender].submit(function, contender, *arguments).result()
        except WrongResultError as error:
            raise WrongResultError(f"{contender.label}: {error}") from None

    def prepare(self, contender: Contender, store: str) -> None:
        if (contender, store) in self._places:
            return
        name = f"{contender.name}-{store}"
        place = new_place(self._folder, name, self._cluster, contender.databases)
        self._places[contender, store] = place
        self.durability[contender.name] = self._call(contender, work.create, place)
        self._empty_bytes[place] = place.stored_bytes()
        if store in ("small", "large"):
            self._call(contender, work.fill, place, self._sizes, store)
            # Autovacuum would do this within a minute, in the midst of someone's turn.
            place.sql("VACUUM ANALYZE")
        elif store in ("short", "long"):
            self._call(contender, work.fill_log, place, self._sizes.entries[store == "long"])
        if place.databases:
            self.postgres = place.sql("SHOW server_version")[0]

    def settle(self) -> None:
        """Writes out what preparing left in PostgreSQL's buffers, lest it happen during a turn."""
        if self._cluster:
            Place(str(self._folder), (self._cluster.url,)).sql("CHECKPOINT")

    def take_turn(self, contender: Contender, each: Work, number: int) -> Turn:
        place = self._places[contender, each.store]
        return self._call(contender, each.take_turn, place, self._sizes, number)

    def conclude(self, contender: Contender, name: str, turns: Sequence[Turn]) -> Figure:
        place, size = self._places[contender, WORK[name].store], None
        written = {user: texts for turn in turns for user, texts in turn.written.items()}
        if name in ("write", "bulk"):
            added = place.stored_bytes() - self._empty_bytes[place]
            size = added / sum(map(len, written.values()))
        if written:
            self._call(contender, work.check_stored, place, written)
        figure = _figure(turns, size)
        if name.startswith("search"):
            # HNSW misses it at times. A store that ignored the query would nearly always.
            require(figure.nearest_share > 0.5, f"{contender.label} misses the nearest memory")
        return figure


def measure(contenders: Sequence[Contender], rows: Collection[str], sizes: Sizes) -> Results:
    plan = {
        name: [each for each in contenders if not job.only or each.name in job.only]
        for name, job in WORK.items()
        # A decision is compared with a write.
        if job.row in rows or (name == "write" and "authorize" in rows)
    }
    plan = {name: takers for name, takers in plan.items() if takers}
    turns: dict[str, dict[Contender, list[Turn]]] = {name: defaultdict(list) for name in plan}
    began = time.monotonic()

    def say(what: str) -> None:
        print(f"{time.monotonic() - began:4.0f} s  {what}", file=sys.stderr, flush=True)

    with ExitStack() as stack:
        run = _Run(stack, [c for c in contenders if any(c in t for t in plan.values())], sizes)
        for name, takers in plan.items():
            say(f"preparing: {name}")
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(partial(run.prepare, store=WORK[name].store), takers))
        run.settle()
        for number in range(sizes.rounds):
            say(f"round {number + 1} of {sizes.rounds}")
            for name, takers in plan.items():
                if number % WORK[name].every:
                    continue
                for contender in in_turn(takers, number):
                    turns[name][contender].append(run.take_turn(contender, WORK[name], number))
        say("checking what was stored")
        figures = {
            name: {each.name: run.conclude(each, name, turns[name][each]) for each in takers}
            for name, takers in plan.items()
        }
    return Results(sizes, run.durability, figures, run.postgres)
