"""The long tests have a small form for CI. `make test-full` runs them at full size."""

import os

FULL = bool(os.environ.get("MEMORY_LEDGER_TEST_FULL"))


def sized(*, small, full):
    return full if FULL else small
