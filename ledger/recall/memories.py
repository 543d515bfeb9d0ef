"""Presents stored beliefs as the `Memory` values that callers get."""

import copy
from collections.abc import Sequence
from datetime import datetime

from ..beliefs.record import Author
from ..beliefs.states import Belief
from ..inputs import to_datetime
from ..model import Kind, Memory, Reason, State
from ..state.view import View

_MESSAGES = {
    "attested": "Its trust is that of its source, which the host attested.",
    "unlisted_tool": "Its tool is not listed under trusted_tools, so it counts as external.",
    "no_evidence": "An agent wrote it and declared no evidence. Pass derived_from to raise it.",
    "agent_event": "It records what an agent said, which is no evidence of anything else.",
    "value_not_in_parents": "It holds a number, address or URL that none of its parents holds.",
    "derived": "It has the trust of its least trusted parent.",
    "parent_not_active": "One of its parents is not active. Review that one first.",
    "lower_trust": "It disputes a memory of higher trust, so it waits for review.",
    "unreadable_rival": "Its key is held by a memory that the writer may not read, so it waits "
    "for review.",
    "replaced": "A newer version replaces it.",
    "expired": "It is past its expiry, and is no longer served.",
}


def reason(code: str, memory: str | None = None) -> Reason:
    return Reason(code, _MESSAGES[code], memory or None)


def to_memories(view: View, beliefs: Sequence[Belief], *, staging: bool = False) -> list[Memory]:
    """With `staging`, the view's own writes are not committed yet."""
    return [
        _to_memory(belief, author, staging and belief.moves[0].entry < 0)
        for belief, author in zip(beliefs, view.authors(beliefs), strict=True)
    ]


def _to_memory(belief: Belief, author: Author | None, staged: bool) -> Memory:
    content = belief.content
    reasons = [
        Reason(r.code, r.message, r.memory) if r.message else reason(r.code, r.memory)
        for r in content.remarks
    ]
    reasons += [reason(move.reason, move.other) for move in belief.moves if move.reason]
    if belief.state is State.EXPIRED:
        reasons.append(reason("expired"))
    return Memory(
        id=belief.id,
        text=content.text,
        key=content.key,
        kind=Kind(content.kind),
        state=State.STAGED if staged else belief.state,
        trust=belief.trust,
        source=content.source,
        user=author.user if author else None,
        agent=author.agent if author else None,
        session=author.session if author else None,
        task=author.task if author else None,
        group=content.group,
        speaker=author.speaker if author else None,
        applies_to=content.applies_to,
        subjects=tuple(content.subjects),
        readers=content.readers,
        sensitivity=content.sensitivity,
        confidence=content.confidence,
        pinned=content.pinned,
        metadata=copy.deepcopy(content.metadata) if content.metadata else {},
        derived_from=content.derived_from,
        observed_at=to_datetime(content.observed_at),
        valid_from=_optional(content.valid_from),
        valid_until=_optional(belief.until),
        expires_at=_optional(content.expires_at),
        log_index=None if staged else belief.record.entry,
        reasons=tuple(reasons),
    )


def _optional(time: int | None) -> datetime | None:
    return None if time is None else to_datetime(time)
