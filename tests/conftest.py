from datetime import UTC, datetime, timedelta

import pytest

from memory_ledger import Ledger


class Clock:
    """Stands still until a test moves it."""

    def __init__(self):
        self.now = datetime(2026, 3, 1, 9, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **length):
        self.now += timedelta(**length)
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def open_ledger(tmp_path, clock):
    """Opens the test's ledger; each call gives another handle, as another process would have."""
    opened = []

    def open_one(**options):
        opened.append(Ledger.open(tmp_path / "memory", **{"clock": clock} | options))
        return opened[-1]

    yield open_one
    for ledger in opened:
        ledger.close()


@pytest.fixture
def ledger(open_ledger):
    return open_ledger()
