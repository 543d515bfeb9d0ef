"""Times the erasure of one person's memories in a ledger, and in one ten times as large.

Usage: python -m benchmarks.erasure [--memories 100000] [--subject 10000]

Everyone else has 100 memories. Each erasure is the first call of a newly opened ledger, and the
two ledgers take turns. Times run from the call to the verified receipt, on SQLite.
"""

import argparse
from statistics import median

from memory_ledger import Ledger

from . import corpus
from .places import Place, new_place, scratch_folder
from .population import PER_USER, populate
from .tables import table
from .timing import Elapsed, require, stopwatch

ROUNDS = 5


def time_erasure(place: Place, count: int) -> Elapsed:
    texts = corpus.texts("subject", count)
    with Ledger.open(place.folder) as ledger:
        for start in range(0, count, PER_USER):
            with ledger.session("subject").transaction() as tx:
                for text in texts[start : start + PER_USER]:
                    tx.record(text, source="user")
    with Ledger.open(place.folder) as ledger, stopwatch() as elapsed:
        receipt = ledger.erase(subject="subject")
    require(receipt.erased == count, f"{receipt.erased} of {count} memories were erased")
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--subject", type=int, default=10_000)
    options = parser.parse_args()
    sizes = (options.memories, 10 * options.memories)
    with scratch_folder() as scratch:
        places = [new_place(scratch, str(size)) for size in sizes]
        for size, place in zip(sizes, places, strict=True):
            populate(place, (size - options.subject) // PER_USER, vectors=False)
        rounds = [[time_erasure(place, options.subject) for place in places] for _ in range(ROUNDS)]
    rows = []
    for clock, field in (("wall", "seconds"), ("CPU", "cpu_seconds")):
        columns = [
            [getattr(each, field) for each in column] for column in zip(*rounds, strict=True)
        ]
        for size, times in zip(sizes, columns, strict=True):
            spread = f"{min(times):.2f} to {max(times):.2f} s"
            ratio = median(times) / median(columns[0])
            rows.append((clock, f"{size:,}", f"{median(times):.2f} s", spread, f"{ratio:.2f}"))
    print(table("", ("Clock", "Memories", "Median", "Range", "Ratio"), rows))


if __name__ == "__main__":
    main()
