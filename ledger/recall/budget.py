"""The default count of tokens, which needs no tokenizer."""

import re

from ..errors import InvalidInputError

_DIGIT = re.compile(r"[0-9]")


def count_tokens(text: str) -> int:
    """A quarter for an ASCII character, and three quarters for a digit. Any other character
    counts half for each byte of its UTF-8, which is one and a half for Chinese."""
    if not isinstance(text, str):
        raise InvalidInputError("text must be a string")
    plain = len(text.encode("ascii", "ignore"))
    other_bytes = len(text.encode("utf-8", "surrogatepass")) - plain
    return -(-(plain + 2 * len(_DIGIT.findall(text)) + 2 * other_bytes) // 4)
