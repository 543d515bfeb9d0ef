"""BM25 over the decrypted scopes. Memories that are not served leave no trace in any score."""

import math
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ..beliefs.record import MEMORY_KINDS, Record
from ..model import Sensitivity
from ..state.chain import Chain
from ..state.plan import Plan
from .ranking import Scored
from .reader import Reader
from .terms import index_terms

_K1, _B = 1.2, 0.75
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
        if content is None or content.kind not in MEMORY_KINDS:
            self.conditional.add(record.number)
        else:
            terms = index_terms(content.text)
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


def rank(shelves: list[Shelf], term_count: int) -> Iterator[Scored]:
    """Every record that holds a term, best first."""
    for score, _, number, shelf in sorted(_scores(shelves, term_count), reverse=True):
        yield Scored(score, shelves[shelf].chain.records[number])


def shelf_of(reader: Reader, chain: Chain, terms: list[str]) -> Shelf:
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
        return belief is not None and belief.is_current(view.moment) and reader.may_see(belief)

    hidden = {number for number in doubtful if number < count and not is_served(number)}
    if hidden:
        total_length -= sum(index.lengths[number] for number in hidden)
        postings = [[p for p in each if p >> _COUNT_BITS not in hidden] for each in postings]
    return Shelf(chain, index.lengths, count - len(hidden), total_length, postings)


def _scores(shelves: list[Shelf], term_count: int) -> list[tuple[float, int, int, int]]:
    """Score, entry, number and shelf: sorted downwards, the newer of two equals comes first."""
    count, total_length = sum(s.count for s in shelves), sum(s.total_length for s in shelves)
    if not total_length:
        return []
    holders = [sum(len(shelf.postings[term]) for shelf in shelves) for term in range(term_count)]
    weights = [(_K1 + 1) * math.log(1 + (count - n + 0.5) / (n + 0.5)) for n in holders]
    base, slope = _K1 * (1 - _B), _K1 * _B * count / total_length
    scored = []
    for place, shelf in enumerate(shelves):
        scores: dict[int, float] = {}
        lengths, records = shelf.lengths, shelf.chain.records
        for weight, postings in zip(weights, shelf.postings, strict=True):
            for packed in postings:
                number, times = packed >> _COUNT_BITS, packed & _MAX_COUNT
                gain = weight * times / (times + base + slope * lengths[number])
                scores[number] = scores.get(number, 0.0) + gain
        scored += [(score, records[n].entry, n, place) for n, score in scores.items()]
    return scored
