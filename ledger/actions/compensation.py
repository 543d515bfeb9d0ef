"""Actions whose support was revoked after they began: listing them, and undoing what can be."""

import inspect
import logging
from collections.abc import Callable
from functools import partial

from .. import inputs
from ..beliefs.record import Content
from ..commit import commit
from ..errors import ConflictError, InvalidInputError, LedgerError
from ..model import State
from ..principal import DEFAULT_PRINCIPAL, Principal
from ..settings import ActionRule
from ..state.chain import ATTACHED, CLEARED, COMPENSATION_CHAIN, LISTED
from ..state.plan import Plan
from ..state.view import View
from ..tenant import Tenant
from .answers import as_text
from .decision import Compensation, DecisionStatus
from .progress import UNDERMINED, find_filed, require_filed

_CLAIMED, _RELEASED = "claimed", "released"
_LEASE_MICROSECONDS = 300 * 1_000_000
_log = logging.getLogger("memory_ledger")


def register(tenant: Tenant, action: object, handler: Callable[[Compensation], object]) -> None:
    if not callable(handler) or inspect.iscoroutinefunction(handler):
        raise InvalidInputError("handler must be a plain function that takes a Compensation")
    tenant.compensators[inputs.identifier(action, "action")] = handler


def pending(tenant: Tenant, principal: Principal | None) -> list[Compensation]:
    with tenant.reading() as view:
        actions = tenant.rulebooks.in_force(view).settings.actions
        ids = [id for id in list(view.chain(COMPENSATION_CHAIN).edges) if _is_listed(view, id)]
        found = [find_filed(view, principal, record) for record in view.follow(ids)]
        return [
            Compensation(
                filed.decision(view.now),
                cause.other,
                actions.get(filed.grounds.request.action, ActionRule()).reversible,
            )
            for filed in found
            if filed and (cause := filed.belief.find(UNDERMINED))
        ]


def _is_listed(view: View, id: str) -> bool:
    listings = view.chain(COMPENSATION_CHAIN).edges.get(id)
    return listings is not None and listings[-1].action == LISTED


def run_handlers(tenant: Tenant) -> int:
    """Returns how many actions were undone. One whose handler fails stays listed."""
    undone = 0
    for item in pending(tenant, None) if tenant.compensators else ():
        id, handler = item.decision.id, tenant.compensators.get(item.decision.action)
        if not (handler and item.reversible and item.decision.status is DecisionStatus.DONE):
            continue
        if not commit(tenant, DEFAULT_PRINCIPAL, "compensate", partial(_claim, id)):
            continue
        try:
            answer = handler(item)
            if inspect.iscoroutine(answer):
                answer.close()
                raise InvalidInputError("the handler returned a coroutine, so nothing was undone")
        except Exception as error:
            # The error's own message could hold the action's arguments.
            _log.warning("The handler for decision %s raised %s.", id, type(error).__name__)
            commit(tenant, DEFAULT_PRINCIPAL, "compensate", partial(_release, id))
        else:
            commit(tenant, DEFAULT_PRINCIPAL, "compensate", partial(_clear, id, as_text(answer)))
            undone += 1
    return undone


def run_handlers_quietly(tenant: Tenant) -> None:
    """After a commit that has already succeeded, and must not seem to have failed."""
    try:
        run_handlers(tenant)
    except LedgerError as error:
        _log.warning("Compensation was put off (%s). Call compensate() later.", error.code)


def _claim(id: str, plan: Plan) -> bool:
    """A lease keeps two workers from undoing one action at once."""
    [record] = plan.follow([id])
    leases = [move for move in plan.moves(record) if move.action in (_CLAIMED, _RELEASED)]
    is_leased = bool(leases) and leases[-1].at > plan.now
    if is_leased or plan.standing(record) is State.ERASED or not _is_listed(plan, id):
        return False
    plan.mark(record, _CLAIMED, at=plan.now + _LEASE_MICROSECONDS)
    return True


def _release(id: str, plan: Plan) -> None:
    for belief in plan.beliefs(plan.follow([id])):
        plan.mark(belief.record, _RELEASED)


def _clear(id: str, evidence: str, plan: Plan) -> None:
    for belief in plan.beliefs(plan.follow([id])):
        content = Content(kind="note", text=evidence, observed_at=plan.now)
        note = plan.add(plan.keyring.new_key(), belief.record.chain, content)
        plan.link(belief.record, ATTACHED, note)
        plan.mark(belief.record, DecisionStatus.COMPENSATED, other=note.id)
        plan.enlist(COMPENSATION_CHAIN, id, CLEARED)


def mark_compensated(tenant: Tenant, principal: Principal, id: str, evidence: str) -> None:
    def decide(plan: Plan) -> None:
        require_filed(plan, principal, plan.locate([id]).get(id))
        if not _is_listed(plan, id):
            raise ConflictError("That action is not listed for compensation.", code="not_listed")
        _clear(id, evidence, plan)

    commit(tenant, principal, "compensate", decide)
