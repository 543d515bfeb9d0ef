"""All that a write needs at hand."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..beliefs.exposure import Exposure
from ..beliefs.record import Record
from ..beliefs.states import Belief
from ..keys.sealing import Key
from ..model import Memory
from ..principal import Principal
from ..recall.memories import to_memories
from ..recall.reader import Reader
from ..rulebook import Rulebook
from ..state.plan import Plan
from ..state.scopes import Scopes
from ..state.seen import Seen


@dataclass(frozen=True, slots=True)
class Writer:
    plan: Plan
    scopes: Scopes
    rulebook: Rulebook
    seen: Seen | None = None
    """None where no model is writing, as in an import."""

    @property
    def reader(self) -> Reader:
        return Reader(self.plan, self.scopes)

    @property
    def principal(self) -> Principal:
        return self.scopes.caller.principal

    @property
    def user(self) -> Key:
        assert self.scopes.user is not None
        return self.scopes.user

    def exposure(self) -> Exposure:
        return self.seen.current(self.plan) if self.seen else Exposure(self.user.id)

    def see(self, beliefs: Sequence[Belief]) -> None:
        if self.seen:
            self.exposure()
            for belief in beliefs:
                self.seen.see(belief)

    def serve(self, records: Sequence[Record], *, staging: bool = False) -> list[Memory]:
        beliefs = self.plan.beliefs(records)
        self.see(beliefs)
        return to_memories(self.plan, beliefs, staging=staging)
