"""A weighted score over named cues. The cues themselves are in a file for each language.

Patterns are regular expressions with three conveniences. Line breaks, and a space each side of `|`, are
ignored, so that they wrap (`[ ]` is a space at a line's start). `<name>` stands for one of the
language's word classes, and `~` for a short gap inside a clause. They are compiled on first use,
which keeps importing cheap.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ...model import Topic

THRESHOLD = 10
"""The score from which a sentence is a standing statement."""

DECISIVE = 12
"""A construction that is enough alone, even inside a question."""
TERM = 8
"""A word that is enough once the sentence is about the speaker."""
FRAME = 6
"""A construction that needs a subject matter or a sign of lasting."""
HINT = 4
"""A word of the right subject matter that passing chat uses too."""
LASTING = 3
PERSONAL = 2


class Cue(NamedTuple):
    """A feature of a sentence. It counts once, however often it occurs."""

    name: str
    weight: int
    topic: Topic | None
    pattern: str


@dataclass(frozen=True)
class Language:
    normalise: Callable[[str], str]
    """Reduces the spellings of a sentence to the one that the patterns are written in."""
    classes: Mapping[str, str]
    gap: str
    edge: str
    """What must hold at both ends of a match: a word boundary, where the script has them."""
    unasserted: Sequence[str]
    """Stretches that claim nothing about the speaker. They are dropped before scoring."""
    cues: Sequence[Cue]
    leans_back: str
    """Found in a sentence that makes no sense without the one before."""
    completes: str
    """Found in a sentence that finishes or takes back the one before."""

    def cues_in(self, sentence: str) -> list[Cue]:
        asserted = self._unasserted.sub(" , ", self.normalise(sentence))
        return [cue for cue, pattern in self._cues if pattern.search(asserted)]

    def needs_previous(self, sentence: str) -> bool:
        return bool(self._leans_back.search(self.normalise(sentence)))

    def amends_previous(self, sentence: str) -> bool:
        return bool(self._completes.search(self.normalise(sentence)))

    @cached_property
    def _cues(self) -> list[tuple[Cue, re.Pattern[str]]]:
        return [(cue, self._compile(cue.pattern)) for cue in self.cues]

    @cached_property
    def _unasserted(self) -> re.Pattern[str]:
        return self._compile("|".join(self.unasserted))

    @cached_property
    def _leans_back(self) -> re.Pattern[str]:
        return self._compile(self.leans_back)

    @cached_property
    def _completes(self) -> re.Pattern[str]:
        return self._compile(self.completes)

    def _compile(self, pattern: str) -> re.Pattern[str]:
        return re.compile(f"{self.edge}{self._expand(pattern)}{self.edge}")

    def _expand(self, pattern: str) -> str:
        compact = re.sub(r"\n *", "", re.sub(r"\s+\| ", "|", pattern)).replace("~", self.gap)
        expanded = re.sub(r"<(\w+)>", lambda name: self._expand(self.classes[name[1]]), compact)
        # No cue reads its groups, and plain brackets are easier on the eye.
        return "(?:" + re.sub(r"(?<!\\)\((?!\?)", "(?:", expanded) + ")"


def score(cues: Sequence[Cue]) -> int:
    return sum(cue.weight for cue in cues)


def topic_of(cues: Sequence[Cue]) -> Topic:
    """The topic with the most weight. A limit with no known subject matter is a constraint."""
    votes: Counter[Topic] = Counter()
    for cue in cues:
        if cue.topic is not None:
            votes[cue.topic] += cue.weight
    return max(Topic, key=votes.__getitem__) if votes else Topic.CONSTRAINT
