"""The audit queries for asyncio."""

from ..client.audit import RemoteAudit
from .threads import Twin, awaitable


class AsyncAudit(Twin):
    events = awaitable(RemoteAudit.events)
    reads = awaitable(RemoteAudit.reads)
    from_source = awaitable(RemoteAudit.from_source)
    beliefs = awaitable(RemoteAudit.beliefs)
    why = awaitable(RemoteAudit.why)
    impact = awaitable(RemoteAudit.impact)
    preview_revoke = awaitable(RemoteAudit.preview_revoke)
    revoke = awaitable(RemoteAudit.revoke)
    memories = awaitable(RemoteAudit.memories)
    memory = awaitable(RemoteAudit.memory)
    lineage = awaitable(RemoteAudit.lineage)
    candidates = awaitable(RemoteAudit.candidates)
    approve = awaitable(RemoteAudit.approve)
    reject = awaitable(RemoteAudit.reject)
    decisions_by_day = awaitable(RemoteAudit.decisions_by_day)
    last_verification = awaitable(RemoteAudit.last_verification)
