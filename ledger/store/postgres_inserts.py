"""Rewrites compiled one-row inserts, so that many rows cost PostgreSQL one statement."""

import re
from functools import cache, lru_cache
from itertools import count

_INSERT = re.compile(
    r"INSERT INTO (?P<into>.+?) VALUES \((?P<row>[$\d, ]+)\)(?P<rest>.*)", re.DOTALL
)


def _parts(sql: str) -> re.Match[str]:
    parts = _INSERT.fullmatch(sql)
    assert parts is not None
    return parts


@cache
def table_of(sql: str) -> str:
    return _parts(sql)["into"].partition(" ")[0]


@lru_cache(256)
def as_one(inserts: tuple[tuple[str, int], ...]) -> str:
    """One statement for these inserts, each with so many rows. It takes their values in order."""
    numbers, statements = count(1), []
    for sql, row_count in inserts:
        parts = _parts(sql)
        width = parts["row"].count("$")
        rows = [", ".join(f"${next(numbers)}" for _ in range(width)) for _ in range(row_count)]
        statements.append(
            f"INSERT INTO {parts['into']} VALUES ({'), ('.join(rows)}){parts['rest']}"
        )
    earlier = ", ".join(f"i{n} AS ({each})" for n, each in enumerate(statements[:-1]))
    return f"WITH {earlier} {statements[-1]}" if earlier else statements[-1]


def as_copy(sql: str) -> str | None:
    """None for an insert that says what to do on a conflict, which COPY cannot."""
    parts = _parts(sql)
    return None if parts["rest"] else f"COPY {parts['into']} FROM STDIN"
