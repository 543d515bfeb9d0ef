"""The review queue, and revoking a source after seeing what it touched."""

from datetime import datetime
from typing import TypedDict

from fastapi import Response

from memory_ledger import ConflictError, DeniedError, InvalidInputError, LedgerError

from ..visit import Pages, Visit

pages = Pages()
_QUEUE, _SOURCE = "/console/review", "/console/review/source"
_CANDIDATES, _TOUCHED = 10, 20
_FILTERS = ("source", "since", "until", "poisoned")


class _Origin(TypedDict):
    source: str
    since: datetime | None
    until: datetime | None
    poisoned: bool


@pages.get(_QUEUE)
def queue(visit: Visit) -> Response:
    page = visit.ledger.audit.candidates(
        limit=_CANDIDATES, cursor=visit.params.get("cursor"), principal=visit.principal
    )
    return visit.render("review/queue.html", page=page)


@pages.get(_SOURCE)
def preview(visit: Visit) -> Response:
    return _preview(visit, None)


@pages.post(f"{_SOURCE}/revoke")
def revoke(visit: Visit) -> Response:
    try:
        with visit.once():
            impact = visit.ledger.audit.revoke(
                **_origin(visit),
                reason=visit.need("reason"),
                expect=visit.need("expect"),
                limit=1,
                principal=visit.principal,
            )
    except (ConflictError, InvalidInputError) as refusal:
        return _preview(visit, refusal)
    count = impact.counts["roots"] + impact.counts["descendants"]
    return visit.redirect(_SOURCE, "review.revoked", count=count)


@pages.get(f"{_QUEUE}/{{id}}")
def candidate(visit: Visit) -> Response:
    return _candidate(visit, None)


@pages.post(f"{_QUEUE}/{{id}}/approve")
def approve(visit: Visit) -> Response:
    try:
        _require_rivals_seen(visit)
        with visit.once():
            visit.ledger.audit.approve(visit.params["id"], principal=visit.principal)
    except (ConflictError, DeniedError) as refusal:
        return _candidate(visit, refusal)
    return _back_to_queue(visit, "review.approved")


def _require_rivals_seen(visit: Visit) -> None:
    """Or approving from an old page would replace a memory that the reviewer never saw."""
    if seen := visit.params.get("seen"):
        detail = visit.ledger.audit.memory(visit.params["id"], principal=visit.principal)
        if {rival.id for rival in detail.rivals} - set(seen.split()):
            raise ConflictError("The candidate has a new rival.", code="rivals_changed")


@pages.post(f"{_QUEUE}/{{id}}/reject")
def reject(visit: Visit) -> Response:
    try:
        with visit.once():
            visit.ledger.audit.reject(visit.params["id"], principal=visit.principal)
    except (ConflictError, DeniedError) as refusal:
        return _candidate(visit, refusal)
    return _back_to_queue(visit, "review.rejected")


def _back_to_queue(visit: Visit, notice: str) -> Response:
    return visit.redirect(visit.link(_QUEUE, cursor=visit.params.get("cursor")), notice)


def _candidate(visit: Visit, error: LedgerError | None) -> Response:
    detail = visit.ledger.audit.memory(visit.params["id"], principal=visit.principal)
    return visit.render("review/one.html", detail=detail, error=error)


def _origin(visit: Visit) -> _Origin:
    return _Origin(
        source=visit.need("source"),
        since=visit.moment("since"),
        until=visit.moment("until"),
        poisoned="poisoned" in visit.params,
    )


def _preview(visit: Visit, error: LedgerError | None) -> Response:
    impact = None
    if "source" in visit.params:
        try:
            impact = visit.ledger.audit.preview_revoke(
                **_origin(visit),
                limit=_TOUCHED,
                cursor=visit.params.get("cursor"),
                principal=visit.principal,
            )
        except (DeniedError, InvalidInputError) as refusal:
            error = refusal
    filters = visit.picked(_FILTERS)
    return visit.render("review/source.html", impact=impact, filters=filters, error=error)
