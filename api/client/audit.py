"""The audit queries, asked of a server."""

from datetime import datetime
from typing import Any, cast

import msgspec

from memory_ledger import (
    AuditDetail,
    AuditEvent,
    AuditMemory,
    AuditPage,
    AuditRead,
    DecisionCount,
    Impact,
    InvalidInputError,
    Justification,
    Kind,
    Lineage,
    Principal,
    State,
    Trust,
    Verdict,
    Verification,
)

from .calls import Calls


def _body(**arguments: object) -> dict[str, Any]:
    """Refuses what JSON would lose or change. The server checks the rest."""
    for name, value in arguments.items():
        if isinstance(value, datetime) and value.utcoffset() is None:
            raise InvalidInputError(f"{name} has no time zone. Give it one, such as UTC.")
        if not isinstance(value, str | int | datetime | None):
            raise InvalidInputError(f"{name} cannot be of the type {type(value).__name__}.")
        if isinstance(value, str) and any("\ud800" <= each <= "\udfff" for each in value):
            raise InvalidInputError(f"{name} holds a lone surrogate. Give valid Unicode.")
    return {name: msgspec.to_builtins(value) for name, value in arguments.items()}


class RemoteAudit:
    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    def events(
        self,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        by: str | None = None,
        subject: str | None = None,
        memory: str | None = None,
        what: str | None = None,
        source: str | None = None,
        action: str | None = None,
        verdict: Verdict | str | None = None,
        newest_first: bool = False,
        limit: int = 100,
        cursor: str | None = None,
        principal: Principal | None = None,
    ) -> AuditPage[AuditEvent]:
        """What happened, in order of time. An event must match every filter that is given."""
        body = _body(
            since=since,
            until=until,
            by=by,
            subject=subject,
            memory=memory,
            what=what,
            source=source,
            action=action,
            verdict=verdict,
            newest_first=newest_first,
            limit=limit,
            cursor=cursor,
        )
        reply = self._calls.ask("audit/events", body, principal, slow=True)
        return reply.read(AuditPage[AuditEvent])

    def reads(
        self,
        memory: str,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        by: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
        principal: Principal | None = None,
    ) -> AuditPage[AuditRead]:
        """Who read this memory or decision, oldest first."""
        body = _body(memory=memory, since=since, until=until, by=by, limit=limit, cursor=cursor)
        reply = self._calls.ask("audit/reads", body, principal, slow=True)
        return reply.read(AuditPage[AuditRead])

    def from_source(
        self,
        source: str,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        by: str | None = None,
        subject: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
        principal: Principal | None = None,
    ) -> AuditPage[AuditMemory]:
        """The memories that were written with this source, oldest first, as they now stand."""
        body = _body(
            source=source,
            since=since,
            until=until,
            by=by,
            subject=subject,
            limit=limit,
            cursor=cursor,
        )
        reply = self._calls.ask("audit/sources", body, principal, slow=True)
        return reply.read(AuditPage[AuditMemory])

    def beliefs(
        self,
        user: str,
        *,
        at: datetime | int | None = None,
        agent: str | None = None,
        session: str | None = None,
        task: str | None = None,
        group: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
        principal: Principal | None = None,
    ) -> AuditPage[AuditMemory]:
        """The memories that were current for such a session `at` a time or a log size."""
        body = _body(
            user=user,
            at=at,
            agent=agent,
            session=session,
            task=task,
            group=group,
            limit=limit,
            cursor=cursor,
        )
        reply = self._calls.ask("audit/beliefs", body, principal, slow=True)
        return reply.read(AuditPage[AuditMemory])

    def why(self, decision_id: str, *, principal: Principal | None = None) -> Justification:
        """Each argument traced to its evidence, or to the reason it failed, and what followed."""
        body = _body(decision_id=decision_id)
        reply = self._calls.ask("audit/why", body, principal, slow=True)
        return reply.read(Justification)

    def impact(
        self,
        memory: str,
        *,
        limit: int = 100,
        cursor: str | None = None,
        principal: Principal | None = None,
    ) -> Impact:
        """All that this memory has touched, whether or not it has been revoked as poison."""
        body = _body(memory=memory, limit=limit, cursor=cursor)
        reply = self._calls.ask("audit/impact", body, principal, slow=True)
        return reply.read(Impact)

    def preview_revoke(
        self,
        *,
        source: str | None = None,
        by: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        poisoned: bool = False,
        limit: int = 100,
        cursor: str | None = None,
        principal: Principal | None = None,
    ) -> Impact:
        """What `revoke` would reach."""
        body = _body(
            source=source,
            by=by,
            since=since,
            until=until,
            poisoned=poisoned,
            limit=limit,
            cursor=cursor,
        )
        reply = self._calls.ask("audit/revocations/preview", body, principal, slow=True)
        return reply.read(Impact)

    def revoke(
        self,
        *,
        reason: str,
        source: str | None = None,
        by: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        poisoned: bool = False,
        expect: str | None = None,
        limit: int = 100,
        principal: Principal | None = None,
    ) -> Impact:
        """Revokes all that a source or a principal wrote in a period, and all that came from it.

        `expect` takes a preview's digest. `limit` only shortens the lists in the answer.
        """
        body = _body(
            reason=reason,
            source=source,
            by=by,
            since=since,
            until=until,
            poisoned=poisoned,
            expect=expect,
            limit=limit,
        )
        reply = self._calls.change("audit/revocations", body, principal, slow=True)
        return reply.read(Impact)

    def memories(
        self,
        *,
        words: str | None = None,
        subject: str | None = None,
        state: State | str | None = None,
        trust: Trust | str | None = None,
        source: str | None = None,
        kind: Kind | str | None = None,
        at: datetime | int | None = None,
        limit: int = 100,
        cursor: str | None = None,
        principal: Principal | None = None,
    ) -> AuditPage[AuditMemory]:
        """The tenant's memories, newest first, as they stand or stood `at` a time or a log size.

        A page may be short, or empty, and still have a cursor.
        """
        body = _body(
            words=words,
            subject=subject,
            state=state,
            trust=trust,
            source=source,
            kind=kind,
            at=at,
            limit=limit,
            cursor=cursor,
        )
        reply = self._calls.ask("audit/memories", body, principal, slow=True)
        return reply.read(AuditPage[AuditMemory])

    def memory(self, id: str, *, principal: Principal | None = None) -> AuditDetail:
        """One memory, in any state, with its evidence, rivals and versions."""
        body = _body(id=id)
        reply = self._calls.ask("audit/memories/get", body, principal, slow=True)
        return reply.read(AuditDetail)

    def lineage(
        self, memory: str, *, limit: int = 300, principal: Principal | None = None
    ) -> Lineage:
        """What it came from and what came from it: the nearest, to `limit` nodes in all."""
        body = _body(memory=memory, limit=limit)
        reply = self._calls.ask("audit/lineage", body, principal, slow=True)
        return reply.read(Lineage)

    def candidates(
        self, *, limit: int = 100, cursor: str | None = None, principal: Principal | None = None
    ) -> AuditPage[AuditDetail]:
        """The tenant's review queue, newest first. A short page may still have a cursor."""
        body = _body(limit=limit, cursor=cursor)
        reply = self._calls.ask("audit/candidates", body, principal, slow=True)
        return reply.read(AuditPage[AuditDetail])

    def approve(self, id: str, *, principal: Principal | None = None) -> AuditMemory:
        """Makes a candidate active, in any scope. Its trust stays: this is not the user's word."""
        body = _body(id=id)
        reply = self._calls.change("audit/candidates/approve", body, principal, slow=True)
        return reply.read(AuditMemory)

    def reject(self, id: str, *, principal: Principal | None = None) -> AuditMemory:
        """Revokes a candidate, in any scope, and all that came from it."""
        body = _body(id=id)
        reply = self._calls.change("audit/candidates/reject", body, principal, slow=True)
        return reply.read(AuditMemory)

    def decisions_by_day(
        self,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        principal: Principal | None = None,
    ) -> list[DecisionCount]:
        """A count for each day in UTC, oldest first: by default for the last 30."""
        body = _body(since=since, until=until)
        reply = self._calls.ask("audit/decisions-by-day", body, principal, slow=True)
        return reply.read(list[DecisionCount])

    def last_verification(self, *, principal: Principal | None = None) -> Verification | None:
        """When `verify` last ran, on any worker, and what it found. None if it never has."""
        body = _body()
        reply = self._calls.ask("audit/last-verification", body, principal, slow=True)
        return reply.read(cast(type[Verification | None], Verification | None))
