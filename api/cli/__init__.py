"""The `memory-ledger` command.

`contents.py` lists the commands. Their modules reach `Ledger` as `memory_ledger.Ledger`, at call
time, so that `--help` and an offline `verify-receipt` load no database code.
"""

from .app import main

__all__ = ["main"]
