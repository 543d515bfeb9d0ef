"""Commits among other writers: trying again, and telling what became of a write."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from memory_ledger import ConflictError, Memory, State

_Result = TypeVar("_Result")
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.004, 0.4
# Not the global generator: a host that seeds it would make its workers retry in step.
_jitter = random.SystemRandom()


def retrying(attempt: Callable[[], _Result], attempts: int = 24) -> _Result:
    """Each attempt reads again, so it applies to what another writer left."""
    pause = _FIRST_PAUSE_SECONDS
    for _ in range(attempts - 1):
        try:
            return attempt()
        except ConflictError:
            time.sleep(_jitter.uniform(0, pause))
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)
    return attempt()


def took_effect(written: Memory) -> bool:
    """A commit that a client had to send again reports its writes as they stand by then."""
    if written.state is State.SUPERSEDED:
        return not has_reason(written, "older_evidence")
    return written.state is State.ACTIVE


def has_reason(memory: Memory, code: str) -> bool:
    return any(reason.code == code for reason in memory.reasons)
