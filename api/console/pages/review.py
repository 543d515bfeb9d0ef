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
        visit.ledger.audit.approve(visit.params["id"], principal=visit.principal)
    except (ConflictError, DeniedError) as refusal:
        return _candidate(visit, refusal)
    return _back_to_queue(visit, "review.approved")


@pages.post(f"{_QUEUE}/{{id}}/reject")
def reject(visit: Visit) -> Response:
    try:
        visit.ledger.audit.reject(visit.params["id"], principal=visit.principal)
    except (ConflictError, DeniedError) as refusal:
        return _candidate(visit, refusal)
    return _back_to_queue(visit, "review.rejected")


def _back_to_queue(visit: Visit, notice: str) -> Response:
    return visit.redirect(visit.link(_QUEUE, cursor=visit.params.get("cursor")), notice)


def _candidate(visit: Visit, error: LedgerError | None) -> Response:
    detail = visit.ledger.audit.memory(visit.params["id"], principal=visit.principal)
    return visit.render("review/one.html", _status(error), detail=detail, error=error)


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
    filters = {name: visit.params[name] for name in _FILTERS if name in visit.params}
    return visit.render(
        "review/source.html", _status(error), impact=impact, filters=filters, error=error
    )


def _status(error: LedgerError | None) -> int:
    if error is None:
        return 200
    return (
        403 if isinstance(error, DeniedError) else 409 if isinstance(error, ConflictError) else 422
    )
