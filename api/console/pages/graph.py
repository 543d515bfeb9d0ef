"""Lays a lineage out as rows of boxes, with evidence above and consequences below.

A row that would be too wide becomes one box for each level of trust, with a small mark for each
memory, and all that lies further than a few steps shares a row. So the width never grows.
"""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from memory_ledger import AuditMemory, Lineage, Trust

WIDTH = 980
_GUTTER, _MARGIN, _GAP, _ROW_GAP = 96, 8, 14, 52
_MAX_STEPS, _MAX_BOXES = 4, 5
_CARD_HEIGHT, _MAX_CARD_WIDTH, _MIN_GROUP_WIDTH = 68, 320, 140
_PADDING, _HEADING, _PITCH = 10, 32, 24
_CHARACTER_WIDTH = 7.2


@dataclass(frozen=True, slots=True)
class Mark:
    memory: AuditMemory
    x: int
    y: int


@dataclass(frozen=True, slots=True)
class Box:
    """One memory, or a group of one trust, which has marks."""

    memories: tuple[AuditMemory, ...]
    x: int
    y: int
    width: int
    height: int
    label: str = ""
    marks: tuple[Mark, ...] = ()


@dataclass(frozen=True, slots=True)
class Row:
    steps: int
    """From the memory itself: negative towards its evidence."""
    is_open_ended: bool
    """It holds what lies further, too."""
    y: int


@dataclass(frozen=True, slots=True)
class Arrow:
    path: str
    tie: str
    count: int


@dataclass(frozen=True, slots=True)
class Graph:
    width: int
    height: int
    rows: tuple[Row, ...]
    boxes: tuple[Box, ...]
    arrows: tuple[Arrow, ...]


def lay_out(lineage: Lineage) -> Graph:
    steps = _steps(lineage)
    parents: dict[str, list[str]] = defaultdict(list)
    for parent, child, _ in lineage.edges:
        parents[child].append(parent)
    boxes: list[Box] = []
    box_of: dict[str, Box] = {}

    def under_parents(memory: AuditMemory) -> float:
        above = [box_of[id] for id in parents[memory.id] if id in box_of]
        return sum(box.x + box.width / 2 for box in above) / len(above) if above else WIDTH / 2

    rows, y = [], _MARGIN
    for step in sorted(set(steps.values())):
        members = [node for node in lineage.nodes if steps.get(node.id) == step]
        row = _row(sorted(members, key=under_parents), y)
        rows.append(Row(step, abs(step) == _MAX_STEPS, y))
        boxes += row
        box_of |= {memory.id: box for box in row for memory in box.memories}
        y += max(box.height for box in row) + _ROW_GAP
    height = y - _ROW_GAP + _MARGIN
    return Graph(WIDTH, height, tuple(rows), tuple(boxes), _arrows(lineage, box_of))


def _steps(lineage: Lineage) -> dict[str, int]:
    """By the longest way, so that every arrow points down."""
    root = lineage.nodes[0].id
    steps: dict[str, int] = {}
    for sign in (1, -1):
        onward: dict[str, set[str]] = defaultdict(set)
        for parent, child, _ in lineage.edges:
            onward[parent if sign > 0 else child].add(child if sign > 0 else parent)
        level, distance = {root}, 0
        while level:
            distance = min(distance + 1, _MAX_STEPS)
            reached = {other for id in level for other in onward[id]}
            level = {id for id in reached if steps.get(id) != sign * _MAX_STEPS}
            steps |= dict.fromkeys(level, sign * distance)
    return steps | {root: 0}


def _row(memories: Sequence[AuditMemory], y: int) -> list[Box]:
    groups = [[memory] for memory in memories]
    if len(groups) > _MAX_BOXES:
        by_trust = ([m for m in memories if m.trust is trust] for trust in reversed(Trust))
        groups = [group for group in by_trust if group]
    room = WIDTH - _GUTTER - _MARGIN
    spare = room - len(groups) * (_MIN_GROUP_WIDTH + _GAP) + _GAP
    widths = [
        min(
            _MIN_GROUP_WIDTH + spare * len(group) // len(memories),
            max(_MAX_CARD_WIDTH, len(group) * _PITCH + 2 * _PADDING),
        )
        for group in groups
    ]
    x, boxes = _GUTTER + (room - sum(widths) - _GAP * (len(groups) - 1)) // 2, []
    for group, width in zip(groups, widths, strict=True):
        boxes.append(_box(group, x, y, width))
        x += width + _GAP
    # With one height, no arrow starts behind a taller neighbour.
    height = max(box.height for box in boxes)
    return [replace(box, height=height) if box.marks else box for box in boxes]


def _box(group: Sequence[AuditMemory], x: int, y: int, width: int) -> Box:
    inner = width - 2 * _PADDING
    if len(group) == 1:
        text = group[0].content.text if group[0].content else ""
        label = shorten(text, int(inner / _CHARACTER_WIDTH))
        return Box(tuple(group), x, y, width, _CARD_HEIGHT, label)
    columns, middle = inner // _PITCH, _PITCH // 2
    marks = tuple(
        Mark(
            memory,
            x + _PADDING + number % columns * _PITCH + middle,
            y + _HEADING + number // columns * _PITCH + middle,
        )
        for number, memory in enumerate(group)
    )
    height = max(marks[-1].y + middle + _PADDING - y, _CARD_HEIGHT)
    return Box(tuple(group), x, y, width, height, marks=marks)


def shorten(text: str, columns: int) -> str:
    """One line of that many columns at most. A Chinese character takes two."""
    line, used = " ".join(text.split()), 0
    for place, character in enumerate(line):
        used += 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
        if used > columns:
            return line[: max(place - 1, 0)].rstrip() + "…"
    return line


def _arrows(lineage: Lineage, box_of: Mapping[str, Box]) -> tuple[Arrow, ...]:
    """One for each pair of boxes and kind of tie, however many edges it stands for."""
    counts = Counter(
        (box_of[parent].memories[0].id, box_of[child].memories[0].id, tie)
        for parent, child, tie in lineage.edges
        if box_of[parent].y < box_of[child].y
    )
    return tuple(
        Arrow(_curve(box_of[parent], box_of[child], tie), tie, count)
        for (parent, child, tie), count in counts.items()
    )


def _curve(start: Box, end: Box, tie: str) -> str:
    def port(box: Box, other: Box) -> int:
        middle, reach = box.x + box.width // 2, box.width // 2 - 2 * _PADDING
        pull = (other.x + other.width // 2 - middle) // 3
        return middle + max(-reach, min(reach, pull)) + {"copied": 9, "influenced": -9}.get(tie, 0)

    x1, y1, x2, y2 = port(start, end), start.y + start.height, port(end, start), end.y - 1
    bend = _ROW_GAP * 2 // 3
    if y2 - y1 < _ROW_GAP + _CARD_HEIGHT:
        return f"M{x1} {y1}C{x1} {y1 + bend} {x2} {y2 - bend} {x2} {y2}"
    # It skips a row, so it bows out: behind a box it would seem to start there.
    middle, bow = (WIDTH + _GUTTER) // 2, _MAX_CARD_WIDTH * 7 // 8
    side = max(x1, x2, middle) + bow if x1 + x2 > 2 * middle else min(x1, x2, middle) - bow
    side = max(_GUTTER, min(WIDTH, side))
    return f"M{x1} {y1}C{side} {y1 + bend} {side} {y2 - bend} {x2} {y2}"
