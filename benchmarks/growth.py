"""How times, space and memory grow from one ledger to another with ten times as many users."""

import argparse
import random
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean, median

from memory_ledger import Ledger

from . import corpus, population, publishing
from .places import Place, scratch_folder
from .population import PER_USER
from .processes import peak_bytes, verify_afresh
from .serving import Client, serve
from .tables import rounded, table, verdict
from .timing import in_turn, require, timed

MOST_GROWTH, MOST_SERVING_MB = 1.5, 500
SAMPLES, OPENINGS, SERVED_USERS, CLIENTS = 300, 30, 6_000, 8


@dataclass(frozen=True)
class Results:
    memories: list[int]
    """The two sizes. Each pair below follows them."""
    milliseconds: dict[str, list[float]]
    """Medians."""
    mean_milliseconds: dict[str, list[float]]
    bytes_per_memory: list[float]
    verify_seconds: list[float]
    verify_peak_bytes: list[int]
    serving_peak_bytes: dict[int, int]
    """By how many users the server had searched."""


def _calls(ledger: Ledger, name: str, seed: str) -> Iterator[tuple[str, float]]:
    """Of a user whom this handle has not met."""
    session = ledger.session(name, agent="assistant", id=f"chat {seed}")
    questions = corpus.questions(seed, population.texts_of(name), 2)
    for work, question in zip(("A user's first search", "Search"), questions, strict=True):
        seconds, hits = timed(session.search, question)
        require([hit.memory.user for hit in hits] == [name] * 10, "a search was incomplete")
        yield work, seconds
    before, [text] = ledger.size, corpus.texts(seed, 1)
    seconds, memory = timed(session.remember, text)
    require(memory.state == "active" and ledger.size > before, "a write was not committed")
    yield "Write", seconds
    seconds, decision = timed(session.authorize, population.ACTION, population.payment(before))
    require(decision.allowed, "an honest action was not allowed")
    yield "`authorize`", seconds
    seconds, proof = timed(ledger.prove_inclusion, random.Random(seed).randrange(before))
    proof.verify(ledger.verifier_key)
    yield "Inclusion proof", seconds


def _opening(
    open_ledger: Callable[[], Ledger], name: str, seed: str
) -> Iterator[tuple[str, float]]:
    seconds, ledger = timed(open_ledger)
    yield "Open", seconds
    with ledger:
        # What opening puts off falls on the first call.
        writing, memory = timed(ledger.session(name).remember, *corpus.texts(seed, 1))
        closing_seconds, _ = timed(ledger.close)
    require(memory.state == "active", "a write was not committed")
    yield "Open, write and close", seconds + writing + closing_seconds


def _times(places: Sequence[Place], users: Sequence[int]) -> dict[str, list[list[float]]]:
    times: dict[str, list[list[float]]] = defaultdict(lambda: [[], []])
    openers = [
        partial(Ledger.open, place.folder, embedder=corpus.embed, create=False) for place in places
    ]
    count = min(SAMPLES, users[0])
    with ExitStack() as stack:
        ledgers = [stack.enter_context(open_ledger()) for open_ledger in openers]
        # A kept ledger has grown since the last run, so each run has its own users and texts.
        run = ledgers[0].size
        names = [random.Random(run).sample(range(n), count) for n in users]
        for number in range(count):
            for side in in_turn((0, 1), number):
                name = population.user(names[side][number])
                for work, seconds in _calls(ledgers[side], name, f"{run} {number}"):
                    times[work][side].append(1e3 * seconds)
    for number in range(min(OPENINGS, count)):
        for side in in_turn((0, 1), number):
            name = population.user(names[side][number])
            for work, seconds in _opening(openers[side], name, f"{run} opening {number}"):
                times[work][side].append(1e3 * seconds)
    return times


def _serving_peaks(place: Place, users: int) -> dict[int, int]:
    def search(numbers: range) -> None:
        with closing(Client(server)) as client:
            for name in map(population.user, numbers):
                client.search(name, *corpus.questions(name, population.texts_of(name), 1))

    peaks = {}
    with serve(place) as server, ThreadPoolExecutor(CLIENTS) as pool:
        for half in range(users // 2), range(users // 2, users):
            list(pool.map(search, [half[first::CLIENTS] for first in range(CLIENTS)]))
            peaks[half.stop] = peak_bytes(server.process_id)
    return peaks


def _index(place: Place) -> None:
    """A load leaves the audit index behind, and it would catch up during the timed calls."""
    with Ledger.open(place.folder, create=False) as ledger:
        ledger.audit.events(limit=1)


def _read_through(place: Place) -> None:
    """The system may have dropped the files from its cache. No ledger may be open on them."""
    for path in Path(place.folder).rglob("*.db"):
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 20):
                pass


def _say(what: str) -> None:
    print(what, file=sys.stderr, flush=True)


def build(folder: Path, users: Sequence[int], builders: int) -> list[Place]:
    places = [Place(str(folder.resolve() / str(count * PER_USER))) for count in users]
    for place, count in zip(places, users, strict=True):
        seconds, _ = timed(partial(population.populate, place, count, builders=builders))
        _say(f"{count * PER_USER:,} memories are in {place.folder}, after {seconds:.0f} s")
        seconds, _ = timed(_index, place)
        _say(f"their audit index caught up in {seconds:.0f} s")
    return places


def measure(places: Sequence[Place], users: Sequence[int]) -> Results:
    memories = [count * PER_USER for count in users]
    stored = [place.stored_bytes() / size for place, size in zip(places, memories, strict=True)]
    _say("verifying")
    verified = [verify_afresh(place) for place in places]
    for each, size in zip(verified, memories, strict=True):
        require(each.records >= size, f"a ledger holds {each.records:,} of {size:,} memories")
    _say("timing")
    for place in reversed(places):
        _read_through(place)
    times = _times(places, users)
    _say("serving")
    return Results(
        memories,
        {work: list(map(median, pair)) for work, pair in times.items()},
        {work: list(map(fmean, pair)) for work, pair in times.items()},
        stored,
        [each.elapsed.seconds for each in verified],
        [each.peak_bytes for each in verified],
        _serving_peaks(places[1], min(SERVED_USERS, users[1])),
    )


def report(results: Results, setting: str) -> str:
    def row(what: str, pair: Sequence[float], unit: str, is_target: bool = True) -> tuple[str, ...]:
        growth = pair[1] / pair[0]
        result = verdict(growth < MOST_GROWTH) if is_target else ""
        return (what, *(f"{rounded(value)} {unit}" for value in pair), f"{growth:.2f}", result)

    rows = [
        *(row(work, pair, "ms") for work, pair in results.milliseconds.items()),
        row("Stored, for each memory", results.bytes_per_memory, "bytes", False),
        row("`verify`", results.verify_seconds, "s", False),
        row("`verify`, peak memory", [size / 1e6 for size in results.verify_peak_bytes], "MB"),
    ]
    header = ("Memories", *(f"{n:,}" for n in results.memories), "Growth", f"Under {MOST_GROWTH}")
    (half, earlier), (users, peak) = results.serving_peak_bytes.items()
    return (
        f"{table('', header, rows)}\n\n"
        f"The server's peak resident memory was {earlier / 1e6:.0f} MB after {half:,} users and "
        f"{peak / 1e6:.0f} MB after {users:,}. The target, under {MOST_SERVING_MB} MB, is "
        f"{verdict(peak / 1e6 < MOST_SERVING_MB)}.\n\n{setting}."
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="make growth ARGS=", description=__doc__)
    parser.add_argument("--memories", type=int, help="in the smaller ledger; 100,000 by default")
    parser.add_argument("--folder", type=Path, help="keep the ledgers here, and use them again")
    parser.add_argument("--build-only", action="store_true")
    parser.add_argument("--builders", type=int, default=1, help="processes that build")
    publishing.add_options(parser)
    options = parser.parse_args(arguments)
    if options.build_only and not options.folder:
        parser.error("--build-only needs --folder")
    if options.publish and options.memories:
        parser.error("only a run of the full size can be published")
    fewer = (options.memories or (PER_USER if options.small else 100_000)) // PER_USER
    if fewer < 1 or options.builders < 1:
        parser.error(f"give at least {PER_USER} memories and one builder")
    users, setting = (fewer, 10 * fewer), publishing.machine()
    with scratch_folder() as scratch:
        places = build(options.folder or scratch, users, options.builders)
        if options.build_only:
            return
        results = measure(places, users)
    data = {"setting": setting, **vars(results)}
    publishing.deliver(options, "growth", data, {"growth": report(results, setting)})


if __name__ == "__main__":
    main()
