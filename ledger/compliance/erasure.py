"""Erasure: select, ask the policy, commit, destroy the keys, and hand back the receipt."""

import contextlib
import os
from dataclasses import replace

from .. import inputs
from ..actions.messages import describe
from ..commit import commit
from ..errors import ConflictError, DeniedError, NotFoundError
from ..model import State
from ..principal import Principal
from ..results import ErasurePreview
from ..service.idempotency import once
from ..service.request import key_reused
from ..state.plan import Plan
from ..state.view import View
from ..tenant import Tenant
from ..vectors.rows import VectorRows
from .destruction import ERASE
from .proofs import prove_inclusion
from .receipt import Receipt, build_receipt
from .selection import Selection, Selector, select


def preview(tenant: Tenant, principal: Principal, selector: Selector) -> ErasurePreview:
    with tenant.reading() as view:
        found = _permitted(tenant, view, principal, selector, None).preview
    users = principal.users
    known = [name for name in found.other_subjects if users is None or name in users]
    return replace(found, other_subjects=tuple(known))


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
        indexed = tenant.vectors.uses_pgvector or VectorRows(plan.rows).has_index()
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
                "not_covered": _not_covered(selection, indexed=indexed),
            },
        }
        return plan.size

    def recall(plan: Plan, ids: list[str]) -> int:
        # The note cannot say whom it was for, and a receipt must not pass for someone still here.
        if selector.subject and select(plan, selector).beliefs:
            raise key_reused()
        return int(ids[0])

    def decide_once(plan: Plan) -> int:
        return once(
            plan,
            principal,
            ERASE,
            lambda: decide(plan),
            lambda index: [str(index)],
            lambda ids: recall(plan, ids),
            fingerprint=repr((selector.memory, selector.sources, ground, request, digest)),
        )

    # Loading and decrypting first keeps the commit lock short.
    with tenant.reading() as view, contextlib.suppress(NotFoundError):
        select(view, selector)
    index = commit(tenant, principal, ERASE, decide_once, anchored=True)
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
    try:
        selection = select(view, selector)
    except NotFoundError:
        # One who may not erase must not learn which ids exist.
        _ask_policy(tenant, view, principal, selector, ground, {})
        raise
    if users is not None and selector.memory is not None:
        authors = view.authors([b for b in selection.beliefs if b.id in selection.roots])
        if any(author is None or author.user not in users for author in authors):
            raise _not_their_user()
    _ask_policy(tenant, view, principal, selector, ground, selection.preview.counts)
    return selection


def _ask_policy(
    tenant: Tenant,
    view: View,
    principal: Principal,
    selector: Selector,
    ground: str | None,
    counts: dict[str, int],
) -> None:
    facts = {
        "selector": "subject" if selector.subject else "memory",
        "reason": ground or "preview",
        "counts": counts,
    }
    ruling = tenant.rulebooks.in_force(view).erase(principal, facts)
    if ruling.verdict != "allow":
        causes = " ".join(map(describe, ruling.reasons))
        raise DeniedError(f"The policy forbids this erasure. {causes}", code="erasure_denied")


def _not_their_user() -> DeniedError:
    return DeniedError(
        "This principal may not act for that user. Add the user to its `users`.",
        code="user_not_allowed",
    )


def _not_covered(selection: Selection, *, indexed: bool) -> list[str]:
    limits = [
        "Copies of the key store made before this erasure, for as long as their root key exists.",
        "Whatever was read from the ledger and kept elsewhere, such as prompts and exports.",
        "Memories that mention the erased content but are not linked to it by subject or lineage, "
        "including those that an agent wrote after reading it.",
    ]
    if selection.pseudonyms:
        limits.append("The person's id, if it stands in a principal's rights or in the settings.")
    if indexed:
        limits.append(
            "Rotated vectors and hashed terms of the pgvector index, in the database's backups, "
            "its write-ahead log and pages not yet vacuumed. They show which memories were "
            "alike. The key store can undo the rotation and test a term until the user whose "
            "scope it was is erased; for a group's or the tenant's scope, it always can."
        )
    if selection.evidence_left:
        limits.append(f"Evidence that the erased memories came from: {selection.evidence_left}.")
    return limits
