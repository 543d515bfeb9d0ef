"""Measures how cascades grow with their size, and writes with the length of their session.

Usage: python -m benchmarks.scaling [cascades | sessions]

Times are this process's CPU time, which leaves out waiting for the disk or for a core.
"""

import gc
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from memory_ledger import Ledger, Session

from .places import scratch_folder
from .tables import table
from .timing import require, stopwatch

SIZES = (1_250, 2_500, 5_000, 10_000)
REPEATS = 3
EARLY, LATE, WINDOW, ROUNDS = 50, 5_000, 40, 5


def cpu_seconds(work: Callable[[], object]) -> float:
    with stopwatch() as elapsed:
        work()
    return elapsed.cpu_seconds


def build_lineage(folder: Path, shape: str, size: int) -> None:
    with Ledger.open(folder) as ledger:
        session = ledger.session("alice")
        root = last = session.remember("Lives in Oslo", key="root", source="user")
        with session.transaction() as tx:
            for n in range(size):
                parent = last if shape == "chain" else root
                last = tx.remember(f"Conclusion {n}", derived_from=[parent.id])


def time_cascade(built: Path, state: str, size: int) -> float:
    """Times the one commit that moves every descendant, on a copy with its scope in the cache."""
    with scratch_folder() as scratch:
        folder = shutil.copytree(built, scratch / "memory")
        with Ledger.open(folder) as ledger:
            session = ledger.session("alice")
            root = session.remember("Lives in Oslo", key="root", source="user")
            gc.collect()
            if state == "stale":
                change = partial(session.remember, "Lives in Lima", key="root", source="user")
            else:
                change = partial(session.revoke, root.id, reason="wrong")
            seconds = cpu_seconds(change)
            moved = sum(memory.id != root.id for memory in session.memories(state=state))
    require(moved == size, f"{moved} of {size} descendants became {state}")
    return seconds


def cascades() -> str:
    rows = []
    for shape in ("chain", "fan"):
        with scratch_folder() as scratch:
            folders = {size: scratch / str(size) for size in SIZES}
            for size, folder in folders.items():
                build_lineage(folder, shape, size)
            for state in ("stale", "revoked"):
                runs = [
                    [time_cascade(folder, state, size) for size, folder in folders.items()]
                    for _ in range(REPEATS)
                ]
                times = [median(column) for column in zip(*runs, strict=True)]
                cells = [
                    f"{seconds * 1e3:.0f} ms ({seconds / size / (times[0] / SIZES[0]):.2f})"
                    for size, seconds in zip(SIZES, times, strict=True)
                ]
                rows.append((shape, state, *cells))
    return table("", ("Shape", "Becomes", *(f"{size:,}" for size in SIZES)), rows)


class Conversation:
    """A named session, with a user of its own so that its scope is only as long as it is."""

    def __init__(self, ledger: Ledger, user: str, key: str | None, new_handles: bool) -> None:
        self._open: Callable[[], Session] = partial(ledger.session, user, id="chat")
        self._kept = None if new_handles else self._open()
        self._key = key
        self._written = 0

    def write(self) -> None:
        self._written += 1
        order = 7_000_001 + 37 * self._written
        text = f"The customer asked us to send the parcel to the usual address, as order {order}"
        memory = (self._kept or self._open()).remember(text, key=self._key)
        require((memory.state, memory.text) == ("active", text), "a write was not accepted")

    def write_until(self, count: int) -> None:
        while self._written < count:
            self.write()


def time_writes(key: str | None, new_handles: bool) -> tuple[float, float]:
    """Early and late writes alternate, so that both meet the same machine."""
    early, late = [], []
    with scratch_folder() as scratch, Ledger.open(scratch) as ledger:
        long = Conversation(ledger, "long", key, new_handles)
        long.write_until(LATE - WINDOW * ROUNDS // 2)
        for n in range(ROUNDS):
            fresh = Conversation(ledger, f"fresh-{n}", key, new_handles)
            fresh.write_until(EARLY - WINDOW // 2)
            for _ in range(WINDOW):
                early.append(cpu_seconds(fresh.write))
                late.append(cpu_seconds(long.write))
    return median(early), median(late)


def sessions() -> str:
    rows = []
    for name, key, new_handles in (
        ("no key", None, False),
        ("one key, rewritten", "order", False),
        ("no key, a new `Session` for each", None, True),
    ):
        early, late = time_writes(key, new_handles)
        rows.append((name, f"{early * 1e3:.2f} ms", f"{late * 1e3:.2f} ms", f"{late / early:.2f}"))
    return table("", ("Writes", f"{EARLY}th", f"{LATE:,}th", "Ratio"), rows)


def main(names: list[str]) -> None:
    parts = {"cascades": cascades, "sessions": sessions}
    if not set(names) <= parts.keys():
        raise SystemExit(__doc__)
    for name in names or parts:
        print(parts[name](), end="\n\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
