"""Prints rows as a table, as JSON Lines, or as CSV that is safe to open in a spreadsheet."""

import csv
import io
import sys
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any

from . import output
from .output import to_json, visible

Row = Mapping[str, object]
_MAX_CELL = 60


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


def print_rows(
    items: Iterable[Any], to_row: Callable[[Any], Row], columns: Sequence[str], form: Format
) -> None:
    """JSON Lines gives each item whole, and the other forms the columns of its row."""
    if form is Format.JSONL:
        for item in items:
            print(to_json(item, sys.stdout.encoding))
        return
    rows = ([_text(row.get(name)) for name in columns] for row in map(to_row, items))
    (_print_csv if form is Format.CSV else _print_table)(columns, rows)


def _text(value: object) -> str:
    if isinstance(value, datetime):
        return output.moment(value)
    return "" if value is None else visible(str(value))


def _print_table(columns: Sequence[str], rows: Iterable[list[str]]) -> None:
    from rich.cells import cell_len, set_cell_size

    def shortened(cell: str) -> str:
        return cell if cell_len(cell) <= _MAX_CELL else f"{set_cell_size(cell, _MAX_CELL - 1)}…"

    body = [[shortened(cell) for cell in row] for row in rows]
    if not body:
        output.say("Nothing was found.", aside=True)
        return
    filled = [number for number in range(len(columns)) if any(row[number] for row in body)]
    lines = [[name.upper() for name in columns], *body]
    widths = {number: max(cell_len(line[number]) for line in lines) for number in filled}
    texts = ["  ".join(set_cell_size(line[n], widths[n]) for n in filled) for line in lines]
    output.say_all([[(texts[0].rstrip(), "bold")], *([text.rstrip()] for text in texts[1:])])


def _print_csv(columns: Sequence[str], rows: Iterable[list[str]]) -> None:
    """Always UTF-8, with the mark without which Excel garbles Chinese."""
    sys.stdout.flush()
    waiting = io.StringIO()
    waiting.write("\ufeff")
    writer = csv.writer(waiting, quoting=csv.QUOTE_ALL)
    writer.writerow(columns)

    def send() -> None:
        sys.stdout.buffer.write(waiting.getvalue().encode())
        waiting.seek(0)
        waiting.truncate()

    for row in rows:
        writer.writerow(map(_defused, row))
        send()
    send()
    sys.stdout.buffer.flush()


def _defused(cell: str) -> str:
    """Where the list separator is a semicolon, a spreadsheet begins a new cell after one."""
    return ";".join(f"'{part}" if _is_formula(part) else part for part in cell.split(";"))


def _is_formula(text: str) -> bool:
    # East Asian versions of Excel take the full-width signs too.
    return unicodedata.normalize("NFKC", text).lstrip().lstrip('"').startswith(("=", "+", "-", "@"))
