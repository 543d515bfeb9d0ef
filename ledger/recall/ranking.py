"""Merges the ranking by keyword with the ranking by vector."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from ..beliefs.record import Record

# With the customary 60, ten memories that are middling on both lists push out the best of either.
_RANK_OFFSET = 2


class Scored(NamedTuple):
    score: float
    record: Record


def best_first(scored: Iterable[Scored]) -> list[Scored]:
    """The newer of two equals comes first."""
    return sorted(scored, key=lambda s: (s.score, s.record.entry, s.record.number), reverse=True)


def fuse(by_keyword: Sequence[Scored], by_vector: Sequence[Scored]) -> list[Scored]:
    """Reciprocal rank fusion. Equals share their mean rank, so that a word that all memories
    hold favours none. A tie goes to the keyword match."""
    scores: dict[Record, float] = {}
    for ranking in (by_keyword, by_vector):
        ahead = 0
        for _, group in groupby(ranking, lambda scored: scored.score):
            equals = list(group)
            gain = 1 / (_RANK_OFFSET + ahead + (len(equals) + 1) / 2)
            for _, record in equals:
                scores[record] = scores.get(record, 0.0) + gain
            ahead += len(equals)
    fused = [Scored(score, record) for record, score in scores.items()]
    return sorted(fused, key=lambda scored: -scored.score)
