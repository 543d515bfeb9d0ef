"""Takes an older copy of the data store back into service, on purpose and on the record."""

import os
from functools import partial

from ..beliefs.record import Content
from ..commit import commit
from ..errors import ConflictError, IntegrityError, InvalidInputError
from ..log.checkpoint import open_checkpoint
from ..model import State
from ..principal import Principal
from ..results import Restore
from ..state.chain import RESTORES_CHAIN
from ..state.journal import require_prefix, restores_in
from ..state.plan import Plan
from ..tenant import Tenant
from .destruction import ERASE
from .verification import verify


def accept_restore(tenant: Tenant, principal: Principal, reason: str) -> Restore:
    """Until the last step the store is still refused as rolled back, so a crash loses nothing."""
    if not tenant.recovering:
        raise InvalidInputError("accept_restore needs a ledger opened with recovering=True")
    report = verify(tenant, None, None, anchored=False)
    if not report.ok:
        raise IntegrityError(
            f"The restored copy is not sound, so it was not accepted. {report.problems[0]}",
            code="bad_restore",
        )
    note = tenant.keyring.checkpoint()
    if not note or extends(tenant, note):
        tenant.resume_service()
        return Restore(restored_size=report.entries, entries_lost=0, erased_again=0, previous=None)

    previous = open_checkpoint(note, tenant.keyring.signer.verifier)
    restores = restores_in(previous.origin) + 1
    tenant.recovering = False
    try:
        erased = commit(tenant, principal, ERASE, _replay_tombstones)
        link = partial(_link, reason, note, report.entries, restores)
        commit(tenant, principal, "restore", link)
        with tenant.reading() as view:
            if not tenant.keyring.swap_checkpoint(note, tenant.journal.sign(view.tip)):
                raise ConflictError(
                    "Another process is still using these keys. Stop every worker and try again.",
                    code="still_in_use",
                )
    except BaseException:
        tenant.recovering = True
        raise
    tenant.resume_service()
    lost = max(previous.size - report.entries, 0)
    return Restore(
        restored_size=report.entries, entries_lost=lost, erased_again=erased, previous=note
    )


def extends(tenant: Tenant, note: str) -> bool:
    checkpoint = open_checkpoint(note, tenant.keyring.signer.verifier)
    with tenant.reading() as view:
        try:
            require_prefix(view.rows, checkpoint, view.tip.frontier, "")
        except IntegrityError:
            return False
    return True


def _replay_tombstones(plan: Plan) -> int:
    """Their keys are long gone. This makes the log say so, and drops their ciphertext."""
    for ids in plan.keyring.destroyed():
        for record in plan.locate(ids).values():
            if plan.standing(record) is not State.ERASED:
                plan.move(record, State.ERASED)
    count = len(plan.pending.changes)
    if count:
        statement = {
            "id": os.urandom(12).hex(),
            "selector": "restore",
            "counts": {"replayed": count},
        }
        plan.detail = {"pseudonyms": [], "statement": statement}
    return count


def _link(reason: str, previous: str, size: int, restores: int, plan: Plan) -> None:
    plan.add(
        plan.keyring.new_key(),
        RESTORES_CHAIN,
        Content(kind="note", text=reason, observed_at=plan.now),
    )
    plan.restores = restores
    plan.detail = {"previous_checkpoint": previous, "restored_size": size}
