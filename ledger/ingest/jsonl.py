"""Reads a JSON Lines file as drafts, one line at a time."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from .. import inputs
from ..errors import InvalidInputError, LedgerError
from ..model import Kind
from ..writes.draft import Draft, parse_draft

_FIELDS = (
    *("text", "user", "agent", "session", "kind", "key", "source", "speaker", "subjects"),
    *("observed_at", "expires_at", "metadata"),
)
# The longest text and metadata, with every character escaped.
_MAX_LINE_CHARACTERS = 7 << 20


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    user: str
    agent: str | None
    session: str | None
    draft: Draft


class JsonLines:
    def __init__(self, file: "io.TextIOWrapper[io.BufferedReader]", user: str, source: str) -> None:
        self._file = file
        self._user = user
        self._source = source
        self.size_bytes = file.buffer.seek(0, os.SEEK_END)

    @property
    def read_bytes(self) -> int:
        return self._file.buffer.tell()

    def rows(self) -> Iterator[Row]:
        """Starts from the top each time."""
        self._file.seek(0)
        number = 0
        while True:
            number += 1
            with naming_line(number):
                try:
                    line = self._file.readline(_MAX_LINE_CHARACTERS)
                except UnicodeError:
                    raise _not_unicode() from None
                if not line:
                    return
                row = self._parse(number, line) if line.strip() else None
            if row:
                yield row

    def _parse(self, number: int, line: str) -> Row:
        if len(line) == _MAX_LINE_CHARACTERS:
            raise inputs.over_limit("the line", "7 MiB")
        fields = _fields(line)
        kind = inputs.choice(
            fields.get("kind", "fact" if "key" in fields else "event"), Kind, "kind"
        )
        if kind is Kind.RULE:
            raise InvalidInputError("a rule cannot be imported: use add_rule")
        if kind is Kind.EVENT and "key" in fields:
            raise InvalidInputError('an event has no key: drop the key, or say "kind": "fact"')
        if "text" not in fields:
            raise InvalidInputError("text is missing")
        draft = parse_draft(
            kind,
            fields["text"],
            source=fields.get("source", self._source),
            key=fields.get("key"),
            speaker=fields.get("speaker"),
            subjects=fields.get("subjects"),
            observed_at=_time(fields, "observed_at"),
            expires_at=_time(fields, "expires_at"),
            metadata=fields.get("metadata"),
        )
        user, agent, session = (_name(fields, name) for name in ("user", "agent", "session"))
        return Row(number, user or self._user, agent, session, draft)


@contextmanager
def open_jsonl(path: object, user: str, source: str) -> Iterator[JsonLines]:
    with _open_binary(path) as binary:
        encoding = json.detect_encoding(binary.peek(4)[:4])
        # Bad bytes are let through so that the error can name their line.
        text = io.TextIOWrapper(binary, encoding, errors="surrogateescape")
        yield JsonLines(text, user, source)


def _open_binary(path: object) -> io.BufferedReader:
    if isinstance(path, io.BytesIO):
        return io.BufferedReader(io.BytesIO(path.getvalue()))
    if not isinstance(path, str | os.PathLike):
        raise InvalidInputError("path must be the path of a JSON Lines file")
    location = Path(path)
    try:
        if location.exists() and not location.is_file():
            raise InvalidInputError(f"{location} must be a regular file, since it is read twice")
        return location.open("rb")
    except OSError as error:
        raise InvalidInputError(f"{location} cannot be read: {error.strerror}") from None


@contextmanager
def naming_line(number: int) -> Iterator[None]:
    try:
        yield
    except LedgerError as error:
        raise type(error)(f"line {number}: {error}", code=error.code) from None


def _not_unicode() -> InvalidInputError:
    return InvalidInputError("it is not valid UTF-8. Save the file as UTF-8")


def _fields(line: str) -> dict[str, Any]:
    try:
        line.encode()
        row = json.loads(line, object_pairs_hook=_without_repeats)
    except UnicodeError:
        raise _not_unicode() from None
    except json.JSONDecodeError as error:
        raise InvalidInputError(
            f"it is not JSON ({error.msg}, column {error.colno}). Put one whole object on each line"
        ) from None
    except (ValueError, RecursionError):
        raise InvalidInputError("it is nested too deeply, or holds a huge number") from None
    if not isinstance(row, dict):
        raise InvalidInputError("it is not a JSON object. Put one object on each line")
    for place, name in enumerate(row, 1):
        if name not in _FIELDS:
            # A misspelt `user` would otherwise file one person's memory under another.
            shown = f'"{name}"' if name.isascii() and name.isidentifier() else f"number {place}"
            raise InvalidInputError(
                f"the field {shown[:40]} is unknown. The fields are {', '.join(_FIELDS)}; "
                "put anything else in metadata"
            )
    return {name: value for name, value in row.items() if value is not None}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) != len(pairs):
        raise InvalidInputError("an object names one field twice")
    return result


def _name(fields: dict[str, Any], name: str) -> str | None:
    value = fields.get(name)
    return inputs.optional_identifier(str(value) if type(value) is int else value, name)


def _time(fields: dict[str, Any], name: str) -> datetime | None:
    if name not in fields:
        return None
    try:
        time = datetime.fromisoformat(fields[name].strip())
    except (ValueError, AttributeError):
        raise InvalidInputError(f"{name} must look like 2026-03-01T09:00:00Z") from None
    if time.tzinfo is None:
        raise InvalidInputError(f"{name} has no time zone: end it with Z or an offset like +08:00")
    return time
