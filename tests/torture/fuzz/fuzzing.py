"""Feeds a parser mutated inputs, and fails on anything but a sound result or one of our errors.

Input number N of a parser depends only on the parser's name, N and MEMORY_LEDGER_TEST_SEED.
"""

import os
import reprlib
import signal
import traceback
from contextlib import contextmanager, suppress
from random import Random

from memory_ledger import LedgerError
from tests.torture.caps import memory_cap

SEED = os.environ.get("MEMORY_LEDGER_TEST_SEED", "0")
MARK = "zq7marker"
"""Stands in every memory's text and user id, so no error may hold it."""
CPU_SECONDS = 5.0

_shown = reprlib.Repr()
_shown.maxstring = _shown.maxother = 600
_shown.maxdict = _shown.maxlist = 20
_shown.repr_int = lambda number, _: str(number) if abs(number) < 2**70 else "<huge>"


class Hang(BaseException):
    """Not an `Exception`, so that no handler in the parser swallows it."""


@contextmanager
def _cpu_cap():
    def stop(*_):
        raise Hang

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def fuzz(
    name, count, mutate, parse, is_sound=None, *, may_map_memory=False, may_refuse_nothing=False
):
    """`is_sound(input, result)` judges what `parse` accepted. `may_map_memory` lifts the memory
    cap, for a parser that starts a policy engine: that reserves gigabytes of addresses."""
    faults, accepted = {}, 0
    with memory_cap(None if may_map_memory else 512):
        for number in range(count):
            given = mutate(Random(f"{SEED}/{name}/{number}"))
            fault, was_accepted = _attempt(given, parse, is_sound)
            accepted += was_accepted
            if fault and fault not in faults:
                faults[fault] = f"{fault}: seed {SEED}, input {number}: {_shown.repr(given)}"
    print(f"{name}: {count:,} inputs, {accepted:,} accepted, {count - accepted:,} refused")
    assert not faults, "\n".join([name, *faults.values()])
    assert may_refuse_nothing or accepted < count, (
        f"{name} refused nothing, so the mutations do not reach it"
    )


def _attempt(given, parse, is_sound):
    try:
        with _cpu_cap():
            result = parse(given)
    except LedgerError as error:
        return _fault_in(error), False
    except Hang:
        return "hang", False
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)[-3:]
        where = " > ".join(f"{os.path.basename(each.filename)}:{each.lineno}" for each in frames)
        return f"foreign {type(error).__name__} at {where}", False
    # What the ledger accepts and a second reader cannot even parse is no less wrong.
    with suppress(ValueError):
        if is_sound is None or is_sound(given, result):
            return None, True
    return "wrongly accepted", True


def _fault_in(error):
    """A logged traceback shows an error's causes too."""
    while error is not None:
        if MARK in str(error).lower():
            return "quotes a memory"
        if any("\ud800" <= each <= "\udfff" for each in str(error)):
            return "has a message that cannot be printed"
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return None
