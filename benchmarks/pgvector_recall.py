"""Recall@10 of index="pgvector" against exact search, through the public interface.

python -m benchmarks.pgvector_recall postgresql://.../an_empty_database [--memories 100000]
"""

import argparse
import json
import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from memory_ledger import Ledger

from .timing import percentile

DIMENSIONS, LIMIT = 384, 10
TARGET = 0.95


@dataclass(frozen=True)
class Result:
    recall: float
    worst_recall: float
    import_seconds: float
    first_search_ms: float
    median_search_ms: float
    p95_search_ms: float


def clustered(memories: int, queries: int, seed: int) -> np.ndarray:
    """Unit vectors around one centre per 500 memories, with noise as long as the centre.
    The queries come last: they are drawn in the same way, and are never stored."""
    random, count = np.random.default_rng(seed), memories + queries
    centres = random.standard_normal((max(memories // 500, 2), DIMENSIONS), np.float32)
    points = centres[random.integers(len(centres), size=count)]
    points += random.standard_normal((count, DIMENSIONS), np.float32)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def measure(open_ledger, folder: Path, memories: int, queries: int, seed: int = 1) -> Result:
    points = clustered(memories, queries, seed)
    # A text is a letter and its point's number, so no query shares a word with a memory.
    options = {"index": "pgvector", "embedder": lambda texts: points[[int(t[1:]) for t in texts]]}
    path = folder / "memories.jsonl"
    path.write_text("".join(json.dumps({"text": f"m{n}"}) + "\n" for n in range(memories)))
    with open_ledger(**options) as ledger:
        start = time.perf_counter()
        report = ledger.import_file(path, user="reader", source="user")
        import_seconds = time.perf_counter() - start
    if report.imported != memories:
        raise SystemExit("The database must be empty.")

    recalls, times = [], []
    with open_ledger(**options) as ledger:
        for number in range(memories, memories + queries):
            start = time.perf_counter()
            hits = ledger.session("reader").search(f"q{number}", limit=LIMIT)
            times.append(1000 * (time.perf_counter() - start))
            exact = np.argsort(points[:memories] @ points[number])[-LIMIT:]
            found = {int(hit.memory.text[1:]) for hit in hits}
            recalls.append(len(found & set(exact.tolist())) / LIMIT)
    return Result(
        statistics.mean(recalls),
        min(recalls),
        import_seconds,
        times[0],
        statistics.median(times[1:]),
        percentile(times[1:], 0.95),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("url", help="an empty PostgreSQL database, with pgvector available")
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--queries", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def open_ledger(**options):
            return Ledger.open(given.url, keys=folder / "keys", **options)

        result = measure(open_ledger, folder, given.memories, given.queries, given.seed)
    for field, value in vars(result).items():
        print(f"{field:18}{value:10.4f}")
    if result.recall < TARGET:
        raise SystemExit(f"Recall is below {TARGET}.")


if __name__ == "__main__":
    main()
