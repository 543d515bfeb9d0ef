"""Has the kernel cap a process's memory and CPU time, counted from what it has used so far."""

import math
import resource
import sys
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path


@contextmanager
def _soft_limit(kind, value):
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (value, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


def _mapped_bytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[0]) * resource.getpagesize()


def memory_cap(mebibytes):
    """Past it, allocation fails. Only Linux enforces it."""
    if mebibytes is None or sys.platform != "linux":
        return nullcontext()
    return _soft_limit(resource.RLIMIT_AS, _mapped_bytes("self") + (mebibytes << 20))


def cpu_cap(seconds):
    """Past it, the process is killed, even in the middle of a call into C."""
    return _soft_limit(resource.RLIMIT_CPU, math.ceil(time.process_time() + seconds))


def cap_process(pid, *, mebibytes, seconds):
    """Both caps, for the rest of a child's life. Its CPU time counts from its start."""
    resource.prlimit(pid, resource.RLIMIT_AS, (_mapped_bytes(pid) + (mebibytes << 20),) * 2)
    resource.prlimit(pid, resource.RLIMIT_CPU, (seconds, seconds))
