"""Times the erasure of one person's memories in a ledger, and in one ten times as large.

Usage: python -m benchmarks.erasure [--memories 100000] [--subject 10000]

Everyone else has 100 memories. Each erasure is the first call of a newly opened ledger, and the
two ledgers take turns. Times run from the call to the verified receipt, on SQLite.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import median

from memory_ledger import Ledger

ROUNDS = 5


def load(folder: Path, rows: Iterable[tuple[str, int]]) -> None:
    path = folder.with_suffix(".jsonl")
    with path.open("w") as file:
        for user, number in rows:
            text = f"On visit {number} the customer asked for the parcel to go to the usual place"
            file.write(json.dumps({"user": user, "text": text}) + "\n")
    with Ledger.open(folder) as ledger:
        ledger.import_file(path, source="user")


def time_erasure(folder: Path, count: int) -> tuple[float, float]:
    load(folder, (("subject", number) for number in range(count)))
    with Ledger.open(folder) as ledger:
        start = time.perf_counter(), time.process_time()
        receipt = ledger.erase(subject="subject")
        seconds = time.perf_counter() - start[0], time.process_time() - start[1]
    if receipt.erased != count:
        raise SystemExit(f"{receipt.erased} of {count} memories were erased")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--subject", type=int, default=10_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders = {n: Path(scratch, str(n)) for n in (options.memories, 10 * options.memories)}
        for size, folder in folders.items():
            load(folder, ((f"user-{n // 100}", n) for n in range(size - options.subject)))
        rounds = [
            [time_erasure(folder, options.subject) for folder in folders.values()]
            for _ in range(ROUNDS)
        ]
    print("| Clock | Memories | Median | Range | Ratio |\n|---|---|---|---|---|")
    for place, clock in enumerate(("wall", "CPU")):
        columns = [[each[place] for each in column] for column in zip(*rounds, strict=True)]
        for size, times in zip(folders, columns, strict=True):
            spread = f"{min(times):.2f} to {max(times):.2f} s"
            ratio = median(times) / median(columns[0])
            print(f"| {clock} | {size:,} | {median(times):.2f} s | {spread} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
