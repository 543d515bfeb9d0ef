"""The gate: decisions on actions, their outcomes, and compensation."""

from typing import Any

import msgspec

from memory_ledger import Compensation, Decision, InvalidInputError, Memory, Replay

from ..bodies import Model
from ..operation import Call, InSession, Routes, arguments
from .memories import EXAMPLE_ID

routes = Routes("Actions")
_PAYMENT: dict[str, Any] = {
    "action": "pay_rent",
    "arguments": {"iban": "DE89370400440532013000", "amount": 950},
}


class AuthorizeRequest(InSession):
    action: str
    arguments: dict[str, Any]
    supported_by: tuple[str, ...] = ()


class DecisionRequest(InSession):
    decision_id: str


class UseRequest(DecisionRequest):
    action: str
    arguments: dict[str, Any]


class CompleteRequest(DecisionRequest):
    """Give `evidence`, or the `evidence_id` of an event that holds it."""

    evidence: str | dict[str, Any] | None = None
    evidence_id: str | None = None
    source: str | None = None
    succeeded: bool = True


class ReplayRequest(Model):
    decision_id: str
    current: bool = False


class ClaimRequest(Model):
    decision_id: str


class Claim(msgspec.Struct):
    claimed: bool


class CloseRequest(Model):
    decision_id: str
    evidence: str


@routes.write("POST /v1/decisions", **_PAYMENT)
def authorize(call: Call, body: AuthorizeRequest) -> Decision:
    """Ask whether an action may run with these arguments.

    A denial is an answer too, with status 200: act only if `verdict` is `allow`.
    """
    return call.session(body).authorize(**arguments(body))


@routes.read("POST /v1/decisions/get", decision_id=EXAMPLE_ID)
def get_decision(call: Call, body: DecisionRequest) -> Decision:
    """Get a decision, with its present status."""
    return call.session(body).decision(body.decision_id)


@routes.write("POST /v1/decisions/confirm", decision_id=EXAMPLE_ID)
def confirm(call: Call, body: DecisionRequest) -> Decision:
    """Give the user's yes. The answer is a new decision."""
    return call.session(body).confirm(body.decision_id)


@routes.write("POST /v1/decisions/use", decision_id=EXAMPLE_ID, **_PAYMENT)
def use(call: Call, body: UseRequest) -> Decision:
    """Check a decision again and spend it, just before acting."""
    return call.session(body).use(**arguments(body))


@routes.write("POST /v1/decisions/complete", decision_id=EXAMPLE_ID, evidence="Transfer 77 booked")
def complete(call: Call, body: CompleteRequest) -> Decision:
    """Record the outside system's answer."""
    session = call.session(body)
    evidence: str | dict[str, Any] | Memory
    if body.evidence is not None and body.evidence_id is None:
        evidence = body.evidence
    elif body.evidence is None and body.evidence_id is not None:
        evidence = session.get(body.evidence_id, any_state=True)
    else:
        raise InvalidInputError("Give either evidence or evidence_id.")
    return session.complete(
        body.decision_id, evidence=evidence, source=body.source, succeeded=body.succeeded
    )


@routes.read("POST /v1/decisions/replay", decision_id=EXAMPLE_ID, current=True)
def replay(call: Call, body: ReplayRequest) -> Replay:
    """Put a decision's recorded facts to the policy that made it, or to the current one."""
    return call.ledger.replay(**arguments(body), principal=call.principal)


@routes.read("GET /v1/compensations")
def list_compensations(call: Call, body: Model) -> list[Compensation]:
    """List the actions that ran on support since revoked."""
    return call.ledger.compensations(principal=call.principal)


@routes.write("POST /v1/compensations/claim", decision_id=EXAMPLE_ID)
def claim_compensation(call: Call, body: ClaimRequest) -> Claim:
    """Take five minutes' sole right to undo an action, unless another worker has it."""
    return Claim(call.ledger.claim_compensation(body.decision_id, principal=call.principal))


@routes.write("POST /v1/compensations/release", decision_id=EXAMPLE_ID)
def release_compensation(call: Call, body: ClaimRequest) -> None:
    """Give up that right, so that another attempt need not wait."""
    call.ledger.release_compensation(body.decision_id, principal=call.principal)


@routes.write("POST /v1/compensations/close", decision_id=EXAMPLE_ID, evidence="Refund 12 booked")
def close_compensation(call: Call, body: CloseRequest) -> None:
    """Take an action off that list, with a note of how it was made good."""
    call.ledger.mark_compensated(**arguments(body), principal=call.principal)
