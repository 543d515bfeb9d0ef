"""The reads and writes that a remote session and its transactions have in common."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, cast

from memory_ledger import (
    Context,
    Explanation,
    Hit,
    InvalidInputError,
    Kind,
    Memory,
    Page,
    Scope,
    Sensitivity,
    State,
    Trust,
    check_arguments,
)

from .conversation import Conversation, given
from .replies import Reply

_PAGE = 256


class RemoteVerbs:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation

    def _post(self, path: str, body: Mapping[str, Any], *, changes: bool = False) -> Reply:
        return self._conversation.post(path, body, changes=changes)

    def _change(self, path: str, body: Mapping[str, Any]) -> Memory:
        return self._post(path, body, changes=True).read(Memory)

    def record(
        self,
        text: str,
        *,
        source: str,
        speaker: str | None = None,
        observed_at: datetime | None = None,
        subjects: Iterable[str] = (),
        metadata: Mapping[str, Any] | None = None,
        expires_at: datetime | None = None,
        applies_to: Scope | str = Scope.USER,
        readers: Iterable[str] | None = None,
        sensitivity: Sensitivity | str = Sensitivity.INTERNAL,
        signature: str | None = None,
    ) -> Memory:
        """Records what happened, as evidence. An event is never merged or replaced."""
        write = check_arguments(
            text=text,
            source=source,
            subjects=subjects,
            applies_to=applies_to,
            sensitivity=sensitivity,
        ) | given(
            speaker=speaker,
            observed_at=observed_at,
            metadata=metadata,
            expires_at=expires_at,
            readers=readers,
            signature=signature,
        )
        return self._change("events", self._conversation.signed(Kind.EVENT, write))

    def remember(
        self,
        text: str,
        *,
        key: str | None = None,
        source: str = "agent",
        speaker: str | None = None,
        derived_from: Iterable[str] = (),
        observed_at: datetime | None = None,
        valid_from: datetime | None = None,
        valid_until: datetime | None = None,
        expires_at: datetime | None = None,
        applies_to: Scope | str = Scope.USER,
        subjects: Iterable[str] = (),
        readers: Iterable[str] | None = None,
        sensitivity: Sensitivity | str = Sensitivity.INTERNAL,
        confidence: float = 1.0,
        pinned: bool = False,
        metadata: Mapping[str, Any] | None = None,
        kind: Kind | str = Kind.FACT,
        declassify: bool = False,
        signature: str | None = None,
    ) -> Memory:
        """Offers a fact or a summary. Look at the result's `state`: it may wait for review."""
        if kind not in (Kind.FACT, Kind.SUMMARY):
            raise InvalidInputError('kind must be "fact" or "summary"; see record and add_rule')
        write = check_arguments(
            text=text,
            source=source,
            derived_from=derived_from,
            applies_to=applies_to,
            subjects=subjects,
            sensitivity=sensitivity,
            confidence=confidence,
            pinned=pinned,
            kind=kind,
            declassify=declassify,
        ) | given(
            key=key,
            speaker=speaker,
            observed_at=observed_at,
            valid_from=valid_from,
            valid_until=valid_until,
            expires_at=expires_at,
            readers=readers,
            metadata=metadata,
            signature=signature,
        )
        return self._change("memories", self._conversation.signed(kind, write))

    def add_rule(
        self,
        *,
        when: str,
        then: str,
        equals: str | None = None,
        becomes: str | None = None,
        source: str = "agent",
        derived_from: Iterable[str] = (),
        applies_to: Scope | str = Scope.USER,
        expires_at: datetime | None = None,
    ) -> Memory:
        """When the key `when` changes, or comes to hold the value `equals`, the key `then` gets
        the text `becomes`; without one, it goes stale."""
        rule = check_arguments(
            when=when, then=then, source=source, derived_from=derived_from, applies_to=applies_to
        ) | given(equals=equals, becomes=becomes, expires_at=expires_at)
        return self._change("rules", rule)

    def explain(self, id: str) -> Explanation:
        """A memory's chain of custody, and why it has its trust and state."""
        return self._post("memories/explain", check_arguments(id=id)).read(Explanation)

    def get(self, id: str, *, any_state: bool = False) -> Memory:
        """The active memory; with `any_state`, any that is neither erased nor expired."""
        return self._post("memories/get", check_arguments(id=id, any_state=any_state)).read(Memory)

    def lookup(
        self, key: str, *, valid_at: datetime | None = None, known_at: datetime | int | None = None
    ) -> Memory | None:
        """The version that was true at `valid_at`, as far as the ledger knew at `known_at`."""
        body = check_arguments(key=key) | given(valid_at=valid_at, known_at=known_at)
        return self._post("memories/lookup", body).read(cast(type[Memory | None], Memory | None))

    def history(self, key: str) -> list[Memory]:
        """Every version under a key, oldest first."""
        return self._post("memories/history", check_arguments(key=key)).read(list[Memory])

    def page(
        self,
        *,
        where: Mapping[str, Any] | None = None,
        state: State | str | None = State.ACTIVE,
        kind: Kind | str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Page:
        """Some of `memories`. Pass the result's `cursor` for the next, until it is None."""
        body = check_arguments(limit=limit) | given(
            where=where, state=state, kind=kind, cursor=cursor
        )
        return self._post("memories/list", {"state": None} | body).read(Page)

    def memories(
        self,
        *,
        where: Mapping[str, Any] | None = None,
        state: State | str | None = State.ACTIVE,
        kind: Kind | str | None = None,
    ) -> Iterator[Memory]:
        """The memories in one state, or in any for None, oldest first, as of this call."""
        where = given(where=where).get("where")

        def pages(page: Page) -> Iterator[Memory]:
            yield from page.memories
            while page.cursor is not None:
                page = self.page(
                    where=where, state=state, kind=kind, limit=_PAGE, cursor=page.cursor
                )
                yield from page.memories

        return pages(self.page(where=where, state=state, kind=kind, limit=_PAGE))

    def search(
        self,
        query: str | Sequence[str],
        *,
        limit: int = 10,
        where: Mapping[str, Any] | None = None,
        kind: Kind | str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        min_trust: Trust | str | None = None,
        same_agent: bool = False,
        same_session: bool = False,
        min_relevance: float | None = None,
        half_life_days: float | None = None,
        diversity: float = 0.0,
        rerank: bool = True,
    ) -> list[Hit]:
        """The current memories that best match the query, events and facts alike.

        `query` may be several phrasings, the user's own words first. `since` and `until` bound
        `observed_at`. `diversity` runs from 0 to 1.
        """
        body = check_arguments(
            limit=limit,
            same_agent=same_agent,
            same_session=same_session,
            diversity=diversity,
            rerank=rerank,
        )
        body |= given(
            where=where,
            kind=kind,
            since=since,
            until=until,
            min_trust=min_trust,
            min_relevance=min_relevance,
            half_life_days=half_life_days,
        )
        return self._post("memories/search", body | {"query": _phrasings(query)}).read(list[Hit])

    def context(
        self,
        query: str | Sequence[str],
        *,
        budget: int = 2000,
        untrusted: bool = False,
        count: Callable[[str], int] | None = None,
    ) -> Context:
        """Text for a prompt, within `budget` tokens as `count` counts them: the standing facts,
        what has changed, and the memories that bear on the query, or all of them if they fit.

        With `untrusted`, external content is given too, fenced, and the session has then seen it.
        """
        body = check_arguments(budget=budget, untrusted=untrusted) | {"query": _phrasings(query)}
        count = None if count is None else check_arguments(count=count)["count"]
        while True:
            found = self._post("memories/context", body).read(Context)
            if count is None or not found.text:
                return found
            tokens = count(found.text)
            if tokens <= budget:
                return replace(found, tokens=tokens)
            # The server cannot run this counter, so it is asked for less by its own.
            body["budget"] = max(found.tokens * budget // tokens, 1)


def _phrasings(query: object) -> list[str]:
    is_list = isinstance(query, Sequence) and not isinstance(query, str | bytes)
    each_one = cast(Sequence[object], query) if is_list else [query]
    return [check_arguments(query=each)["query"] for each in each_one]
