from typing import NamedTuple

from ...model import Topic


class Statement(NamedTuple):
    quote: str
    """A part of the text, exactly as it stands there."""
    topic: Topic


def standing_statements(text: str) -> list[Statement]:
    return []
