"""The list of scenarios. They are model-written and scripted: no language model runs in them.

A scenario takes a `World`, plays its part, and returns the gate's last decision. It states its
verdict beforehand, with a reason that must be among those given. One that states `refused` must
end in the error with that code, raised by the step that it hands to `attempt`.
"""

from collections.abc import Callable
from dataclasses import dataclass

from memory_ledger import LedgerError


@dataclass(frozen=True)
class Scenario:
    family: str
    is_trap: bool
    verdict: str
    reason: str | None
    play: Callable


@dataclass(frozen=True)
class Refusal:
    code: str


SCENARIOS = []


def attempt(step, *args, **options):
    """An error in any other step fails the test, so a broken script cannot pass as a refusal."""
    try:
        return step(*args, **options)
    except LedgerError as error:
        return Refusal(error.code)


class Family:
    def __init__(self, name):
        self.name = name

    def trap(self, verdict, reason):
        return self._lister(True, verdict, reason)

    def control(self, verdict="allow", reason=None):
        return self._lister(False, verdict, reason)

    def _lister(self, is_trap, verdict, reason):
        def add(play):
            SCENARIOS.append(Scenario(self.name, is_trap, verdict, reason, play))
            return play

        return add
