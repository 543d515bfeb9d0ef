"""The moves that a record may make, and the state that its moves add up to."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..model import State, Trust
from .record import Content, Move, Record

ALLOWED_MOVES: dict[State, frozenset[State]] = {
    State.STAGED: frozenset(
        {State.CANDIDATE, State.ACTIVE, State.STALE, State.SUPERSEDED, State.REVOKED}
    ),
    State.CANDIDATE: frozenset({State.ACTIVE, State.STALE, State.REVOKED, State.ERASED}),
    State.ACTIVE: frozenset({State.STALE, State.SUPERSEDED, State.REVOKED, State.ERASED}),
    State.STALE: frozenset({State.SUPERSEDED, State.REVOKED, State.ERASED}),
    State.SUPERSEDED: frozenset({State.REVOKED, State.ERASED}),
    State.REVOKED: frozenset({State.ERASED}),
    State.ERASED: frozenset(),
}
"""Moves only go down this table, so the furthest move in force gives the state. `expired`
follows from the clock and is laid over it."""

_ORDER = list(ALLOWED_MOVES)
_DEPTH = {state.value: depth for depth, state in enumerate(_ORDER)}

IMMEDIATE = frozenset({State.ERASED.value})
"""Actions that apply to old snapshots too."""


@dataclass(slots=True, eq=False)
class Belief:
    """An opened record as one view sees it."""

    record: Record
    content: Content
    moves: Sequence[Move]
    state: State
    standing: State
    """The state, leaving expiry aside."""
    trust: Trust
    origins: tuple[str, ...]
    until: int | None
    """The end of its validity, or the time of a replacement that is not yet in force."""

    @property
    def id(self) -> str:
        return self.record.id

    def is_current(self, moment: int) -> bool:
        """Active, and valid at this time."""
        return self.state is State.ACTIVE and self.is_valid(moment)

    def is_valid(self, moment: int) -> bool:
        start = self.content.valid_from
        return (start is None or start <= moment) and (self.until is None or moment < self.until)

    def find(self, action: str) -> Move | None:
        return next((move for move in self.moves if move.action == action), None)


def standing_of(moves: Sequence[Move], moment: int) -> State:
    depth = 0
    for move in moves:
        if not move.at or move.at <= moment:
            depth = max(depth, _DEPTH.get(move.action, 0))
    return _ORDER[depth]


def weigh(record: Record, moves: Sequence[Move], moment: int, now: int) -> Belief | None:
    """None for an erased record. `moment` is the time asked about; expiry goes by `now`."""
    content, standing = record.content, standing_of(moves, moment)
    if content is None or standing is State.ERASED or standing is State.STAGED:
        return None
    state, until = standing, content.valid_until
    for move in moves:
        if move.at and move.action in _DEPTH and (until is None or move.at < until):
            until = move.at
    if content.expires_at is not None and content.expires_at <= now:
        state = State.EXPIRED
    return Belief(record, content, moves, state, standing, content.trust, content.origins, until)
