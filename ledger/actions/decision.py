"""The gate's answer."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ..model import Reason, Verdict


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    """Covers exactly these arguments. It is true in an `if` only when it is allowed."""

    id: str
    action: str
    arguments: dict[str, Any]
    verdict: Verdict
    reasons: tuple[Reason, ...]
    support: tuple[str, ...]
    """The ids of the memories that it rests on."""
    policy_digest: str
    decided_at: datetime

    @property
    def allowed(self) -> bool:
        return self.verdict is Verdict.ALLOW

    def __bool__(self) -> bool:
        return self.allowed

    def __hash__(self) -> int:
        return hash(self.id)
