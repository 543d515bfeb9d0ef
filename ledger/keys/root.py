"""The root key, which wraps each tenant's master key."""

import os
import tempfile
from pathlib import Path
from typing import Protocol, runtime_checkable

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ..errors import IntegrityError, InvalidInputError, UnavailableError
from ..files import make_folder, sync_folder, unusable
from .sealing import seal, unseal

_CONTEXT = "master key"


@runtime_checkable
class RootKey(Protocol):
    """Anything that can wrap and unwrap a short secret, such as a client of a key service."""

    def wrap(self, secret: bytes) -> bytes: ...

    def unwrap(self, wrapped: bytes) -> bytes: ...


class LocalRootKey:
    def __init__(self, secret: bytes) -> None:
        if len(secret) != 32:
            raise InvalidInputError("root_key must be 32 bytes, a file's path or a provider")
        self._cipher = AESGCM(secret)

    def wrap(self, secret: bytes) -> bytes:
        return seal(self._cipher, secret, _CONTEXT)

    def unwrap(self, wrapped: bytes) -> bytes:
        try:
            return unseal(self._cipher, wrapped, _CONTEXT)
        except IntegrityError:
            raise IntegrityError(
                "This root key does not open the key store. Give the one that it was made with.",
                code="wrong_root_key",
            ) from None


def load_root_key(source: object, *, create: bool) -> RootKey:
    if isinstance(source, RootKey):
        return source
    if isinstance(source, bytes):
        return LocalRootKey(source)
    if not isinstance(source, str | os.PathLike):
        raise InvalidInputError("root_key must be 32 bytes, a file's path or a provider")
    path = Path(source).expanduser().absolute()
    try:
        if create and not path.exists():
            _create_file(path)
        with path.open("rb") as file:
            content = file.read(1024)
    except FileNotFoundError:
        raise UnavailableError(
            f"The root key {path} is missing. Put it back: a new one would open nothing.",
            code="root_key_missing",
        ) from None
    except OSError as error:
        raise unusable(path, error) from None
    try:
        return LocalRootKey(content if len(content) == 32 else bytes.fromhex(content.decode()))
    except (ValueError, InvalidInputError):
        raise IntegrityError(
            f"{path} is not a root key: it should hold 64 hex digits, or 32 bytes.",
            code="wrong_root_key",
        ) from None


def _create_file(path: Path) -> None:
    """Linking a finished file never shows half a key, and never replaces another process's."""
    make_folder(path.parent)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as file:
        file.write(os.urandom(32).hex() + "\n")
        file.flush()
        os.fsync(file.fileno())
        try:
            os.link(file.name, path)
        except FileExistsError:
            return
    sync_folder(path.parent)
