"""Markdown tables, ready for the docs."""

from collections.abc import Iterable, Sequence
from statistics import fmean


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return f"{title}\n\n" + "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def mean(values: Sequence[float]) -> str:
    return f"{fmean(values):.3f}" if values else "-"


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part:,}/{whole:,})" if whole else "-"
