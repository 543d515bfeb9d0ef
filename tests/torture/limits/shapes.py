"""Values of a given size, and values far larger than they look."""

from collections.abc import Mapping
from functools import cache, reduce
from itertools import count, repeat

KIB, MIB = 1 << 10, 1 << 20


def letters(size):
    return "x" * size


def words(size):
    return ("word " * (size // 5 + 1))[: size - 1] + "s"


def nested(levels):
    return reduce(lambda inner, _: {"a": inner}, range(levels), 1)


def loop():
    value = {}
    value["a"] = [value, value]
    return value


def shared():
    """A few hundred bytes that stand for 10^15 values, within the limit on depth."""
    return {"a": reduce(lambda inner, _: [inner] * 10, range(15), 1)}


class EndlessMapping(Mapping):
    def __iter__(self):
        return map(str, count())

    def __getitem__(self, name):
        return 1

    def __len__(self):
        return 1 << 60


@cache
def huge():
    """Larger than the cap on memory, so a call that copies it fails."""
    return letters(300 * MIB)


# Normalising sorts a run of marks in quadratic time.
HUGE = {"huge": huge, "marks": lambda: "\u0301\u0316" * (4 * MIB)}
BOMBS = {
    "shared": shared,
    "endless": EndlessMapping,
    "wide": lambda: {"a": [0] * 2_000_000},
    "one huge string": lambda: {"a": huge()},
}
DEEP = {"loop": loop, "very deep": lambda: nested(5_000)}
ENDLESS = {"endless": lambda: map(str, count()), "endless repeats": lambda: repeat("a")}


def of_size(size):
    return {"a": letters(size - len('{"a":""}'))}
