"""Scores the memories for one phrasing. `docs/recall.md` gives the reasons for the weights."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import islice

from ..beliefs.record import Record
from ..model import Kind
from ..state.chain import Chain
from .dates import Span, times_in
from .keywords import Matches
from .ranking import Candidate, Scored, in_order
from .sieve import Sieve
from .terms import holds_phrase, identifiers_in, is_lookup, query_terms
from .turns import is_question, is_self_report, sitting_of, speaker_of, turns_among, vicinity

_VECTOR = 0.8
_NEIGHBOURS = {1: (0.4, 0.25), -1: (0.3, 0.2)}
"""The shares of its score that a turn lends to the two after it, and to the two before."""
_TO_AN_ANSWER = (0.7, 0.25)
_LONGEST_TURN_BYTES = 300
"""A longer text explains itself, and lends less."""
_SITTING = 0.4
_STANDALONE = 0.7
"""What a fact gets in place of neighbours and a sitting, as a share of its own keyword score."""
_DATE, _SPEAKER, _IDENTIFIER = 0.8, 0.5, 2.0
_ALL_WORDS = _PHRASE = 1.0
_SELF_REPORT = 0.15
_LEAST_SPREAD = 0.1
_NEAREST_PLACE = 3
_ASKING = frozenset(
    query_terms("say said tell told talk discuss mention happen chat ask write wrote anything")
)
_ASKING_CHARACTERS = str.maketrans("说說聊谈談讨討论論发發生过過些事做提到", " " * 19)


class Scoring:
    def __init__(self, sieve: Sieve, phrasing: str, matches: Matches, depth: int) -> None:
        self._sieve, self._phrasing, self._matches, self._depth = sieve, phrasing, matches, depth
        self._found: dict[Record, Candidate] = {}

    def run(
        self, by_keyword: list[Scored], by_vector: list[Scored], scan: list[Chain]
    ) -> list[Candidate]:
        """`scan` are the scopes that are open, and so can be gone through for a date."""
        spans, rest = times_in(self._phrasing, self._sieve.reader.view.now)
        self._add_vectors(by_vector)
        for _, record in by_keyword:
            if record not in self._found and (belief := self._sieve.served(record)):
                self._found[record] = Candidate(belief)
        if spans:
            self._admit_dated(spans, rest, scan)
        if by_keyword:
            gains = self._matches.gains(self._found)
            # Where vectors can speak, a match of one word in many must not drown them.
            best = max(self._matches.share(gains[record]) for _, record in by_keyword)
            scale = (0.5 + best / 2 if by_vector else 1.0) / by_keyword[0].score
            self._add_keywords(gains, scale)
            self._add_neighbours(scale, by_meaning=best < 1)
            self._add_sittings(gains, scale)
        self._found = {
            record: each for record, each in self._found.items() if self._sieve.passes(record)
        }
        self._add_circumstances(spans)
        if by_keyword and by_vector:
            self._lift(self._found[by_vector[0].record])
        return in_order(self._found.values())

    def _lift(self, nearest: Candidate) -> None:
        """However many memories share a common word, the best match in meaning is near the top."""
        rival = in_order(self._found.values())[:_NEAREST_PLACE][-1]
        if rival.score > nearest.score:
            nearest.move_to("nearest", rival.score + 1e-9)

    def _admit(self, record: Record) -> Candidate | None:
        if record not in self._found and (belief := self._sieve.passes(record)):
            self._found[record] = Candidate(belief)
        return self._found.get(record)

    def _add_vectors(self, near: list[Scored]) -> None:
        """Models differ in their range of cosines, so each counts by its lead over the last."""
        for cosine, record in near:
            spread = max(near[0].score - near[-1].score, _LEAST_SPREAD)
            if candidate := self._admit(record):
                candidate.add("vector", _VECTOR * (1 - (near[0].score - cosine) / spread))
                candidate.relevance = min(max(cosine, 0.0), 1.0)

    def _admit_dated(self, spans: list[Span], rest: str, scan: list[Chain]) -> None:
        """A date alone finds a memory only if the query asks for nothing else."""
        others = query_terms(rest.translate(_ASKING_CHARACTERS), or_stop_words=False)
        is_all = _ASKING.issuperset(others)
        pool: Iterable[Record] = self._matches.scores
        if is_all:
            pool = (record for chain in scan for record in chain.records[::-1])
        dated = (
            record
            for record in pool
            if (content := record.content)
            and any(span.start <= content.observed_at < span.end for span in spans)
        )
        for candidate in islice(filter(None, map(self._admit, dated)), self._depth):
            candidate.relevance = max(candidate.relevance, float(is_all))

    def _add_keywords(self, gains: Mapping[Record, Mapping[str, float]], scale: float) -> None:
        wanted = identifiers_in(self._phrasing)
        for record, held in gains.items():
            candidate, score = self._found[record], scale * sum(held.values())
            candidate.add("keywords", score)
            candidate.relevance = max(candidate.relevance, self._matches.share(held))
            if candidate.belief.content.kind != Kind.EVENT:
                candidate.add("standalone", _STANDALONE * score)
            if len(held) == len(self._matches.terms) > 1:
                candidate.add("all_words", _ALL_WORDS)
                if holds_phrase(candidate.belief.content.text, self._phrasing):
                    candidate.add("phrase", _PHRASE)
            if wanted:
                candidate.add("identifier", _IDENTIFIER * len(wanted & held.keys()) / len(wanted))

    def _add_neighbours(self, scale: float, *, by_meaning: bool) -> None:
        """The answer to "Where did you go?" need not repeat a word of it. Where a memory holds the
        whole query, turns that are only near in meaning must not lift each other above it."""
        sieve, brings_in = self._sieve, not is_lookup(self._phrasing)
        lenders = [
            (each, each.parts.get("keywords", 0.0) + each.parts.get("vector", 0.0), each.relevance)
            for each in self._found.values()
            if each.belief.content.kind == Kind.EVENT and (by_meaning or "keywords" in each.parts)
        ]
        for lender, score, relevance in lenders:
            record, content = lender.belief.record, lender.belief.content
            brevity = min(_LONGEST_TURN_BYTES / len(content.text.encode()), 1.0)
            for step, usual in _NEIGHBOURS.items():
                shares = _TO_AN_ANSWER if step > 0 and is_question(content) else usual
                nearby = vicinity(self._matches.chain_of(record), record, step)
                sieve.reader.view.open(nearby)
                turns = filter(None, map(sieve.served, turns_among(nearby, content)))
                for share, turn in zip(shares, turns, strict=False):
                    own = self._matches.scores.get(turn.record, 0.0)
                    is_new = turn.record not in self._found
                    # Untrusted text costs a session its trust, so it must itself match.
                    if is_new and not own and (not brings_in or sieve.is_untrusted(turn)):
                        continue
                    if candidate := self._admit(turn.record):
                        candidate.add("keywords", scale * own if is_new else 0.0)
                        candidate.add("neighbours", share * brevity * score)
                        candidate.relevance = max(candidate.relevance, share * relevance)

    def _add_sittings(self, gains: Mapping[Record, Mapping[str, float]], scale: float) -> None:
        """A sitting counts for each word of the query by its best turn."""
        sittings = {
            record: sitting_of(record)
            for record, each in self._found.items()
            if each.belief.content.kind == Kind.EVENT
        }
        best: dict[Hashable, dict[str, float]] = {sitting: {} for sitting in sittings.values()}
        for record in sittings.keys() & gains.keys():
            terms = best[sittings[record]]
            for term, gain in gains[record].items():
                terms[term] = max(terms.get(term, 0.0), gain)
        totals = {sitting: sum(sorted(terms.values())) for sitting, terms in best.items()}
        for record, sitting in sittings.items():
            self._found[record].add("sitting", _SITTING * scale * totals[sitting])

    def _add_circumstances(self, spans: list[Span]) -> None:
        asked = set(self._matches.terms)
        named: dict[str | None, bool] = {None: False}
        for candidate in self._found.values():
            content = candidate.belief.content
            if spans:
                candidate.add("date", _DATE * max(s.closeness(content.observed_at) for s in spans))
            if "sitting" in candidate.parts and is_self_report(content):
                candidate.add("self_report", _SELF_REPORT * candidate.score)
            speaker = speaker_of(content)
            if speaker not in named:
                named[speaker] = not asked.isdisjoint(query_terms(speaker or ""))
            if named[speaker]:
                candidate.add("speaker", _SPEAKER * candidate.score)
