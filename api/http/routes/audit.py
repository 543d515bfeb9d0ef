"""The audit queries. They are POSTs, since a filter may name a person and URLs get logged."""

from datetime import datetime

from memory_ledger import (
    AuditDetail,
    AuditEvent,
    AuditMemory,
    AuditPage,
    AuditRead,
    DecisionCount,
    Impact,
    Justification,
    Kind,
    Lineage,
    State,
    Trust,
    Verdict,
    Verification,
)

from ..bodies import Model
from ..operation import Call, Routes, arguments
from .memories import EXAMPLE_ID

routes = Routes("Audit queries")


class Paged(Model, kw_only=True):
    limit: int = 100
    cursor: str | None = None


class Filtered(Paged, kw_only=True):
    since: datetime | None = None
    until: datetime | None = None
    by: str | None = None


class AuditEventsRequest(Filtered, kw_only=True):
    """`by` is a principal's name or id. The period includes `since` and excludes `until`."""

    subject: str | None = None
    memory: str | None = None
    what: str | None = None
    source: str | None = None
    action: str | None = None
    verdict: Verdict | None = None
    newest_first: bool = False


class AuditReadsRequest(Filtered, kw_only=True):
    memory: str


class AuditSourceRequest(Filtered, kw_only=True):
    source: str
    subject: str | None = None


class AuditBeliefsRequest(Paged, kw_only=True):
    """`at` is a time or a log size."""

    user: str
    at: datetime | int | None = None
    agent: str | None = None
    session: str | None = None
    task: str | None = None
    group: str | None = None


class AuditWhyRequest(Model):
    decision_id: str


class AuditImpactRequest(Paged, kw_only=True):
    memory: str


class BulkPreviewRequest(Filtered, kw_only=True):
    """Give `source`, `by` or both."""

    source: str | None = None
    poisoned: bool = False


class BulkRevokeRequest(Model, kw_only=True):
    """`expect` is a preview's digest. `limit` only shortens the lists in the answer."""

    reason: str
    source: str | None = None
    by: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    poisoned: bool = False
    expect: str | None = None
    limit: int = 100


class AuditMemoriesRequest(Paged, kw_only=True):
    """`at` is a time or a log size. A short page may still have a cursor."""

    words: str | None = None
    subject: str | None = None
    state: State | None = None
    trust: Trust | None = None
    source: str | None = None
    kind: Kind | None = None
    at: datetime | int | None = None


class AuditCandidatesRequest(Paged, kw_only=True):
    """A short page may still have a cursor."""


class AuditMemoryRequest(Model):
    id: str


class AuditLineageRequest(Model, kw_only=True):
    memory: str
    limit: int = 300


class AuditPeriodRequest(Model, kw_only=True):
    """The last 30 days by default, and 366 at most."""

    since: datetime | None = None
    until: datetime | None = None


class LastVerificationRequest(Model):
    """It has no fields."""


@routes.read("POST /v1/audit/events", verdict="deny")
def audit_events(call: Call, body: AuditEventsRequest) -> AuditPage[AuditEvent]:
    """List what happened, in order of time."""
    return call.ledger.audit.events(**arguments(body), principal=call.principal)


@routes.read("POST /v1/audit/reads", memory=EXAMPLE_ID)
def audit_reads(call: Call, body: AuditReadsRequest) -> AuditPage[AuditRead]:
    """List who read a memory or a decision."""
    return call.ledger.audit.reads(**arguments(body), principal=call.principal)


@routes.read("POST /v1/audit/sources", source="external:web")
def audit_source(call: Call, body: AuditSourceRequest) -> AuditPage[AuditMemory]:
    """List what came from a source."""
    return call.ledger.audit.from_source(**arguments(body), principal=call.principal)


@routes.read("POST /v1/audit/beliefs", user="alice", agent="assistant")
def audit_beliefs(call: Call, body: AuditBeliefsRequest) -> AuditPage[AuditMemory]:
    """List what an agent believed at a time."""
    return call.ledger.audit.beliefs(
        **arguments(body), session=body.session, principal=call.principal
    )


@routes.read("POST /v1/audit/why", decision_id=EXAMPLE_ID)
def audit_why(call: Call, body: AuditWhyRequest) -> Justification:
    """Trace a decision's arguments to their evidence."""
    return call.ledger.audit.why(body.decision_id, principal=call.principal)


@routes.read("POST /v1/audit/impact", memory=EXAMPLE_ID)
def audit_impact(call: Call, body: AuditImpactRequest) -> Impact:
    """Show all that a memory has touched."""
    return call.ledger.audit.impact(**arguments(body), principal=call.principal)


@routes.read("POST /v1/audit/revocations/preview", source="external:web", poisoned=True)
def preview_bulk_revoke(call: Call, body: BulkPreviewRequest) -> Impact:
    """Show what a bulk revocation would reach."""
    return call.ledger.audit.preview_revoke(**arguments(body), principal=call.principal)


@routes.write("POST /v1/audit/revocations", source="external:web", reason="The site was hacked")
def bulk_revoke(call: Call, body: BulkRevokeRequest) -> Impact:
    """Revoke all that a source or a principal wrote in a period."""
    return call.ledger.audit.revoke(**arguments(body), principal=call.principal)


@routes.read("POST /v1/audit/memories", trust="external")
def audit_memories(call: Call, body: AuditMemoriesRequest) -> AuditPage[AuditMemory]:
    """List the tenant's memories, newest first."""
    return call.ledger.audit.memories(**arguments(body), principal=call.principal)


@routes.read("POST /v1/audit/memories/get", id=EXAMPLE_ID)
def audit_memory(call: Call, body: AuditMemoryRequest) -> AuditDetail:
    """Show a memory with its evidence, rivals and versions."""
    return call.ledger.audit.memory(**arguments(body), principal=call.principal)


@routes.read("POST /v1/audit/lineage", memory=EXAMPLE_ID)
def audit_lineage(call: Call, body: AuditLineageRequest) -> Lineage:
    """Show what a memory came from and what came from it."""
    return call.ledger.audit.lineage(**arguments(body), principal=call.principal)


@routes.read("POST /v1/audit/candidates", limit=20)
def audit_candidates(call: Call, body: AuditCandidatesRequest) -> AuditPage[AuditDetail]:
    """List the tenant's review queue."""
    return call.ledger.audit.candidates(**arguments(body), principal=call.principal)


@routes.write("POST /v1/audit/candidates/approve", id=EXAMPLE_ID)
def audit_approve(call: Call, body: AuditMemoryRequest) -> AuditMemory:
    """Approve a candidate in any scope, as a reviewer."""
    return call.ledger.audit.approve(**arguments(body), principal=call.principal)


@routes.write("POST /v1/audit/candidates/reject", id=EXAMPLE_ID)
def audit_reject(call: Call, body: AuditMemoryRequest) -> AuditMemory:
    """Reject a candidate in any scope."""
    return call.ledger.audit.reject(**arguments(body), principal=call.principal)


@routes.read("POST /v1/audit/decisions-by-day")
def audit_decisions_by_day(call: Call, body: AuditPeriodRequest) -> list[DecisionCount]:
    """Count decisions by day and verdict."""
    return call.ledger.audit.decisions_by_day(**arguments(body), principal=call.principal)


@routes.read("POST /v1/audit/last-verification")
def audit_last_verification(call: Call, body: LastVerificationRequest) -> Verification | None:
    """Show when the ledger was last verified, and the result."""
    return call.ledger.audit.last_verification(principal=call.principal)
