"""Taking in conversations, and tidying what was learnt from them."""

from datetime import datetime
from typing import Any

from memory_ledger import Consolidation, Ingestion, Sensitivity

from ..operation import Call, InSession, Routes, arguments

routes = Routes("Ingestion")


class IngestRequest(InSession):
    messages: list[dict[str, Any]]
    extract: bool = True
    speaker: str | None = None
    observed_at: datetime | None = None
    subjects: tuple[str, ...] = ()
    metadata: dict[str, Any] | None = None
    expires_at: datetime | None = None
    readers: tuple[str, ...] | None = None
    sensitivity: Sensitivity = Sensitivity.INTERNAL


class ExtractRequest(InSession):
    limit: int | None = None


class ConsolidateRequest(InSession):
    dry_run: bool = False
    unused_days: int = 180
    demote_protected: bool = False


@routes.write("POST /v1/ingest", messages=[{"role": "user", "content": "I'm allergic to peanuts."}])
def ingest(call: Call, body: IngestRequest) -> Ingestion:
    """Record chat messages, in OpenAI's or Anthropic's shapes, and extract memories from them."""
    return call.session(body).ingest(**arguments(body))


@routes.write("POST /v1/extract")
def extract(call: Call, body: ExtractRequest) -> Ingestion:
    """Extract from the user's events that still wait for it. A repeat doubles nothing."""
    return call.session(body).extract(**arguments(body))


@routes.write("POST /v1/consolidate", dry_run=True)
def consolidate(call: Call, body: ConsolidateRequest) -> Consolidation:
    """Promote the candidates that evidence has confirmed, and unpin unused standing facts."""
    return call.session(body).consolidate(**arguments(body))
