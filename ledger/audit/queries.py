"""The auditor's questions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

from .. import inputs
from ..access.rights import Right, principal_with
from ..actions.compensation import run_handlers_quietly
from ..beliefs.record import MEMORY_KINDS
from ..beliefs.states import Belief
from ..errors import DeniedError, NotFoundError
from ..model import Verdict
from ..principal import Caller, Principal, has_role, parse_source
from ..recall.paging import parse_cursor, read_page
from ..state.scopes import scopes_of
from ..tenant import Tenant
from . import revocation
from .events import find_page, to_events, to_reads
from .happenings import READ, WRITTEN
from .hindsight import Hindsight
from .impact import describe, parse_offset, reach_of
from .index import catch_up
from .justification import justify
from .reads import flush_reads
from .results import AuditEvent, AuditMemory, AuditPage, AuditRead, Impact, Justification
from .search import Filters, parse_limit, parse_period, parse_place
from .sight import Sight, require_content_grant


class Audit:
    """Made by `Ledger.audit`. A period includes `since` and excludes `until`. `by` is the name or
    id of the principal that acted; `principal` is the one that asks."""

    def __init__(self, tenant: Tenant) -> None:
        self._tenant = tenant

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
        filters = replace(
            _filters(since, until, by),
            subject=inputs.optional_identifier(subject, "subject"),
            memory=inputs.optional_identifier(memory, "memory"),
            what=inputs.optional_identifier(what, "what"),
            source=None if source is None else parse_source(source),
            action=inputs.optional_identifier(action, "action"),
            verdict=None if verdict is None else inputs.choice(verdict, Verdict, "verdict").value,
        )
        backwards = inputs.flag(newest_first, "newest_first")
        count, after = parse_limit(limit), parse_place(cursor)
        with self._sight(principal, indexed=True) as sight:
            page, following = find_page(sight, filters, count, after, newest_first=backwards)
            return AuditPage(to_events(sight, page), following)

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
        id = inputs.identifier(memory, "memory")
        filters = replace(_filters(since, until, by), memory=id, what=READ)
        count, after = parse_limit(limit), parse_place(cursor)
        with self._sight(principal, indexed=True) as sight:
            page, following = find_page(sight, filters, count, after, newest_first=False)
            return AuditPage(to_reads(sight, page), following)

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
        filters = replace(
            _filters(since, until, by),
            source=parse_source(source),
            subject=inputs.optional_identifier(subject, "subject"),
            what=WRITTEN,
        )
        count, after = parse_limit(limit), parse_place(cursor)
        with self._sight(principal, indexed=True) as sight:
            page, following = find_page(sight, filters, count, after, newest_first=False)
            return AuditPage(sight.memories([belief for _, belief in page if belief]), following)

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
        count, (size, after) = parse_limit(limit), parse_cursor(cursor)
        with self._sight(principal) as sight:
            require_content_grant(sight.principal, "user")
            caller = Caller(
                sight.principal,
                inputs.identifier(user, "user"),
                inputs.optional_identifier(session, "session") or "",
                inputs.optional_identifier(agent, "agent"),
                inputs.optional_identifier(task, "task"),
                inputs.optional_identifier(group, "group"),
            )
            keyring = sight.view.keyring
            scopes = scopes_of(caller, keyring.find_pseudonym(caller.user), keyring)
            reader = Hindsight.at(sight, scopes, at, size)
            page, following = read_page(reader, after, count, reader.was_current)
            return AuditPage(replace(sight, view=reader.view).memories(page), following)

    def why(self, decision_id: str, *, principal: Principal | None = None) -> Justification:
        """Each argument traced to its evidence, or to the reason it failed, and what followed."""
        id = inputs.identifier(decision_id, "decision_id")
        with self._sight(principal) as sight:
            return justify(sight, id)

    def impact(
        self,
        memory: str,
        *,
        limit: int = 100,
        cursor: str | None = None,
        principal: Principal | None = None,
    ) -> Impact:
        """All that this memory has touched, whether or not it has been revoked as poison."""
        id = inputs.identifier(memory, "memory")
        count, offset = parse_limit(limit), parse_offset(cursor)
        with self._sight(principal) as sight:
            roots = _memories(sight, [id])
            if not roots:
                raise NotFoundError("There is no such memory: it is erased, or someone else's.")
            return describe(sight, reach_of(sight.view, roots, poisoned=True), count, offset)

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
        filters = revocation.parse_origin(source, by, since, until)
        poisoned = inputs.flag(poisoned, "poisoned")
        count, offset = parse_limit(limit), parse_offset(cursor)
        with self._sight(principal, indexed=True) as sight:
            roots = revocation.select(sight, filters, poisoned=poisoned)
            return describe(sight, reach_of(sight.view, roots, poisoned=poisoned), count, offset)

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
        caller = principal_with(Right.INVESTIGATE, principal)
        if not has_role(caller, "reviewer"):
            raise DeniedError(
                "To revoke in bulk, a principal needs the role reviewer.", code="role_required"
            )
        filters = revocation.parse_origin(source, by, since, until)
        why = inputs.text(reason, "reason", inputs.MAX_QUERY_BYTES)
        digest, count = inputs.optional_identifier(expect, "expect"), parse_limit(limit)
        poisoned = inputs.flag(poisoned, "poisoned")
        catch_up(self._tenant)
        ids = revocation.revoke(self._tenant, caller, filters, why, digest, poisoned=poisoned)
        run_handlers_quietly(self._tenant)
        with self._sight(caller) as sight:
            reach = reach_of(sight.view, _memories(sight, ids), poisoned=poisoned)
            return describe(sight, reach, count)

    @contextmanager
    def _sight(self, principal: Principal | None, *, indexed: bool = False) -> Iterator[Sight]:
        caller = principal_with(Right.INVESTIGATE, principal)
        flush_reads(self._tenant)
        if indexed:
            catch_up(self._tenant)
        with self._tenant.reading() as view:
            yield Sight(self._tenant, view, caller)


def _filters(since: object, until: object, by: object) -> Filters:
    start, end = parse_period(since, until)
    return Filters(since=start, until=end, by=inputs.optional_identifier(by, "by"))


def _memories(sight: Sight, ids: list[str]) -> list[Belief]:
    found = sight.view.beliefs(list(sight.view.locate(ids).values()))
    return [each for each in found if each.content.kind in MEMORY_KINDS and sight.reaches(each)]
