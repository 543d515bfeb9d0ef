"""Keeps a worker's memory close to what its cache holds."""

import ctypes
import os
import platform

_VARIABLE = "MALLOC_ARENA_MAX"
_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """glibc gives threads heaps of their own, and what the cache frees in one is no use to the
    others. Under the GIL, they gain little by it. Call before any thread starts."""
    if _VARIABLE not in os.environ and platform.libc_ver()[0] == "glibc":
        # The variable is read only as a process starts, so it serves the workers.
        os.environ[_VARIABLE] = "1"
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
