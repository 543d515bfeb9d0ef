"""Every failure, as an RFC 9457 problem document."""

import math
from collections.abc import Mapping
from http import HTTPStatus

import msgspec
from fastapi import Response

from memory_ledger import (
    ConflictError,
    DeniedError,
    IntegrityError,
    InvalidInputError,
    LedgerError,
    NotFoundError,
    UnavailableError,
)

MEDIA_TYPE = "application/problem+json"
_STATUSES = {
    InvalidInputError: 422,
    DeniedError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    UnavailableError: 503,
    IntegrityError: 500,
    LedgerError: 500,
}


class ProblemDetails(msgspec.Struct):
    """RFC 9457. `code` is stable, and `error` names the library's class of error."""

    type: str
    title: str
    status: int
    detail: str
    code: str
    error: str
    request_id: str


class Refusal(Exception):
    """An error whose status or headers do not follow from its class."""

    def __init__(
        self, status: int, error: LedgerError, headers: Mapping[str, str] | None = None
    ) -> None:
        self.status, self.error, self.headers = status, error, dict(headers or {})


def too_many(what: str, wait_seconds: float) -> Refusal:
    seconds = math.ceil(wait_seconds)
    error = UnavailableError(f"Too many {what}. Try again in {seconds} s.", code="rate_limited")
    return Refusal(429, error, {"Retry-After": str(seconds)})


def as_refusal(failure: Exception) -> Refusal:
    if isinstance(failure, Refusal):
        return failure
    if not isinstance(failure, LedgerError):
        # Its own message could hold anything that the request did.
        failure = LedgerError(
            "The server failed. Give its operator the request id.", code="internal_error"
        )
    return Refusal(_STATUSES[_family(failure)], failure)


def _family(error: LedgerError) -> type[LedgerError]:
    return next(family for family in _STATUSES if isinstance(error, family))


def respond(refusal: Refusal, request_id: str) -> Response:
    status, error = refusal.status, refusal.error
    problem = ProblemDetails(
        type="about:blank",
        title=HTTPStatus(status).phrase,
        status=status,
        detail=str(error).encode(errors="replace").decode(),
        code=error.code,
        error=_family(error).__name__,
        request_id=request_id,
    )
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}.get(status, {})
    return Response(msgspec.json.encode(problem), status, headers | refusal.headers, MEDIA_TYPE)
