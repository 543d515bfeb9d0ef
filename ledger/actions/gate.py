"""Decides on an action from the latest state, and logs the decision."""

from dataclasses import dataclass
from typing import Any

from .. import inputs
from ..beliefs.record import Author, Content
from ..errors import InvalidInputError
from ..model import Reason, Verdict
from ..recall.reader import Reader
from ..rulebook import Rulebook
from ..state.chain import RELIED, decisions_chain
from ..state.plan import Plan
from ..state.scopes import Scopes
from .decision import Decision
from .evidence import Inquiry
from .messages import describe


@dataclass(frozen=True, slots=True)
class Request:
    action: str
    arguments: dict[str, Any]
    supported_by: tuple[str, ...]


def parse_request(action: object, arguments: object, supported_by: object) -> Request:
    if arguments is None:
        raise InvalidInputError("arguments must be a mapping; pass {} for none")
    return Request(
        inputs.identifier(action, "action"),
        inputs.json_object(arguments, "arguments"),
        inputs.identifiers(supported_by, "supported_by"),
    )


def authorize(plan: Plan, scopes: Scopes, rulebook: Rulebook, request: Request) -> Decision:
    caller, user = scopes.caller, scopes.user
    assert user is not None
    inquiry = Inquiry(Reader(plan, scopes), rulebook.settings)
    facts = inquiry.facts(request.action, request.arguments, request.supported_by)
    ruling = rulebook.act(caller.principal, facts)
    support = [belief for belief in inquiry.support.values() if belief]
    subjects = {caller.user: user.id}
    for belief in support:
        subjects.update(belief.content.subjects)
    content = Content(
        kind="decision",
        observed_at=plan.now,
        author=Author(
            caller.principal.name, caller.user, caller.session, caller.agent, caller.task
        ),
        writer=user.id,
        subjects=subjects,
        data={
            "arguments": request.arguments,
            "facts": facts,
            "verdict": ruling.verdict,
            "reasons": ruling.reasons,
        },
    )
    record = plan.add(plan.keyring.new_key(), decisions_chain(user.id), content)
    for belief in support:
        plan.link(belief.record, RELIED, record)
    plan.detail["verdict"] = ruling.verdict
    return Decision(
        id=record.id,
        action=request.action,
        arguments=inputs.json_object(request.arguments),
        verdict=Verdict(ruling.verdict),
        reasons=tuple(
            Reason(each["code"], describe(each), each.get("memory"), each.get("argument"))
            for each in ruling.reasons
        ),
        support=tuple(belief.id for belief in support),
        policy_digest=rulebook.digest,
        decided_at=inputs.to_datetime(plan.now),
    )
