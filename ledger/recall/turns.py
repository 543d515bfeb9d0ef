"""An event's place in its conversation: who spoke, and what was said around it."""

import re
from collections.abc import Hashable, Iterator, Sequence

from ..beliefs.record import Content, Record
from ..model import Kind
from ..state.chain import Chain

_SITTING_MICROSECONDS = 6 * 3600 * 1_000_000
_REACH = 16
"""How many records may lie around a turn's neighbours: facts, and other sessions' turns."""
_LABEL = re.compile(r"([^\W\d_][\w .'-]{0,30}?) ?(?::\s|：)")
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b|我")


def is_question(content: Content) -> bool:
    return content.text.rstrip().endswith(("?", "？"))


def is_self_report(content: Content) -> bool:
    """What people say of themselves is what they are later asked about."""
    is_theirs = content.kind == Kind.EVENT and content.source != "agent"
    return is_theirs and _FIRST_PERSON.search(content.text, 0, 1000) is not None


def speaker_of(content: Content) -> str | None:
    """As the host gave it, or as a transcript does: "Ann: hello"."""
    if content.author is not None and content.author.speaker:
        return content.author.speaker
    label = _LABEL.match(content.text) if content.kind == Kind.EVENT else None
    return label[1] if label else None


def _thread(content: Content) -> str:
    """A shared scope's authors are sealed apart, so it counts as one conversation."""
    return content.author.session if content.author else ""


def sitting_of(record: Record) -> Hashable:
    """One session's turns within a few hours."""
    content = record.content
    assert content is not None
    return record.chain, _thread(content), content.observed_at // _SITTING_MICROSECONDS


def vicinity(chain: Chain, record: Record, step: int) -> Sequence[Record]:
    """The records after it, or for a `step` of -1 before it, nearest first."""
    number = record.number
    if step > 0:
        return chain.records[number + 1 : number + 1 + _REACH]
    return chain.records[max(number - _REACH, 0) : number][::-1]


def turns_among(nearby: Sequence[Record], turn: Content) -> Iterator[Record]:
    thread = _thread(turn)
    for record in nearby:
        content = record.content
        if (
            content is not None
            and content.kind == Kind.EVENT
            and _thread(content) == thread
            and abs(content.observed_at - turn.observed_at) <= _SITTING_MICROSECONDS
        ):
            yield record
