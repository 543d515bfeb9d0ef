"""C2SP cosignatures (c2sp.org/tlog-cosignature), in their Ed25519 form."""

from collections.abc import Iterable
from typing import ClassVar

from .note import Verifier, open_note, signature_lines

_TIME_BYTES = 8


class CosignatureVerifier(Verifier):
    """A witness's key. Its signatures begin with the time that they cover."""

    key_type: ClassVar[bytes] = b"\x04"

    def verifies(self, message: bytes, signature: bytes) -> bool:
        time = int.from_bytes(signature[:_TIME_BYTES], "big")
        signed = b"cosignature/v1\ntime %d\n%b" % (time, message)
        return time < 1 << 63 and super().verifies(signed, signature[_TIME_BYTES:])


def cosigners(note: str, verifiers: Iterable[CosignatureVerifier]) -> list[str]:
    """The names of those that cosigned it. A bad cosignature by one of them sinks the note."""
    claimed = [verifier for verifier in verifiers if signature_lines(note, verifier)]
    if claimed:
        open_note(note, claimed)
    return [verifier.name for verifier in claimed]
