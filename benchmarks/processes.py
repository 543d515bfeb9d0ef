"""Work in other processes, and how much memory they take. It needs Linux."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from .places import Place
from .timing import Elapsed, require, stopwatch

ROOT = Path(__file__).parent.parent
COMMAND = ("-c", "from memory_ledger.api.cli import main; main()")
"""What the `memory-ledger` script gives Python."""


def own_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def peak_bytes(process: int | str = "self") -> int:
    """The peak resident size. `getrusage` would start from the parent's."""
    status = Path(f"/proc/{process}/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s+(\d+) kB", status)[0])


class Verified(NamedTuple):
    entries: int
    records: int
    elapsed: Elapsed
    peak_bytes: int


def verify_afresh(place: Place) -> Verified:
    """In a new process, so that the peak is that of `verify`."""
    with own_process() as process:
        return process.submit(_verify, place).result()


def _verify(place: Place) -> Verified:
    from memory_ledger import Ledger

    with Ledger.open(**place.of_ledger(), create=False) as ledger:
        size = ledger.size
        with stopwatch() as elapsed:
            report = ledger.verify()
    require(report.ok and report.entries == size, "the ledger did not verify")
    return Verified(size, report.records, elapsed, peak_bytes())
