"""One contender's turn at one kind of work, in that contender's own process.

A turn opens the store, warms it, times its calls and closes it. Closing is timed too, so that
work which a store puts off is counted. A turn whose results are incomplete raises.
"""

import gc
import json
import random
import resource
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from .. import corpus
from ..places import Place
from ..processes import COMMAND, ROOT, verify_afresh
from ..timing import require, stopwatch, timed
from .contenders import LIMIT, Contender, Store

BATCH, PER_USER, WRITERS, WARM_UP = 100, 100, 16, 5


@dataclass(frozen=True)
class Sizes:
    rounds: int = 5
    turn_seconds: float = 0.5
    """A turn ends after this long, or after the number of calls below."""
    calls: int = 300
    batches: int = 20
    writes_per_thread: int = 30
    users: int = 10
    large: int = 10_000
    entries: tuple[int, int] = (2_000, 20_000)


SMALL = Sizes(1, 0.2, 12, 1, 2, 2, 300, (10, 100))


@dataclass
class Turn:
    samples: list[float]
    """The seconds of each call."""
    count: int
    """How many memories, searches or entries."""
    seconds: float
    """In all, with closing."""
    cpu_seconds: float
    """The same in the process's CPU time, which leaves out a database server's."""
    peak_bytes: int = 0
    nearest_found: int = 0
    written: dict[str, list[str]] = field(default_factory=dict, repr=False)


def shelf(sizes: Sizes, kind: str) -> dict[str, list[str]]:
    """Each user's texts, in the store for searches of that kind."""
    if kind == "large":
        return {"reader": corpus.texts("reader", sizes.large)}
    return {f"user-{n:03}": corpus.texts(f"user-{n}", PER_USER) for n in range(sizes.users)}


def _open(contender: Contender, place: Place, texts: Iterable[str] = ()) -> Store:
    """The vectors of `texts` are made beforehand, in the form that the library takes."""
    texts = list(texts)
    rows = corpus.embed(texts) if texts else np.empty(0)
    if not contender.is_ours:
        known = dict(zip(texts, rows.tolist(), strict=True))
        return contender.open(place, lambda batch: [known[text] for text in batch])
    known = dict(zip(texts, rows, strict=True))
    # On first use the ledger also embeds one stored text, to check that the model is the same.
    return contender.open(
        place, lambda batch: [known[t] if t in known else corpus.embed([t])[0] for t in batch]
    )


@contextmanager
def _closed_in_time(store: Store) -> Iterator[Turn]:
    turn = Turn([], 0, 0, 0)
    gc.collect()
    with stopwatch() as elapsed, closing(store):
        yield turn
    turn.seconds, turn.cpu_seconds = elapsed.seconds, elapsed.cpu_seconds


def _take_turn(
    store: Store, call: Callable, jobs: Sequence[tuple], seconds: float
) -> tuple[Turn, list]:
    results, spent = [], 0.0
    with _closed_in_time(store) as turn:
        for job in jobs:
            took, result = timed(call, *job)
            turn.samples.append(took)
            results.append(result)
            if (spent := spent + took) > seconds:
                break
    turn.count = len(results)
    return turn, results


def _batches(texts: Sequence[str]) -> list[Sequence[str]]:
    return [texts[start : start + BATCH] for start in range(0, len(texts), BATCH)]


def create(contender: Contender, place: Place) -> str:
    with closing(_open(contender, place)) as store:
        require(store.stored("nobody") == [], "a new store is not empty")
        return store.durability()


def fill(contender: Contender, place: Place, sizes: Sizes, kind: str) -> None:
    users = shelf(sizes, kind)
    with closing(_open(contender, place, (t for each in users.values() for t in each))) as store:
        for user, texts in users.items():
            for batch in _batches(texts):
                store.fill(user, batch)


def check_stored(contender: Contender, place: Place, written: dict[str, list[str]]) -> None:
    with closing(_open(contender, place)) as store:
        for user, texts in written.items():
            require(sorted(store.stored(user)) == sorted(texts), "it lacks what was written")


def write(contender: Contender, place: Place, sizes: Sizes, number: int) -> Turn:
    user = f"writer-{number:03}"
    texts = corpus.texts(user, WARM_UP + sizes.calls)
    store = _open(contender, place, texts)
    for text in texts[:WARM_UP]:
        store.write(user, text)
    jobs = [(user, text) for text in texts[WARM_UP:]]
    turn, _ = _take_turn(store, store.write, jobs, sizes.turn_seconds)
    turn.written = {user: texts[: WARM_UP + turn.count]}
    return turn


def bulk(contender: Contender, place: Place, sizes: Sizes, number: int) -> Turn:
    user = f"loader-{number:03}"
    texts = corpus.texts(user, WARM_UP + sizes.batches * BATCH)
    store = _open(contender, place, texts)
    store.load(user, texts[:WARM_UP])
    jobs = [(user, batch) for batch in _batches(texts[WARM_UP:])]
    turn, _ = _take_turn(store, store.load, jobs, sizes.turn_seconds)
    turn.count *= BATCH
    turn.written = {user: texts[: WARM_UP + turn.count]}
    return turn


def writers(contender: Contender, place: Place, sizes: Sizes, number: int, threads: int) -> Turn:
    """The same writes for 16 users, from one thread or from a thread for each user."""
    users = [f"writer-{threads:02}-{number:03}-{n:02}" for n in range(WRITERS)]
    written = {user: corpus.texts(user, 1 + sizes.writes_per_thread) for user in users}
    store = _open(contender, place, (text for texts in written.values() for text in texts))
    together = threading.Barrier(threads)

    def write_for(share: Sequence[str], part: slice) -> None:
        together.wait()
        for user in share:
            for text in written[user][part]:
                store.write(user, text)

    shares = [users[n::threads] for n in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(write_for, shares, [slice(1)] * threads))
        with _closed_in_time(store) as turn:
            list(pool.map(write_for, shares, [slice(1, None)] * threads))
    turn.count, turn.written = WRITERS * sizes.writes_per_thread, written
    return turn


@cache
def _shelved(sizes: Sizes, kind: str) -> dict[str, tuple[list[str], np.ndarray]]:
    return {user: (texts, corpus.embed(texts)) for user, texts in shelf(sizes, kind).items()}


def check_hits(hits: Sequence[str], query: str, texts: Sequence[str], vectors: np.ndarray) -> bool:
    """Raises unless they are ten of that user's memories. True if the nearest is among them."""
    require(len(hits) == len(set(hits)) == LIMIT, f"a search gave {len(set(hits))} of {LIMIT} hits")
    require(set(hits) <= set(texts), "a search gave another user's memory")
    # Not a matrix product, whose threads would go on spinning through the next turn.
    return texts[np.einsum("ij,j", vectors, corpus.embed([query])[0]).argmax()] in hits


def search(contender: Contender, place: Place, sizes: Sizes, number: int, kind: str) -> Turn:
    users, chance = _shelved(sizes, kind), random.Random(number)
    warming = [*users, *chance.choices([*users], k=WARM_UP)]
    jobs = [
        (user, corpus.questions(f"{number} {n}", users[user][0], 1)[0])
        for n, user in enumerate(warming + chance.choices([*users], k=sizes.calls))
    ]
    store = _open(contender, place, (query for _, query in jobs))
    for user, query in jobs[: len(warming)]:
        check_hits(store.search(user, query), query, *users[user])
    jobs = jobs[len(warming) :]
    turn, results = _take_turn(store, store.search, jobs, sizes.turn_seconds)
    for (user, query), hits in zip(jobs, results, strict=False):
        turn.nearest_found += check_hits(hits, query, *users[user])
    return turn


def _new_process(*arguments: str) -> tuple[Turn, str]:
    """The sample runs to its first line of output, and the turn to its exit."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [sys.executable, *arguments]
    with stopwatch() as whole:
        with stopwatch() as first:
            process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True)
            output = process.stdout.readline()
        with process:
            output += process.stdout.read()
    require(process.returncode == 0, "a new process failed")
    cpu_seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return Turn([first.seconds], 1, whole.seconds, cpu_seconds), output


def first_search(contender: Contender, place: Place, sizes: Sizes, number: int) -> Turn:
    [(user, (texts, vectors))] = _shelved(sizes, "large").items()
    [query] = corpus.questions(f"first {number}", texts, 1)
    job = json.dumps([contender.name, place, user, query, corpus.embed([query])[0].tolist()])
    turn, output = _new_process("-m", f"{__package__}.first_search", job)
    turn.nearest_found = check_hits(json.loads(output), query, texts, vectors)
    return turn


def show_help(*_: object) -> Turn:
    turn, output = _new_process(*COMMAND, "--help")
    require("verify" in output, "--help lists no commands")
    turn.samples = [turn.seconds]
    return turn


def authorize(contender: Contender, place: Place, sizes: Sizes, number: int) -> Turn:
    # Here, so that a peer's process never imports the ledger.
    from .. import population

    user, store = f"payer-{number:03}", _open(contender, place)
    store.ledger.set_policy(data=population.POLICY)
    population.add_user(chat := store.session(user), user)
    jobs = [(population.ACTION, population.payment(n)) for n in range(WARM_UP + sizes.calls)]
    for job in jobs[:WARM_UP]:
        chat.authorize(*job)
    before = store.ledger.size
    turn, decisions = _take_turn(store, chat.authorize, jobs[WARM_UP:], sizes.turn_seconds)
    require(all(decision.allowed for decision in decisions), "an honest action was not allowed")
    with closing(_open(contender, place)) as store:
        require(store.ledger.size - before >= turn.count, "a decision was not logged")
    return turn


def fill_log(contender: Contender, place: Place, entries: int) -> None:
    """One memory, with its vector, to an entry."""
    with closing(contender.open(place, corpus.embed)) as store:
        for start in range(0, entries, PER_USER):
            for text in corpus.texts(f"log {start}", min(PER_USER, entries - start)):
                store.write(f"user-{start}", text)


def verify(contender: Contender, place: Place, *_: object) -> Turn:
    entries, _, elapsed, peak_bytes = verify_afresh(place)
    return Turn([], entries, elapsed.seconds, elapsed.cpu_seconds, peak_bytes)


def bare_signatures(contender: Contender, place: Place, sizes: Sizes, number: int) -> Turn:
    """PyNaCl, which verifies about twice as fast as `cryptography`, on messages of 500 bytes."""
    from nacl.signing import SigningKey

    key, chance = SigningKey.generate(), random.Random(number)
    signed = [key.sign(chance.randbytes(500)) for _ in range(sizes.entries[0])]
    with stopwatch() as elapsed:
        for message in signed:
            key.verify_key.verify(message)
    return Turn([], len(signed), elapsed.seconds, elapsed.cpu_seconds)
