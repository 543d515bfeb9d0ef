"""Requests a second, and their latency, against the real server on SQLite and on PostgreSQL."""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import count
from statistics import median

from memory_ledger import Ledger

from . import corpus, population, publishing
from .places import Place, durable_postgres, new_place, scratch_folder
from .serving import Client, Server, serve
from .tables import rounded, table
from .timing import Elapsed, in_turn, percentile, require, stopwatch

CALLS = ("write", "search", "authorize")


@dataclass(frozen=True)
class Sizes:
    clients: int = 16
    workers: int = 2
    rounds: int = 3
    turn_seconds: float = 3.0


SMALL = Sizes(2, 1, 1, 0.1)


@dataclass(frozen=True)
class Figure:
    database: str
    call: str
    clients: int
    requests: int
    per_second: float
    p50_ms: float
    p99_ms: float
    client_cores: float


class Visitor:
    """Reads as one user and writes as another, so that what it searches stays the same size."""

    def __init__(self, server: Server, number: int) -> None:
        self.client, self.written = Client(server), []
        self._reader, self.writer = population.user(2 * number), population.user(2 * number + 1)
        self._numbers = count()
        self._questions = corpus.questions(self._reader, population.texts_of(self._reader), 1_000)

    def write(self) -> float:
        [text] = corpus.texts(f"{self.writer} {next(self._numbers)}", 1)
        self.written.append(text)
        return self.client.write(self.writer, text)

    def search(self) -> float:
        question = self._questions[next(self._numbers) % len(self._questions)]
        return self.client.search(self._reader, question)

    def authorize(self) -> float:
        return self.client.authorize(self._reader, next(self._numbers))


def _take_turn(calls: Sequence[Callable[[], float]], seconds: float) -> tuple[list[float], Elapsed]:
    def repeat(call: Callable[[], float]) -> list[float]:
        samples = [call()]
        while time.perf_counter() < end:
            samples.append(call())
        return samples

    with ThreadPoolExecutor(len(calls)) as pool, stopwatch() as elapsed:
        end = time.perf_counter() + seconds
        samples = [sample for each in pool.map(repeat, calls) for sample in each]
    return samples, elapsed


def _check_stored(place: Place, visitors: Sequence[Visitor]) -> None:
    with Ledger.open(**place.of_ledger(), create=False) as ledger:
        for visitor in visitors:
            stored = {memory.text for memory in ledger.session(visitor.writer).memories()}
            require(stored >= set(visitor.written), "an acknowledged write is missing")


def measure(places: dict[str, Place], sizes: Sizes) -> Iterator[Figure]:
    for place in places.values():
        population.populate(place, 2 * sizes.clients)
    cases = [(name, call, n) for name in places for call in CALLS for n in (1, sizes.clients)]
    turns, visitors = defaultdict(list), {}
    with ExitStack() as stack:
        for name, place in places.items():
            server = stack.enter_context(serve(place, workers=sizes.workers))
            visitors[name] = [Visitor(server, number) for number in range(sizes.clients)]
            for visitor in visitors[name]:
                stack.enter_context(closing(visitor.client))
            # All at once, so that the connections spread over the workers. These are not timed.
            for call in CALLS:
                _take_turn([getattr(each, call) for each in visitors[name]], sizes.turn_seconds / 3)
        for number in range(sizes.rounds):
            for name, call, clients in in_turn(cases, number):
                calls = [getattr(each, call) for each in in_turn(visitors[name], number)[:clients]]
                turns[name, call, clients].append(_take_turn(calls, sizes.turn_seconds))
    for name, place in places.items():
        _check_stored(place, visitors[name])
    for case in cases:
        samples = [1e3 * sample for each, _ in turns[case] for sample in each]
        seconds = sum(elapsed.seconds for _, elapsed in turns[case])
        cores = sum(elapsed.cpu_seconds for _, elapsed in turns[case]) / seconds
        rate = len(samples) / seconds
        yield Figure(*case, len(samples), rate, median(samples), percentile(samples, 0.99), cores)


def report(figures: Sequence[Figure], sizes: Sizes, setting: str) -> str:
    rows = defaultdict(list)
    for each in figures:
        cells = (each.per_second, each.p50_ms, each.p99_ms)
        rows[each.database, f"`{each.call}`"] += map(rounded, cells)
    one, many = ("One client, a second", f"{sizes.clients} clients, a second")
    header = ("Database", "Call", one, "p50, ms", "p99, ms", many, "p50, ms", "p99, ms")
    cores = max(each.client_cores for each in figures)
    body = table("", header, [(*case, *cells) for case, cells in rows.items()])
    note = f"Workers: {sizes.workers}. The clients took at most {cores:.2f} of a core. {setting}."
    return f"{body}\n\n{note}"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="make throughput ARGS=", description=__doc__)
    parser.add_argument("--only", choices=("SQLite", "PostgreSQL"))
    publishing.add_options(parser)
    options = parser.parse_args(arguments)
    if options.publish and options.only:
        parser.error("only a whole run can be published")
    sizes, setting, places = SMALL if options.small else Sizes(), publishing.machine(), {}
    with ExitStack() as stack:
        scratch = stack.enter_context(scratch_folder())
        if options.only != "PostgreSQL":
            places["SQLite"] = new_place(scratch, "embedded")
        if options.only != "SQLite":
            cluster = stack.enter_context(durable_postgres())
            places["PostgreSQL"] = place = new_place(scratch, "served", cluster, 2)
            setting += f", PostgreSQL {place.sql('SHOW server_version')[0]}"
        figures = list(measure(places, sizes))
    data = {"setting": setting, "sizes": sizes, "figures": figures}
    publishing.deliver(options, "throughput", data, {"throughput": report(figures, sizes, setting)})


if __name__ == "__main__":
    main()
