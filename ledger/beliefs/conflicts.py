"""Two memories with one key, in one scope. The rules are numbered as in `docs/beliefs.md`."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..model import State
from ..text import fold
from .record import Content, Record
from .states import Belief
from .timeline import start_of


class Outcome(NamedTuple):
    state: State
    reason: str = ""
    cause: str = ""
    replaces: Sequence[Belief] = ()


def changed_since(versions: Iterable[Record], snapshot: int) -> bool:
    """Rule 1. A version that was never active is no rival, or poison could block every write."""
    return any(
        version.moves[-1].entry >= snapshot
        and any(move.action == State.ACTIVE for move in version.moves)
        for version in versions
    )


def wording(text: str) -> str:
    return " ".join(fold(text).split())


def says_the_same(old: Belief, new: Content) -> bool:
    """Rule 2: returning `old` in place of `new` would lose nothing."""
    was = old.content
    # Under a key, a change of case alone can be a correction.
    exact = new.key is not None and new.trust >= old.trust
    start = start_of(new)
    return (
        (was.text.split() == new.text.split() if exact else wording(was.text) == wording(new.text))
        and new.key in (None, was.key)
        and old.trust >= new.trust
        and was.subjects.keys() == new.subjects.keys()
        and (was.readers, was.sensitivity) == (new.readers, new.sensitivity)
        and (was.pinned or not new.pinned)
        and (not new.metadata or repr(was.metadata) == repr(new.metadata))
        and (was.valid_from is None or (start is not None and was.valid_from <= start))
        and _lasts_as_long(old.until, new.valid_until)
        and _lasts_as_long(was.expires_at, new.expires_at)
    )


def _lasts_as_long(end: int | None, other_end: int | None) -> bool:
    return end is None or (other_end is not None and other_end <= end)


def _overlap(old: Belief, new: Content) -> bool:
    def before(start: int | None, end: int | None) -> bool:
        return start is None or end is None or start < end

    return before(start_of(old.content), new.valid_until) and before(start_of(new), old.until)


def judge(new: Content, rivals: Sequence[Belief]) -> Outcome:
    """`rivals` are the active versions under the key."""
    rivals = [rival for rival in rivals if _overlap(rival, new)]
    for rival in rivals:
        if new.trust < rival.trust:
            return Outcome(State.CANDIDATE, "lower_trust", rival.id)
    return Outcome(State.ACTIVE, replaces=rivals)
