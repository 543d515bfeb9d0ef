"""The three kinds of request that a ledger's verbs make."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from memory_ledger import InvalidInputError, Principal

from .replies import Reply

if TYPE_CHECKING:
    from .transport import Transport


class Calls:
    def __init__(self, transport: "Transport") -> None:
        self.transport = transport

    def get(self, path: str, principal: Principal | None) -> Reply:
        require_none(principal)
        return self.transport.send("GET", f"/v1/{path}")

    def ask(
        self, path: str, body: Mapping[str, Any], principal: Principal | None, *, slow: bool = False
    ) -> Reply:
        require_none(principal)
        return self.transport.send("POST", f"/v1/{path}", body, slow=slow)

    def change(
        self,
        path: str,
        body: Mapping[str, Any],
        principal: Principal | None,
        *,
        method: str = "POST",
        slow: bool = False,
    ) -> Reply:
        require_none(principal)
        return self.transport.send(method, f"/v1/{path}", body, changes=True, slow=slow)


def require_none(principal: object) -> None:
    """To ignore it would give the call more rights than its author meant."""
    if principal is not None:
        raise InvalidInputError(
            "Through a server the token decides the principal. "
            "Leave principal out, and connect with that principal's token.",
            code="principal_from_token",
        )
