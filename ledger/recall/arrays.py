"""The arrays that a search works on. A record goes by its number in its chain."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Reals = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]
Table = NDArray[np.void]

_SORTED_WHOLE = 256
_PAGE_GROWTH = 4


class Scored(NamedTuple):
    """Records of one chain, each with a score."""

    numbers: Integers
    scores: Reals

    def at(self, places: Integers | Flags | slice) -> "Scored":
        return Scored(self.numbers[places], self.scores[places])


NO_NUMBERS: Integers = np.empty(0, np.int64)
NOTHING = Scored(NO_NUMBERS, np.empty(0))


def with_room(array: NDArray[Any], count: int) -> NDArray[Any]:
    """This array or a longer copy, padded with zeros. The old one stays fit for use."""
    if count <= len(array):
        return array
    longer = np.zeros((max(count, len(array) * 5 // 4 + 4), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def run_starts(ordered: Integers) -> Integers:
    """Where each run of equal values begins."""
    is_start = np.empty(len(ordered), np.bool_)
    is_start[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_start[1:])
    return is_start.nonzero()[0]


def best_places(scored: Scored, count: int) -> Integers:
    """Where the best are, best first, and the newer of two equals."""
    numbers, scores = scored
    if len(scores) <= max(count, _SORTED_WHOLE):
        return np.lexsort((numbers, scores))[: -count - 1 : -1]
    near = (scores >= np.partition(scores, -count)[-count]).nonzero()[0]
    best: Integers = near[np.lexsort((numbers[near], scores[near]))[: -count - 1 : -1]]
    return best


def best_passing(scored: Scored, passes: Callable[[Integers], Flags], count: int) -> Scored:
    """The best `count` that pass, with few of the others put to the test."""
    size = count
    while True:
        page = scored.at(best_places(scored, size))
        passed = passes(page.numbers).nonzero()[0]
        if len(passed) == len(page.numbers) <= count:
            return page
        if len(passed) >= count or size >= len(scored.numbers):
            return page.at(passed[:count])
        size *= _PAGE_GROWTH
