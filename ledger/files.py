"""Private folders whose creation survives a crash."""

import os
from pathlib import Path

from .errors import UnavailableError


def unusable(path: Path, error: OSError) -> UnavailableError:
    return UnavailableError(
        f"{path} cannot be used: {error.strerror}. Check the path, its permissions and the disk.",
        code="store_unavailable",
    )


def make_folder(path: Path) -> None:
    try:
        if not path.is_dir():
            make_folder(path.parent)
            path.mkdir(0o700, exist_ok=True)
            sync_folder(path.parent)
    except OSError as error:
        raise unusable(path, error) from None


def sync_folder(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
