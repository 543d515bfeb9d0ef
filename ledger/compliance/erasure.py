"""Erasure: select, ask the policy, commit, destroy the keys, and hand back the receipt."""

import os

from .. import inputs
from ..actions.messages import describe
from ..commit import commit
from ..errors import ConflictError, DeniedError
from ..model import State
from ..principal import Principal
from ..state.plan import Plan
from ..state.view import View
from ..tenant import Tenant
from .destruction import ERASE
from .proofs import prove_inclusion
from .receipt import Receipt, build_receipt
from .selection import ErasurePreview, Selection, Selector, select


def preview(tenant: Tenant, principal: Principal, selector: Selector) -> ErasurePreview:
    with tenant.reading() as view:
        return _permitted(tenant, view, principal, selector, None).preview


def erase(
    tenant: Tenant,
    principal: Principal,
    selector: Selector,
    reason: object,
    reference: object,
    expect: object,
) -> Receipt:
    ground = inputs.identifier(reason, "reason")
    request = inputs.optional_identifier(reference, "reference")
    digest = inputs.optional_identifier(expect, "expect")

    def decide(plan: Plan) -> int:
        selection = _permitted(tenant, plan, principal, selector, ground)
        if digest is not None and digest != selection.preview.digest:
            raise ConflictError(
                "The selection has changed since that preview. Nothing was erased: preview again.",
                code="selection_changed",
            )
        for belief in selection.beliefs:
            plan.move(belief.record, State.ERASED)
        plan.detail = {
            "pseudonyms": selection.pseudonyms,
            "statement": {
                "id": os.urandom(12).hex(),
                "selector": "subject" if selector.subject else "memory",
                "reason": ground,
                "reference": request,
                "erased": selection.preview.erased,
                "retained": 0,
                "counts": selection.preview.counts,
                "not_covered": _not_covered(selection),
            },
        }
        return plan.size

    # Loading and decrypting first keeps the commit lock short.
    with tenant.reading() as view:
        select(view, selector)
    index = commit(tenant, principal, ERASE, decide, anchored=True)
    commit(tenant, principal, "", lambda plan: None)
    proof = prove_inclusion(tenant, index + 1)
    verifier = tenant.keyring.signer.verifier
    return build_receipt(proof.entry, proof.index, proof.path, proof.checkpoint, verifier)


def _permitted(
    tenant: Tenant, view: View, principal: Principal, selector: Selector, ground: str | None
) -> Selection:
    users = principal.users
    if users is not None and selector.subject is not None and selector.subject not in users:
        raise _not_their_user()
    selection = select(view, selector)
    if users is not None and selector.memory is not None:
        [target] = view.authors([b for b in selection.beliefs if b.id == selector.memory])
        if target is None or target.user not in users:
            raise _not_their_user()
    facts = {
        "selector": "subject" if selector.subject else "memory",
        "reason": ground or "preview",
        "counts": selection.preview.counts,
    }
    ruling = tenant.rulebooks.in_force(view).erase(principal, facts)
    if ruling.verdict != "allow":
        causes = " ".join(map(describe, ruling.reasons))
        raise DeniedError(f"The policy forbids this erasure. {causes}", code="erasure_denied")
    return selection


def _not_their_user() -> DeniedError:
    return DeniedError(
        "This principal may not act for that user. Add the user to its `users`.",
        code="user_not_allowed",
    )


def _not_covered(selection: Selection) -> list[str]:
    limits = [
        "Copies of the key store made before this erasure, for as long as their root key exists.",
        "Whatever was read from the ledger and kept elsewhere, such as prompts and exports.",
        "Memories that mention the erased content but are not linked to it by subject or lineage, "
        "including those that an agent wrote after reading it.",
    ]
    if selection.evidence_left:
        limits.append(f"Evidence that the erased memories came from: {selection.evidence_left}.")
    return limits
