"""Ends a process at a chosen step of its work."""

import itertools
import os
from contextlib import contextmanager

from memory_ledger.store.postgres import PostgresDatabase
from memory_ledger.store.sqlite import SqliteDatabase

CRASHED = 9


def crash_at(step):
    """Ends this process just before or just after the commit of one of its transactions."""
    steps = itertools.count()

    def tick():
        if next(steps) == step:
            os._exit(CRASHED)

    def watched(begin):
        @contextmanager
        def transaction(*arguments, **options):
            with begin(*arguments, **options) as connection:
                yield connection
                tick()
            tick()

        return transaction

    for database in (SqliteDatabase, PostgresDatabase):
        database.write = watched(database.write)
        database.migrating = watched(database.migrating)
