"""Disks that fill up and folders that refuse writes. Each is made inside a child process, so
nothing else on the machine sees it."""

import ctypes
import os
import resource
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from ..store.disk import fork, wait

PAGE = 4096
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_REC, _MS_PRIVATE = 0x4000, 0x40000
_CAPABILITY_VERSION_3 = 0x20080522
_SKIPPED = 77


def in_child(work, *arguments):
    """The child's traceback is in the test's captured stderr."""
    status = wait(fork(work, *arguments))
    if status == _SKIPPED:
        pytest.skip("this system does not let a process mount a private tmpfs")
    assert status == 0


def _call(name, *arguments):
    if sys.platform != "linux" or getattr(ctypes.CDLL(None), name)(*arguments):
        raise OSError(f"{name} failed")


class SmallDisk:
    """A tmpfs at `folder`, in a mount namespace that ends with this process."""

    words = "disk is full|No space left|has room"

    def __init__(self, folder, megabytes=12):
        self._ballast = folder / "ballast"
        user, group = os.getuid(), os.getgid()
        folder.mkdir(parents=True, exist_ok=True)
        try:
            _call("unshare", _CLONE_NEWNS | (_CLONE_NEWUSER if user else 0))
            if user:
                Path("/proc/self/setgroups").write_text("deny")
                Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
                Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
            _call("mount", None, b"/", None, ctypes.c_ulong(_MS_REC | _MS_PRIVATE), None)
            options = f"size={megabytes}m,mode=700".encode()
            _call("mount", b"tmpfs", bytes(folder), b"tmpfs", ctypes.c_ulong(0), options)
        except OSError:
            os._exit(_SKIPPED)

    @contextmanager
    def full(self, spare_bytes=0):
        with self._ballast.open("wb", buffering=0) as file:
            with suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
            file.truncate(file.tell() - spare_bytes)
        try:
            yield
        finally:
            self._ballast.unlink()


class FileSizeLimit:
    """Works wherever `SmallDisk` does not, but stops writes to every file of the process."""

    words = "limit on a file's size|File too large|disk I/O error"

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def full(self, spare_bytes=0):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (spare_bytes, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


def obey_modes():
    """Root gives up its capabilities. As `nobody` it might not be able to read Python's files."""
    if os.geteuid() == 0:
        _call("capset", (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)())


@contextmanager
def read_only(folder, *, files=True):
    paths = [folder, *(folder.rglob("*") if files else ())]
    for path in paths:
        path.chmod(path.stat().st_mode & ~0o222)
    try:
        yield
    finally:
        for path in paths:
            with suppress(FileNotFoundError):
                path.chmod(path.stat().st_mode | 0o200)
