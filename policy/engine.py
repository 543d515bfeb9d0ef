"""What every policy engine is asked, and what counts as an answer."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol

import msgspec

DecisionName = Literal["admit", "act", "erase"]

VERDICTS: Mapping[DecisionName, tuple[str, ...]] = {
    "admit": ("active", "candidate", "refused"),
    "act": ("allow", "confirm", "deny"),
    "erase": ("allow", "deny"),
}
ENTRY_POINTS: Mapping[DecisionName, str] = {
    name: f"memory_ledger/{name}/decision" for name in VERDICTS
}


class PolicyError(Exception):
    """The policy gave no usable answer. The message never holds any of the input."""


class Ruling(msgspec.Struct, frozen=True):
    """A policy's answer. Every reason has a string `code`."""

    verdict: str
    reasons: tuple[dict[str, Any], ...]


class Engine(Protocol):
    """Something that evaluates one compiled policy."""

    @property
    def digest(self) -> str:
        """The SHA-256 of the policy module, in hex."""

    def decide(self, name: DecisionName, input_json: bytes) -> Ruling:
        """Evaluate one decision, or raise `PolicyError`."""


def check_ruling(name: DecisionName, ruling: Ruling) -> Ruling:
    """Refuse an answer that the ledger could misread."""
    if ruling.verdict not in VERDICTS[name]:
        raise PolicyError(
            f"The {name} policy gave an unknown verdict. Use one of: {', '.join(VERDICTS[name])}."
        )
    for reason in ruling.reasons:
        if not isinstance(reason.get("code"), str):
            raise PolicyError(f'The {name} policy gave a reason without a string "code". Add one.')
    return ruling
