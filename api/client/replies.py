"""Turns the server's answers into the library's values and errors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from memory_ledger import (
    ConflictError,
    DeniedError,
    IntegrityError,
    InvalidInputError,
    LedgerError,
    NotFoundError,
    UnavailableError,
)

_Value = TypeVar("_Value")
_ERRORS = {
    error.__name__: error
    for error in (
        ConflictError,
        DeniedError,
        IntegrityError,
        InvalidInputError,
        LedgerError,
        NotFoundError,
        UnavailableError,
    )
}


@dataclass(frozen=True, slots=True)
class Reply:
    content: bytes
    headers: Mapping[str, str]

    def read(self, shape: type[_Value]) -> _Value:
        """Fields that a newer server has added are ignored."""
        try:
            return msgspec.json.decode(self.content, type=shape)
        except (ValueError, msgspec.DecodeError, RecursionError):
            raise _bad_reply() from None

    def field(self, name: str, shape: type[_Value]) -> _Value:
        try:
            return msgspec.convert(self.read(dict[str, Any]).get(name), shape)
        except msgspec.ValidationError:
            raise _bad_reply() from None


class _Problem(msgspec.Struct):
    error: str
    code: str
    detail: str
    request_id: str | None = None


def error_of(status: int, content: bytes) -> LedgerError:
    try:
        problem = msgspec.json.decode(content, type=_Problem)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return _foreign_error(status)
    error = _ERRORS.get(problem.error, LedgerError)(problem.detail, code=problem.code)
    if problem.request_id:
        error.add_note(f"The server's log has it under the request id {problem.request_id}.")
    return error


def _foreign_error(status: int) -> LedgerError:
    """The body is left out: a proxy's error page can echo the request."""
    if 300 <= status < 400:
        return UnavailableError(
            f"The server answered with a redirect ({status}), which is never followed. "
            "Connect to its final address.",
            code="redirected",
        )
    return UnavailableError(
        f"The answer had status {status} and did not come from a ledger. "
        "Check the address, and any proxy on the way.",
        code="bad_reply",
    )


def _bad_reply() -> UnavailableError:
    return UnavailableError(
        "The answer is not in the form that this client expects. "
        "Check the address, and that the server's version matches.",
        code="bad_reply",
    )
