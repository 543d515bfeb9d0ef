"""The steps of a search, in order."""

from collections.abc import Sequence
from itertools import islice

from ..models.loading import Reranker
from ..settings import DAY_MICROSECONDS
from ..state.plan import Plan
from ..tenant import Tenant
from ..vectors.index import split
from . import keywords
from .outdated import demote_outdated
from .query import Query
from .ranking import Candidate, Scored, best_first, diversify, in_order, merge, pages
from .reader import Reader
from .scoring import Scoring
from .sieve import Sieve
from .terms import lone_characters, query_terms

_KEYWORD_DEPTH, _VECTOR_DEPTH, _RERANKED = 60, 40, 30
"""How far down each ranking is read, unless the limit is higher."""
_MOST_RERANKED = 60


def sieve_for(tenant: Tenant, reader: Reader, query: Query, embedded: bytes | None) -> Sieve:
    if embedded is not None and tenant.vectors.uses_pgvector:
        from ..vectors.approximate import IndexedReader

        reader = IndexedReader(reader, split(embedded)[0])
    return Sieve(reader, query, tenant.rulebooks.settings(reader.view).trusted_tools)


def search(
    tenant: Tenant, sieve: Sieve, query: Query, embedded: Sequence[bytes | None]
) -> list[Candidate]:
    # 1. Score the memories for each phrasing, and keep each one's best.
    rankings = [
        _rank(tenant, sieve, query, phrasing, vector)
        for phrasing, vector in zip(query.phrasings, embedded, strict=True)
    ]
    ranked = merge(rankings) if len(rankings) > 1 else rankings[0]
    # 2. A reranker's judgement of the best replaces those scores.
    if ranked and query.rerank and tenant.reranker is not None:
        ranked = ranked[: max(query.limit, _RERANKED)]
        _rerank(tenant.reranker, query.phrasings[0], ranked)
    # 3. The floor, age and likeness.
    ranked = [each for each in ranked if each.relevance >= (query.min_relevance or 0.0)]
    if query.half_life_days is not None:
        _decay(ranked, sieve.reader.view.now, query.half_life_days)
    if ranked and query.diversity:
        ranked = diversify(in_order(ranked), query.diversity, 2 * query.limit)
    # 4. Old evidence gives way to the current fact.
    ranked = in_order(demote_outdated(sieve, in_order(ranked), query.limit))
    return (
        _keep_own_words(ranked, rankings[0], query.limit)
        if len(rankings) > 1
        else ranked[: query.limit]
    )


def _rank(
    tenant: Tenant, sieve: Sieve, query: Query, phrasing: str, embedded: bytes | None
) -> list[Candidate]:
    reader, terms = sieve.reader, query_terms(phrasing)
    matches = keywords.Matches(reader.shelves(terms), terms)
    if not matches.scores and (terms := lone_characters(phrasing)):
        matches = keywords.Matches(reader.shelves(terms), terms)
    depth = max(query.limit, _KEYWORD_DEPTH)
    by_keyword = sieve.take(pages(matches.ranked(), depth), depth)
    if query.is_filtered:
        # A question leads to its answer even if the filter would not return the question.
        lenders = filter(sieve.may_lend, islice(matches.ranked(), depth))
        by_keyword = best_first({*by_keyword, *lenders})
    near = [] if embedded is None else _nearest(sieve, embedded, max(query.limit, _VECTOR_DEPTH))
    if query.min_relevance is None and tenant.vectors.min_similarity is not None:
        near = [each for each in near if each.score >= tenant.vectors.min_similarity]
    return Scoring(sieve, phrasing, matches, depth).run(by_keyword, near, reader.open_layers())


def _nearest(sieve: Sieve, embedded: bytes, depth: int) -> list[Scored]:
    from ..vectors.approximate import IndexedReader
    from ..vectors.embedding import similarity
    from ..vectors.exact import nearest

    reader, view, (model, query) = sieve.reader, sieve.reader.view, split(embedded)
    if isinstance(reader, IndexedReader):
        rankings = [scope.nearest(query, depth) for scope in reader.indexed.values()]
    else:
        chains = [chain for chain in map(view.chain, reader.chains) if chain.records]
        rankings = [pages(nearest(view, chain, model, query), depth) for chain in chains]
    if isinstance(view, Plan):
        born = view.pending.born
        staged = [
            Scored(similarity(split(vector)[1], query), born[id][0])
            for id, vector in view.pending.vectors.items()
            if len(vector) == len(embedded) and born[id][0].chain in reader.chains
        ]
        rankings.append(iter([staged]))
    return best_first(each for ranking in rankings for each in sieve.take(ranking, depth))[:depth]


def _rerank(reranker: Reranker, phrasing: str, ranked: Sequence[Candidate]) -> None:
    """Those past the most that it is shown keep their order, below all that it scored."""
    shown, rest = ranked[:_MOST_RERANKED], ranked[_MOST_RERANKED:]
    scores = reranker(phrasing, [each.belief.content.text for each in shown])
    for candidate, score in zip(shown, scores, strict=True):
        candidate.move_to("reranker", score)
        candidate.relevance = score
    for place, candidate in enumerate(rest, 2):
        candidate.move_to("reranker", min(scores) / place)


def _decay(ranked: Sequence[Candidate], now: int, half_life_days: float) -> None:
    """A standing fact does not fade. Counted from the newest, old scores do not all round to 0."""
    times = {each: min(each.belief.evidence_order[0], now) for each in ranked}
    newest = max(times.values(), default=now)
    for candidate, time in times.items():
        if not candidate.belief.pinned:
            half_lives = (newest - time) / DAY_MICROSECONDS / half_life_days
            candidate.move_to("recency", candidate.score * 0.5**half_lives)


def _keep_own_words(ranked: list[Candidate], own: list[Candidate], limit: int) -> list[Candidate]:
    """Half the places go to the first phrasing's best, however well a rewrite's hits score."""
    eligible = {each.belief.id for each in ranked if each.outdated is None}
    kept = [each.belief.id for each in own if each.belief.id in eligible][: (limit + 1) // 2]
    others = [each.belief.id for each in ranked if each.belief.id not in kept]
    chosen = {*kept, *others[: limit - len(kept)]}
    return [each for each in ranked if each.belief.id in chosen]
