"""Search by keyword and by vector. Only what may be served takes up a place in either ranking."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from ..beliefs.record import Record
from ..beliefs.states import Belief
from ..state.plan import Plan
from ..vectors.index import Vectors, split
from . import keywords
from .ranking import Scored, best_first, fuse
from .reader import Reader
from .terms import query_terms

_Matches = Callable[[Mapping[str, Any]], bool] | None
_FUSED_DEPTH = 40
"""How far down each ranking is read, unless the limit is higher."""
_LARGEST_PAGE = 1024


class _Sieve:
    """Keeps the candidates that this search may return."""

    def __init__(self, reader: Reader, matches: _Matches) -> None:
        self._reader = reader
        self._matches = matches
        self.beliefs: dict[Record, Belief] = {}

    def passes(self, record: Record) -> bool:
        if record in self.beliefs:
            return True
        reader, content = self._reader, record.content
        if content is None or (self._matches and not self._matches(content.metadata)):
            return False
        belief = reader.view.belief(record)
        if belief is None or not (reader.may_see(belief) and reader.is_current(belief)):
            return False
        self.beliefs[record] = belief
        return True

    def take(self, pages: Iterable[list[Scored]], count: int) -> list[Scored]:
        """The best `count` that pass, from as few pages as hold that many."""
        kept: list[Scored] = []
        for page in pages:
            self._reader.view.open(record for _, record in page)
            kept += [scored for scored in page if self.passes(scored.record)]
            if len(kept) >= count:
                break
        return best_first(kept)[:count]


def search(
    reader: Reader,
    query: str,
    limit: int,
    matches: _Matches,
    vectors: Vectors,
    query_vector: bytes | None,
) -> list[tuple[Belief, float]]:
    terms = query_terms(query)
    if query_vector is None:
        sieve = _Sieve(reader, matches)
        found = sieve.take(_pages(keywords.rank(_shelves(reader, terms), len(terms)), limit), limit)
    else:
        rank = _rank_in_pgvector if vectors.uses_pgvector else _rank_exactly
        depth = max(limit, _FUSED_DEPTH)
        sieve, shelves, near = rank(reader, matches, terms, query_vector, depth)
        by_keyword = sieve.take(_pages(keywords.rank(shelves, len(terms)), depth), depth)
        near += sieve.take([_staged(reader, query_vector)], depth)
        found = fuse(by_keyword, best_first(near)[:depth])[:limit]
    return [(sieve.beliefs[record], score) for score, record in found]


def _shelves(reader: Reader, terms: list[str]) -> list[keywords.Shelf]:
    layers = [layer for chain in reader.chains for layer in reader.view.layers(chain)]
    return [keywords.shelf_of(reader, layer, terms) for layer in layers if layer.records]


def _rank_exactly(
    reader: Reader, matches: _Matches, terms: list[str], embedded: bytes, depth: int
) -> tuple[_Sieve, list[keywords.Shelf], list[Scored]]:
    from ..vectors.exact import nearest

    sieve, shelves, near = _Sieve(reader, matches), _shelves(reader, terms), []
    for chain in map(reader.view.chain, reader.chains):
        if chain.records:
            near += sieve.take(_pages(nearest(reader.view, chain, *split(embedded)), depth), depth)
    return sieve, shelves, near


def _rank_in_pgvector(
    reader: Reader, matches: _Matches, terms: list[str], embedded: bytes, depth: int
) -> tuple[_Sieve, list[keywords.Shelf], list[Scored]]:
    from ..vectors.approximate import IndexedReader

    model, query = split(embedded)
    reader = IndexedReader(reader, model)
    sieve, near = _Sieve(reader, matches), []
    shelves = [keywords.shelf_of(reader, layer, terms) for layer in reader.staged.values()]
    for scope in reader.indexed.values():
        shelves.append(scope.shelf(terms))
        near += sieve.take(scope.nearest(query, depth), depth)
    return sieve, shelves, near


def _staged(reader: Reader, embedded: bytes) -> list[Scored]:
    from ..vectors.embedding import similarity

    if not isinstance(reader.view, Plan):
        return []
    pending, (_, query) = reader.view.pending, split(embedded)
    return [
        Scored(similarity(split(vector)[1], query), pending.born[id][0])
        for id, vector in pending.vectors.items()
        if len(vector) == len(embedded) and pending.born[id][0].chain in reader.chains
    ]


def _pages(ranking: Iterator[Scored], size: int) -> Iterator[list[Scored]]:
    while page := list(islice(ranking, min(size, _LARGEST_PAGE))):
        yield page
        size *= 2
