"""The `memory-ledger` command.

Its modules reach `Ledger` as `memory_ledger.Ledger`, at call time, so that `--help` and an
offline `verify-receipt` load no database code.
"""

from .app import main

__all__ = ["main"]
