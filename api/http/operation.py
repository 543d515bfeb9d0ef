"""What a route is made of. The server and its OpenAPI document are both built from these."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_type_hints

import msgspec

from memory_ledger import Ledger, Principal, Session, Transaction

from .bodies import Model
from .config import Clock, Config, Operator
from .ledgers import Ledgers

_Handler = TypeVar("_Handler", bound=Callable[..., Any])


class SessionName(Model):
    """Whom the call is for. The credential must be allowed to act for that user and group."""

    user: str
    id: str
    agent: str | None = None
    task: str | None = None
    group: str | None = None


class InSession(Model):
    session: SessionName


class InTransaction(InSession, kw_only=True):
    transaction: str | None = None


@dataclass(slots=True)
class Call:
    ledger: Ledger
    principal: Principal
    continuation: str | None
    opened: Session | None = None

    def session(self, body: InSession) -> Session:
        self.opened = self.ledger.session(
            **msgspec.structs.asdict(body.session),
            principal=self.principal,
            continuation=self.continuation,
        )
        return self.opened

    def verbs(self, body: InTransaction) -> Session | Transaction:
        session = self.session(body)
        return session if body.transaction is None else session.resume_transaction(body.transaction)


@dataclass(frozen=True, slots=True)
class OperatorCall:
    """For the routes that act on whole stores, and so have no tenant and no principal."""

    config: Config
    operator: Operator
    ledgers: Ledgers
    clock: Clock | None


def arguments(body: Model) -> dict[str, Any]:
    """A request's fields have the names of the library's arguments."""
    names = (name for name in body.__struct_fields__ if name not in ("session", "transaction"))
    return {name: getattr(body, name) for name in names}


@dataclass(frozen=True, slots=True)
class Operation:
    method: str
    path: str
    tag: str
    description: str
    handler: Callable[[Any, Any], object]
    """Given a `Call`, or an `OperatorCall`, and the request."""
    request: type[Model]
    result: Any
    writes: bool
    example: dict[str, Any]

    @property
    def has_body(self) -> bool:
        return self.method != "GET"

    @property
    def has_result(self) -> bool:
        return self.result is not type(None)


@dataclass(frozen=True, slots=True)
class Routes:
    tag: str
    operations: list[Operation] = field(default_factory=list)

    def read(self, route: str, /, **example: Any) -> Callable[[_Handler], _Handler]:
        return self._add(route, example, writes=False)

    def write(self, route: str, /, **example: Any) -> Callable[[_Handler], _Handler]:
        """A route that changes state, and so honours `Idempotency-Key`."""
        return self._add(route, example, writes=True)

    def operate(self, route: str, /, **example: Any) -> Callable[[_Handler], _Handler]:
        """An operator's route. With no tenant's log to note it in, it has no idempotency key."""
        return self._add(route, example, writes=False)

    def _add(
        self, route: str, example: dict[str, Any], *, writes: bool
    ) -> Callable[[_Handler], _Handler]:
        def register(handler: _Handler) -> _Handler:
            method, path = route.split()
            hints = get_type_hints(handler)
            is_in_session = issubclass(hints["body"], InSession)
            session = {"session": {"user": "alice", "id": "chat-1"}} if is_in_session else {}
            self.operations.append(
                Operation(
                    method=method,
                    path=path,
                    tag=self.tag,
                    description=inspect.getdoc(handler) or "",
                    handler=handler,
                    request=hints["body"],
                    result=hints["return"],
                    writes=writes,
                    example=session | example,
                )
            )
            return handler

        return register
