"""Writing and reading memories, alone or in a transaction."""

from datetime import datetime
from typing import Any, Literal

import msgspec

from memory_ledger import Explanation, Isolation, Kind, Memory, Page, Scope, Sensitivity, State

from ..operation import Call, InSession, InTransaction, Routes, arguments

routes = Routes("Memories")
EXAMPLE_ID = "0123456789abcdef01234567"


class _Write(InTransaction, kw_only=True):
    text: str
    speaker: str | None = None
    observed_at: datetime | None = None
    expires_at: datetime | None = None
    applies_to: Scope = Scope.USER
    subjects: tuple[str, ...] = ()
    readers: tuple[str, ...] | None = None
    sensitivity: Sensitivity = Sensitivity.INTERNAL
    metadata: dict[str, Any] | None = None
    signature: str | None = None


class RecordRequest(_Write, kw_only=True):
    source: str


class RememberRequest(_Write, kw_only=True):
    key: str | None = None
    source: str = "agent"
    derived_from: tuple[str, ...] = ()
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    confidence: float = 1.0
    pinned: bool = False
    kind: Literal["fact", "summary"] = "fact"
    declassify: bool = False


class RuleRequest(InTransaction, kw_only=True):
    when: str
    then: str
    equals: str | None = None
    becomes: str | None = None
    source: str = "agent"
    derived_from: tuple[str, ...] = ()
    applies_to: Scope = Scope.USER
    expires_at: datetime | None = None


class ExplainRequest(InTransaction, kw_only=True):
    id: str


class GetRequest(ExplainRequest, kw_only=True):
    any_state: bool = False


class HistoryRequest(InTransaction, kw_only=True):
    key: str


class LookupRequest(HistoryRequest, kw_only=True):
    valid_at: datetime | None = None
    known_at: datetime | int | None = None


class ListRequest(InTransaction, kw_only=True):
    where: dict[str, Any] | None = None
    state: State | None = State.ACTIVE
    kind: Kind | None = None
    limit: int = 100
    cursor: str | None = None


class BeginRequest(InSession):
    isolation: Isolation = Isolation.SNAPSHOT


class EndRequest(InSession):
    transaction: str


class Begun(msgspec.Struct):
    id: str | None


@routes.write("POST /v1/events", text="I moved to Lisbon in May", source="user")
def record(call: Call, body: RecordRequest) -> Memory:
    """Record what happened, as evidence."""
    return call.verbs(body).record(**arguments(body))


@routes.write("POST /v1/memories", text="Lives in Lisbon", key="home.city")
def remember(call: Call, body: RememberRequest) -> Memory:
    """Offer a fact or a summary.

    Look at the result's `state`: it may have to wait for review.
    """
    return call.verbs(body).remember(**arguments(body))


@routes.write("POST /v1/rules", when="home.city", then="commute")
def add_rule(call: Call, body: RuleRequest) -> Memory:
    """Make one key depend on another."""
    return call.verbs(body).add_rule(**arguments(body))


@routes.write("POST /v1/context/reset")
def reset_context(call: Call, body: InSession) -> None:
    """Say that the model's context was cleared."""
    call.session(body).reset_context()


@routes.read("POST /v1/memories/get", id=EXAMPLE_ID)
def get_memory(call: Call, body: GetRequest) -> Memory:
    """Get an active memory, or with `any_state` one that is neither erased nor expired."""
    return call.verbs(body).get(**arguments(body))


@routes.read("POST /v1/memories/lookup", key="home.city")
def lookup(call: Call, body: LookupRequest) -> Memory | None:
    """Get the memory under a key, or null.

    `known_at` is a time or a log size.
    """
    return call.verbs(body).lookup(**arguments(body))


@routes.read("POST /v1/memories/history", key="home.city")
def history(call: Call, body: HistoryRequest) -> list[Memory]:
    """List every version under a key, oldest first."""
    return call.verbs(body).history(body.key)


@routes.read("POST /v1/memories/list", state="active", limit=50)
def list_memories(call: Call, body: ListRequest) -> Page:
    """List memories, a page at a time.

    Send each answer's `cursor` back until it is null. A `state` of null means any.
    """
    return call.verbs(body).page(**arguments(body))


@routes.read("POST /v1/memories/explain", id=EXAMPLE_ID)
def explain(call: Call, body: ExplainRequest) -> Explanation:
    """Show a memory's chain of custody."""
    return call.verbs(body).explain(body.id)


@routes.write("POST /v1/transactions", isolation="snapshot")
def begin_transaction(call: Call, body: BeginRequest) -> Begun:
    """Take a snapshot.

    Send the id as `transaction` in later calls of the same session, to any worker.
    """
    return Begun(call.session(body).transaction(isolation=body.isolation, shared=True).id)


@routes.write("POST /v1/transactions/commit", transaction=EXAMPLE_ID)
def commit_transaction(call: Call, body: EndRequest) -> list[Memory]:
    """Commit every staged write or none, and list what each became."""
    return call.session(body).resume_transaction(body.transaction).commit()


@routes.write("POST /v1/transactions/abort", transaction=EXAMPLE_ID)
def abort_transaction(call: Call, body: EndRequest) -> None:
    """Drop the staged writes."""
    call.session(body).resume_transaction(body.transaction).abort()
