"""BM25 over the decrypted scopes. Memories that are not served leave no trace in any score."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..beliefs.record import RECALLED_KINDS, Record
from ..model import Sensitivity
from ..state.chain import Chain
from ..state.plan import Plan
from .ranking import Scored
from .terms import memory_terms

if TYPE_CHECKING:
    from .reader import Reader

_K1, _B = 1.2, 0.4
_COUNT_BITS = 8
_MAX_COUNT = (1 << _COUNT_BITS) - 1


class TermIndex:
    """A posting packs a record's number with how often the term occurs in it."""

    def __init__(self) -> None:
        self.postings: dict[str, array[int]] = {}
        self.lengths = array("I")
        self.total_length = 0
        self.conditional: set[int] = set()
        """Records whose serving depends on the time or the reader, or that are no memories."""

    def add(self, record: Record) -> None:
        content, terms = record.content, []
        if content is None or content.kind not in RECALLED_KINDS:
            self.conditional.add(record.number)
        else:
            terms = memory_terms(content)
            times = (content.expires_at, content.valid_from, content.valid_until)
            if (
                times != (None, None, None)
                or content.readers
                or content.sensitivity > Sensitivity.INTERNAL
            ):
                self.conditional.add(record.number)
        self.lengths.append(len(terms))
        self.total_length += len(terms)
        for term, count in Counter(terms).items():
            postings = self.postings.get(term)
            if postings is None:
                postings = self.postings[term] = array("Q")
            postings.append(posting(record.number, count))


@dataclass(slots=True)
class Shelf:
    """The part of one chain that this search may serve."""

    chain: Chain
    lengths: "array[int] | Mapping[int, int]"
    count: int
    total_length: int
    postings: list[list[int]]
    """For each term of the query."""


def posting(number: int, times: int) -> int:
    return number << _COUNT_BITS | min(times, _MAX_COUNT)


def number_of(posting: int) -> int:
    return posting >> _COUNT_BITS


def shelf_of(reader: "Reader", chain: Chain, terms: list[str]) -> Shelf:
    view = reader.view
    with chain.lock:
        index = chain.index(TermIndex)
        count = len(index.lengths)
        doubtful = index.conditional | chain.unsettled
        if reader.scopes.caller.principal.clearance < Sensitivity.INTERNAL:
            doubtful = set(range(count))
        newest = count - 1
        while newest >= 0 and chain.records[newest].entry >= view.size:
            doubtful.add(newest)
            newest -= 1
        if isinstance(view, Plan):
            doubtful.update(
                chain.by_id[id].number for id in view.pending.moves if id in chain.by_id
            )
        postings = [list(index.postings.get(term, ())) for term in terms]
        total_length = index.total_length

    def is_served(number: int) -> bool:
        belief = view.belief(chain.records[number])
        if belief is None or belief.content.kind not in RECALLED_KINDS:
            return False
        return belief.is_current(view.moment) and reader.may_see(belief)

    hidden = {number for number in doubtful if number < count and not is_served(number)}
    if hidden:
        total_length -= sum(index.lengths[number] for number in hidden)
        postings = [[p for p in each if p >> _COUNT_BITS not in hidden] for each in postings]
    return Shelf(chain, index.lengths, count - len(hidden), total_length, postings)


class Matches:
    """The BM25 score of every memory that holds one of the terms."""

    def __init__(self, shelves: list[Shelf], terms: list[str]) -> None:
        self.terms = terms
        self._shelves = shelves
        count, total_length = sum(s.count for s in shelves), sum(s.total_length for s in shelves)
        holders = [sum(len(s.postings[place]) for s in shelves) for place in range(len(terms))]
        self._weights = {
            term: (_K1 + 1) * math.log(1 + (count - n + 0.5) / (n + 0.5))
            for term, n in zip(terms, holders, strict=True)
        }
        self._gains: dict[str, dict[Record, float]] = {term: {} for term in terms}
        self.scores: dict[Record, float] = {}
        base, slope = _K1 * (1 - _B), _K1 * _B * count / (total_length or 1)
        for shelf in shelves:
            lengths, records, scores = shelf.lengths, shelf.chain.records, self.scores
            for term, postings in zip(terms, shelf.postings, strict=True):
                weight, gains = self._weights[term], self._gains[term]
                for packed in postings:
                    number, times = packed >> _COUNT_BITS, packed & _MAX_COUNT
                    record = records[number]
                    gain = gains[record] = weight * times / (times + base + slope * lengths[number])
                    scores[record] = scores.get(record, 0.0) + gain

    def ranked(self) -> Iterator[Scored]:
        """Best first, and the newer of two equals."""
        order = sorted(
            self.scores.items(), key=lambda s: (s[1], s[0].entry, s[0].number), reverse=True
        )
        return (Scored(score, record) for record, score in order)

    def gains(self, records: Iterable[Record]) -> dict[Record, dict[str, float]]:
        """What each term adds to the score of each of these that has one."""
        return {
            record: {term: gains[record] for term, gains in self._gains.items() if record in gains}
            for record in records
            if record in self.scores
        }

    def share(self, held: Iterable[str]) -> float:
        """How much of the query these terms are, the rare ones counting for more."""
        return min(sum(self._weights[term] for term in held) / sum(self._weights.values()), 1.0)

    def chain_of(self, record: Record) -> Chain:
        """A transaction's own writes lie in a chain apart."""
        chains = (shelf.chain for shelf in self._shelves)
        return next(chain for chain in chains if chain.by_id.get(record.id) is record)
