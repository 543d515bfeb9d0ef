"""Which memories one search may return. Only those take up a place in any ranking."""

from collections.abc import Collection, Iterable

from ..beliefs.record import Content, Record
from ..beliefs.states import Belief
from ..beliefs.trust import has_unlisted_origin
from ..model import Kind, Trust
from .query import Query
from .ranking import Scored, best_first
from .reader import Reader


def effective_trust(belief: Belief, trusted_tools: Collection[str]) -> Trust:
    has_fallen = belief.poisoned or has_unlisted_origin(belief, trusted_tools)
    return Trust.EXTERNAL if has_fallen else belief.trust


class Sieve:
    def __init__(self, reader: Reader, query: Query, trusted_tools: tuple[str, ...]) -> None:
        self.reader = reader
        self._query = query
        self._trusted_tools = trusted_tools
        self._served: dict[Record, Belief | None] = {}

    def served(self, record: Record) -> Belief | None:
        """The memory, if it is current and this caller may read it, whatever the filters."""
        if record not in self._served:
            reader, belief = self.reader, self.reader.view.belief(record)
            is_served = belief and reader.may_see(belief) and reader.is_current(belief)
            self._served[record] = belief if is_served else None
        return self._served[record]

    def passes(self, record: Record) -> Belief | None:
        content, query = record.content, self._query
        belief = self.served(record) if content and self._matches(content) else None
        if belief is None or (not query.untrusted and self.is_untrusted(belief)):
            return None
        if query.min_trust and self._trust(belief) < query.min_trust:
            return None
        if query.same_agent or query.same_session:
            caller, [author] = self.reader.scopes.caller, self.reader.view.authors([belief])
            if (
                author is None
                or (query.same_agent and author.agent != caller.agent)
                or (
                    query.same_session
                    and (author.user, author.session) != (caller.user, caller.session)
                )
            ):
                return None
        return belief

    def may_lend(self, match: Scored) -> bool:
        belief = self.served(match.record)
        return (
            belief is not None
            and belief.content.kind == Kind.EVENT
            and not self.is_untrusted(belief)
        )

    def is_untrusted(self, belief: Belief) -> bool:
        return self._trust(belief) is Trust.EXTERNAL

    def _trust(self, belief: Belief) -> Trust:
        return effective_trust(belief, self._trusted_tools)

    def _matches(self, content: Content) -> bool:
        query = self._query
        return (
            (query.kind is None or content.kind == query.kind)
            and (query.since is None or content.observed_at >= query.since)
            and (query.until is None or content.observed_at < query.until)
            and (query.where is None or query.where(content.metadata))
        )

    def take(self, pages: Iterable[list[Scored]], count: int) -> list[Scored]:
        """The best `count` that pass, from as few pages as hold that many."""
        kept: list[Scored] = []
        for page in pages:
            self.reader.view.open(record for _, record in page)
            kept += [scored for scored in page if self.passes(scored.record)]
            if len(kept) >= count:
                break
        return best_first(kept)[:count]
