"""Lays out decisions by day as stacked bars. Across, the unit is a percentage, so that the chart
takes any width while its labels keep their size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from memory_ledger import DecisionCount

VERDICTS = ("allow", "confirm", "deny")
_TOP, _BASE = 10, 190
_GRID_STEPS = 4
_BAR_SHARE = 0.62
_MAX_LABELS = 5


@dataclass(frozen=True, slots=True)
class Bar:
    day: date
    counts: dict[str, int]
    left: float
    middle: float
    is_labelled: bool
    segments: list[tuple[str, float, float]]
    """A verdict, with its top and its height."""


@dataclass(frozen=True, slots=True)
class Chart:
    bars: list[Bar]
    bar_width: float
    grid: list[tuple[int, float]]
    """A count, and where its line lies."""
    totals: dict[str, int]


def lay_out(days: Sequence[DecisionCount]) -> Chart:
    rows = [{verdict: getattr(day, verdict) for verdict in VERDICTS} for day in days]
    step = _round_step(max((sum(row.values()) for row in rows), default=0))
    scale = (_BASE - _TOP) / (step * _GRID_STEPS)
    slot, every = 100 / max(len(days), 1), math.ceil(len(days) / _MAX_LABELS)
    bars = []
    for number, (day, counts) in enumerate(zip(days, rows, strict=True)):
        top, segments = float(_BASE), []
        for verdict, count in counts.items():
            if count:
                # One denial among thousands of decisions must still show.
                height = max(count * scale, 2)
                top -= height
                segments.append((verdict, round(top, 2), round(height, 2)))
        middle = (number + 0.5) * slot
        left = middle - slot * _BAR_SHARE / 2
        is_labelled = (len(days) - 1 - number) % every == 0
        bars.append(Bar(day.day, counts, round(left, 2), round(middle, 2), is_labelled, segments))
    grid = [(line * step, round(_BASE - line * step * scale, 2)) for line in range(_GRID_STEPS + 1)]
    totals = {verdict: sum(row[verdict] for row in rows) for verdict in VERDICTS}
    return Chart(bars, round(slot * _BAR_SHARE, 2), grid, totals)


def _round_step(highest: int) -> int:
    least = max(math.ceil(highest / _GRID_STEPS), 1)
    power: int = 10 ** (len(str(least)) - 1)
    return next(each * power for each in (1, 2, 3, 4, 5, 8, 10) if each * power >= least)
