"""Draws a memory's chain of custody."""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from memory_ledger import Memory

from . import cards, output

if TYPE_CHECKING:
    from memory_ledger import Explanation

# Deeper links give their depth as a number, or a long chain's output would be quadratic.
_MAX_INDENTS = 12
_MAX_TEXT_CHARACTERS = 200
_Lines = Iterator[Sequence[output.Part]]
_EDGES = {"derived": "derived from", "copied": "copied from", "influenced": "influenced by"}


def draw(explanation: "Explanation") -> None:
    output.say_all(_lines(explanation))


def _lines(explanation: "Explanation") -> _Lines:
    is_unicode = (sys.stdout.encoding or "").lower().startswith("utf")
    fork, corner, stem = ("├─ ", "└─ ", "│  ") if is_unicode else ("+- ", "`- ", ":  ")
    links, root, blank = explanation.links, explanation.memory, "   "
    last_links = {link.child: place for place, link in enumerate(links)}
    yield (*cards.heading(root), f"  source: {root.source}")
    yield from _body(root, stem if links else blank)
    guides: list[str] = []
    for place, link in enumerate(links):
        is_last = last_links[link.child] == place
        del guides[min(link.depth - 1, _MAX_INDENTS) :]
        depth = f"[depth {link.depth:,}] " if link.depth > _MAX_INDENTS else ""
        branch = "".join(guides) + (corner if is_last else fork)
        lead = (branch + depth, "dim"), f"{_EDGES[link.edge]} "
        guides.append(blank if is_last else stem)
        if link.memory is None:
            yield (*lead, link.parent, ("  withheld: erased, expired or not yours to read", "dim"))
        elif link.repeated:
            yield (*lead, (link.parent, "cyan"), ("  shown above", "dim"))
        else:
            yield (*lead, *cards.heading(link.memory), f"  source: {link.memory.source}")
            yield from _body(
                link.memory, "".join(guides) + (stem if link.parent in last_links else blank)
            )


def _body(memory: Memory, margin: str) -> _Lines:
    text = memory.text
    if len(text) > _MAX_TEXT_CHARACTERS:
        text = f"{text[:_MAX_TEXT_CHARACTERS]}... ({len(text):,} characters)"
    # Kept to one line, so that a memory cannot draw a branch of its own.
    yield ((f"{margin}| ", "dim"), text)
    for reason in memory.reasons:
        yield [(f"{margin}- {cards.because(reason)}", "dim")]
