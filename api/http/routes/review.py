"""Reviewing, retracting and renewing memories."""

from memory_ledger import Memory, Stale

from ..operation import Call, InSession, Routes, arguments
from .memories import EXAMPLE_ID

routes = Routes("Review")


class MemoryRequest(InSession):
    id: str


class RevokeRequest(MemoryRequest):
    reason: str
    poisoned: bool = False


class CorrectRequest(MemoryRequest):
    text: str


class RenewRequest(MemoryRequest):
    text: str | None = None
    source: str = "agent"
    derived_from: tuple[str, ...] | None = None


@routes.read("POST /v1/memories/stale")
def list_stale(call: Call, body: InSession) -> list[Stale]:
    """List the memories whose premises changed."""
    return call.session(body).stale()


@routes.write("POST /v1/memories/approve", id=EXAMPLE_ID)
def approve(call: Call, body: MemoryRequest) -> Memory:
    """Make a candidate active."""
    return call.session(body).approve(body.id)


@routes.write("POST /v1/memories/reject", id=EXAMPLE_ID)
def reject(call: Call, body: MemoryRequest) -> Memory:
    """Revoke a candidate, and all that came from it."""
    return call.session(body).reject(body.id)


@routes.write("POST /v1/memories/revoke", id=EXAMPLE_ID, reason="That was the old address")
def revoke(call: Call, body: RevokeRequest) -> Memory:
    """Retract a memory as wrong, with all that came from it."""
    return call.session(body).revoke(**arguments(body))


@routes.write("POST /v1/memories/correct", id=EXAMPLE_ID, text="Lives in Porto")
def correct(call: Call, body: CorrectRequest) -> Memory:
    """Replace a fact with the user's own wording."""
    return call.session(body).correct(body.id, body.text)


@routes.write("POST /v1/memories/pause", id=EXAMPLE_ID)
def pause(call: Call, body: MemoryRequest) -> Memory:
    """Keep a memory, and all that came from it, out of use."""
    return call.session(body).pause(body.id)


@routes.write("POST /v1/memories/resume", id=EXAMPLE_ID)
def resume(call: Call, body: MemoryRequest) -> Memory:
    """Put a paused memory back in use."""
    return call.session(body).resume(body.id)


@routes.write("POST /v1/memories/renew", id=EXAMPLE_ID)
def renew(call: Call, body: RenewRequest) -> Memory:
    """Replace a stale memory."""
    return call.session(body).renew(**arguments(body))
