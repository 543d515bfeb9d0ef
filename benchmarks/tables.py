"""Markdown tables, ready for the docs."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    body = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    return f"{title}\n\n{body}" if title else body


def mean(values: Sequence[float]) -> str:
    return f"{fmean(values):.3f}" if values else "-"


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part:,}/{whole:,})" if whole else "-"


def rounded(value: float) -> str:
    """Three significant digits, and no exponent."""
    places = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{round(value, places):,.{max(places, 0)}f}"


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"
