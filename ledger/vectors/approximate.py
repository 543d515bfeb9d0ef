"""Search through pgvector. The database proposes candidates; only those are opened and checked."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..beliefs.record import RECALLED_KINDS, Record
from ..beliefs.states import Belief
from ..model import Scope, State
from ..recall import keywords
from ..recall.keywords import Shelf
from ..recall.ranking import Scored
from ..recall.reader import Reader
from ..recall.terms import memory_terms
from ..state.chain import Chain
from ..state.plan import Plan
from ..state.view import View
from . import hnsw
from .coverage import Coverage
from .disguise import Disguise
from .embedding import similarity
from .rows import VectorRows, open_vectors

_SCANNED_IN_FULL = 2000
"""A scope this small is scanned sooner than it is found in a graph that it shares with others."""
_BYTES_PER_LENGTH = 100


class Lengths(Coverage):
    def __init__(self) -> None:
        super().__init__()
        self.lengths: dict[int, int] = {}
        self.total_length = 0

    def _load(self, view: View, records: Sequence[Record]) -> list[int]:
        stored = VectorRows(view.rows).lengths([record.id for record in records])
        found = {record.number: stored[record.id] for record in records if record.id in stored}
        self.lengths.update(found)
        self.total_length += sum(found.values())
        self.weight_bytes += _BYTES_PER_LENGTH * len(found)
        return list(found)


class IndexedScope:
    """One chain, for one search."""

    def __init__(self, view: View, chain: Chain, disguise: Disguise, model: bytes) -> None:
        self._view, self._chain, self._disguise, self._model = view, chain, disguise, model
        coverage = Lengths.of(view, chain, model)
        with chain.lock:
            self._lengths = coverage.lengths
            self._count, self._total_length = len(coverage.lengths), coverage.total_length
            self._counted, self._missing = coverage.counted, dict(coverage.missing)
        active = [r for r in self._missing.values() if view.standing(r) is State.ACTIVE]
        self._loose = [b for b in view.beliefs(active) if b.content.kind in RECALLED_KINDS]
        """The memories that are not in the index yet."""

    def _holders(self, term: int) -> Iterator[tuple[Record, int]]:
        for id, times in hnsw.holders(self._view.rows, term) if self._count else ():
            record = self._chain.by_id.get(id)
            if record and self._is_indexed(record.number):
                yield record, times

    def _is_indexed(self, number: int) -> bool:
        return number < self._counted and number in self._lengths and number not in self._missing

    def versions(self, key: str) -> list[Record]:
        found = [record for record, _ in self._holders(self._disguise.key(key))]
        found += [belief.record for belief in self._loose if belief.content.key == key]
        return sorted(found, key=lambda record: record.number)

    def shelf(self, terms: list[str]) -> Shelf:
        chain, view = self._chain, self._view
        with chain.lock:
            unsettled = [number for number in chain.unsettled if self._is_indexed(number)]
        hidden = {n for n in unsettled if view.standing(chain.records[n]) is not State.ACTIVE}
        postings = [
            [
                keywords.posting(record.number, times)
                for record, times in self._holders(self._disguise.term(term))
                if record.number not in hidden
            ]
            for term in terms
        ]
        lengths = {n: self._lengths[n] for each in postings for n in map(keywords.number_of, each)}
        total_length = self._total_length - sum(self._lengths[number] for number in hidden)
        for belief in self._loose:
            held = Counter(memory_terms(belief.content))
            lengths[belief.record.number] = held.total()
            total_length += held.total()
            for term, each in zip(terms, postings, strict=True):
                if term in held:
                    each.append(keywords.posting(belief.record.number, held[term]))
        count = self._count - len(hidden) + len(self._loose)
        return Shelf(chain, lengths, count, total_length, postings)

    def nearest(self, query: bytes, depth: int) -> Iterator[list[Scored]]:
        """Ever further candidates, a page at a time, until the scope has no more. Their scores
        come from the sealed vectors, not from the database."""
        tried: set[str] = set()
        for ids in self._proposals(query, depth) if self._count else ():
            fresh = [id for id in ids if id not in tried and id in self._chain.by_id]
            tried.update(fresh)
            start, size = 0, depth
            while page := fresh[start : start + size]:
                records = [self._chain.by_id[id] for id in page]
                active = [r for r in records if self._view.standing(r) is State.ACTIVE]
                opened = open_vectors(self._view, active, self._model)
                yield [Scored(similarity(vector, query), record) for record, vector in opened]
                start, size = start + size, min(2 * size, hnsw.MAX_CANDIDATES)

    def _proposals(self, query: bytes, depth: int) -> Iterator[list[str]]:
        rows, [rotated] = self._view.rows, self._disguise.rotate([query])
        count = 2 * depth
        while self._count > _SCANNED_IN_FULL and count <= hnsw.MAX_CANDIDATES:
            ids = hnsw.nearest(rows, self._chain.id, rotated, count)
            if len(ids) < count:
                break
            yield ids
            count *= 3
        yield hnsw.all_in_order(rows, self._chain.id, rotated)


class IndexedReader(Reader):
    """Finds the versions under a key through the index, where `Reader` would open the scope."""

    def __init__(self, reader: Reader, model: bytes) -> None:
        super().__init__(reader.view, reader.scopes)
        view = self.view
        self.indexed: dict[str, IndexedScope] = {}
        for scope, id in self.scopes.chains.items():
            owner = self.scopes.user if scope < Scope.GROUP else view.keyring.naming
            if owner and view.chain(id).records:
                self.indexed[id] = IndexedScope(view, view.chain(id), Disguise(owner, id), model)
        staged = view.pending.scopes if isinstance(view, Plan) else {}
        self.staged = {id: staged[id] for id in self.chains if id in staged}

    def open_layers(self) -> list[Chain]:
        return list(self.staged.values())

    def shelves(self, terms: list[str]) -> list[Shelf]:
        staged = [keywords.shelf_of(self, layer, terms) for layer in self.staged.values()]
        return staged + [scope.shelf(terms) for scope in self.indexed.values()]

    def _version_in(self, chain: str, key: str, valid_at: int | None) -> Belief | None:
        records = self.indexed[chain].versions(key) if chain in self.indexed else []
        records += self.staged[chain].records if chain in self.staged else ()
        standing = [record for record in records if self.view.standing(record) is State.ACTIVE]
        for version in reversed(self.visible(self.view.beliefs(standing))):
            if version.content.key == key and version.is_current(self.view.moment):
                return version
        return None
