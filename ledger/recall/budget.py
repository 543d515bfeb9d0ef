"""The default count of tokens, which needs no tokenizer."""

import re

from ..errors import InvalidInputError

_DIGIT = re.compile(r"[0-9]")


def count_tokens(text: str) -> int:
    """One for every four ASCII characters or two digits, one for any other character, and two
    for an emoji or a rare ideograph."""
    if not isinstance(text, str):
        raise InvalidInputError("text must be a string")
    plain = len(text.encode("ascii", "ignore"))
    others = len(text.encode("utf-16-le", "surrogatepass")) // 2 - plain
    return -(-(plain + len(_DIGIT.findall(text))) // 4) + others
