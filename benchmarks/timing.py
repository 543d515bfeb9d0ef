"""Clocks, percentiles and peak memory."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


class WrongResultError(Exception):
    """What was timed did not do its work, so its time is not reported."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise WrongResultError(fault)


@dataclass
class Elapsed:
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    """Of every thread of this process."""


@contextmanager
def stopwatch() -> Iterator[Elapsed]:
    elapsed, cpu, start = Elapsed(), time.process_time(), time.perf_counter()
    yield elapsed
    elapsed.seconds = time.perf_counter() - start
    elapsed.cpu_seconds = time.process_time() - cpu


def timed(work: Callable[..., T], *arguments: object) -> tuple[float, T]:
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def percentile(values: Sequence[float], share: float) -> float:
    """By nearest rank."""
    return sorted(values)[math.ceil(share * len(values)) - 1]


def in_turn(contenders: Sequence[T], round_number: int) -> list[T]:
    """Another goes first in each round, so that none always inherits the same one's disk queue."""
    first = round_number % len(contenders)
    return [*contenders[first:], *contenders[:first]]
