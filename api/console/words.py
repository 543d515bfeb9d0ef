"""The console's wording. `wording/log.en.toml` holds the English for the keys that begin `log.`."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

LANGUAGES = {"en": "en", "zh": "zh-Hans"}
"""Each with its tag for HTML."""
_FOLDER = Path(__file__).parent / "wording"
_PREFERENCE = re.compile(r"\s*([a-z]+)[a-z0-9-]*\s*(?:;\s*q=([01](?:\.[0-9]*)?))?\s*")


def negotiate(accept_language: str) -> str:
    wishes = filter(None, map(_PREFERENCE.fullmatch, accept_language.lower().split(",")[:20]))
    known = [(wish[1], float(wish[2] or 1)) for wish in wishes if wish[1] in LANGUAGES]
    return max(known, key=lambda wish: wish[1], default=("en", 1))[0]


@cache
def phrases(language: str) -> dict[str, str | list[str]]:
    """A list is the singular and the plural."""
    suffix = f".{language}.toml"
    return {
        key: phrase
        for file in sorted(_FOLDER.glob(f"*{suffix}"))
        for key, phrase in _flatten(
            file.name.removesuffix(suffix), tomllib.loads(file.read_text("utf-8"))
        )
    }


def _flatten(prefix: str, table: dict[str, Any]) -> Iterator[tuple[str, str | list[str]]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(f"{prefix}.{name}", value)
        else:
            yield f"{prefix}.{name}", value


def say(language: str, key: str, /, default: str | None = None, **values: object) -> str:
    """Plain text, which a template escapes like any other."""
    phrase = phrases(language).get(key)
    if phrase is None:
        if default is None:
            raise KeyError(key)
        return default
    if isinstance(phrase, list):
        phrase = phrase[values["count"] != 1]
    return phrase.format_map(values)
