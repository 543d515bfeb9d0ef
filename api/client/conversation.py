"""What a remote session and its transactions share: who is speaking, and how to reach them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from memory_ledger import Compensator, InvalidInputError, check_arguments, sign_write

from .pinning import PinnedLog
from .replies import Reply

if TYPE_CHECKING:
    from .transport import Transport

_CONTINUATION = "Session-Continuation"
_SIGNED_FIELDS = ("text", "source", "key", "speaker", "derived_from", "applies_to")


def given(**optional: object) -> dict[str, Any]:
    """Checks the arguments for which None means "not given", and leaves those out."""
    return check_arguments(**{name: v for name, v in optional.items() if v is not None})


class Conversation:
    def __init__(
        self,
        transport: "Transport",
        session: dict[str, str],
        continuation: str | None,
        compensator: Compensator,
        signing_key: bytes | None,
        log: PinnedLog,
    ) -> None:
        if continuation and not (continuation.isascii() and continuation.isprintable()):
            raise InvalidInputError("continuation must be a session's `continuation`, unchanged.")
        self._transport = transport
        self.session = session
        self.continuation = continuation
        self.compensator = compensator
        self._signing_key = signing_key
        self.log = log

    def post(
        self,
        path: str,
        body: Mapping[str, Any],
        *,
        changes: bool = False,
        retry: bool = True,
        slow: bool = False,
        idempotency_key: str | None = None,
    ) -> Reply:
        sent = self.continuation
        headers = {_CONTINUATION: sent, "Idempotency-Key": idempotency_key}
        reply = self._transport.send(
            "POST",
            f"/v1/{path}",
            {"session": self.session, **body},
            changes=changes,
            retry=retry,
            slow=slow,
            headers={name: value for name, value in headers.items() if value},
        )
        received = reply.headers.get(_CONTINUATION)
        # A slow answer that has none must not drop what another thread has since been given.
        if received is not None or self.continuation == sent:
            self.continuation = received
        return reply

    def signed(self, kind: str, write: dict[str, Any]) -> dict[str, Any]:
        """The write with this client's signature, unless the caller brought one."""
        if self._signing_key is None or "signature" in write:
            return write
        signature = sign_write(
            self._signing_key,
            self.log.key,
            user=self.session["user"],
            session=self.session["id"],
            kind=kind,
            **{name: write[name] for name in _SIGNED_FIELDS if name in write},
        )
        return write | {"signature": signature}
