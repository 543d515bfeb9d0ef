"""Tells whether a write repeats what was forgotten, from salted hashes alone.

The ledger cannot: it has destroyed the text. But the model still has it in view.
"""

import hashlib
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from itertools import groupby

# Digits and the characters of scripts without spaces stand alone, so that spacing hides nothing.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7ff\U00020000-\U000323af"
_WORD = re.compile(rf"[{_UNSPACED}]|\d+|[^\W\d_{_UNSPACED}]+")
_DATE = re.compile(r"\b(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?!\d)")
_ADDRESS = re.compile(r"[\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64})+", re.ASCII)
_PASSAGE_BYTES = 48
_LEAST_PHRASE_BYTES = 6
"""A shorter text, such as "yes", is repeated only by a text that says nothing else."""
_LEAST_DIGITS = 5


class Forgotten:
    def __init__(self) -> None:
        self._salt = os.urandom(16)
        self._hashes: set[bytes] = set()
        self._lengths: set[int] = set()

    def add(self, text: str) -> None:
        text = _plain(text)
        for piece in (text, *_ADDRESS.findall(text), *_numbers(text)):
            words = _words(piece)
            whole = b"".join(words) or piece.strip().encode(errors="replace")
            self._hashes.add(self._hash(whole))
            if len(whole) >= _LEAST_PHRASE_BYTES or (piece is not text and whole.isdigit()):
                self._lengths.add(min(len(whole), _PASSAGE_BYTES))
            self._hashes.update(self._hash(r) for r in _runs(words) if len(r) >= _PASSAGE_BYTES)

    def is_repeated_in(self, value: object) -> bool:
        """Looks at every string and number in a JSON value."""
        return bool(self._hashes) and any(map(self._repeats, texts_in(value)))

    def _repeats(self, text: str) -> bool:
        text = _plain(text)
        words = _words(text)
        whole = b"".join(words) or text.strip().encode(errors="replace")
        return self._hash(whole) in self._hashes or any(
            self._hash(run) in self._hashes
            for run in _runs(words)
            if min(len(run), _PASSAGE_BYTES) in self._lengths
        )

    def _hash(self, run: bytes) -> bytes:
        return hashlib.blake2b(run, key=self._salt, digest_size=12).digest()


def texts_in(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        match waiting.pop():
            case Mapping() as members:
                waiting += members.values()
            case list() | tuple() as items:
                waiting += items
            case bool():
                pass
            case str() | int() | float() as leaf:
                yield str(leaf)


def _plain(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return "".join(each for each in folded if unicodedata.category(each) != "Cf")


def _words(text: str) -> list[bytes]:
    return [word.encode() for word in _WORD.findall(text)]


def _runs(words: list[bytes]) -> Iterator[bytes]:
    """From each word on, the runs of words up to the first that is as long as a passage."""
    for start in range(len(words)):
        run = b""
        for word in words[start : start + _PASSAGE_BYTES]:
            run += word
            yield run
            if len(run) >= _PASSAGE_BYTES:
                break


def _numbers(text: str) -> Iterator[str]:
    """Those that could identify something, however they are grouped: no date, no round sum."""
    for is_number, group in groupby(_WORD.findall(_DATE.sub("date", text)), str.isdigit):
        digits = "".join(group)
        if is_number and len(digits) >= _LEAST_DIGITS and len(digits.rstrip("0")) > 2:
            yield digits
