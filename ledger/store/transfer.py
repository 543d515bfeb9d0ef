"""Copies a tenant's rows from SQLite to PostgreSQL, and retires the ones left behind."""

from sqlalchemy import MetaData

from .database import Connection, Database
from .key_schema import KEYS
from .schema import DATA

MOVED = "moved"
"""A table that exists only in a frozen data store, and says where the ledger went."""
_VERBS = ("INSERT", "UPDATE", "DELETE")


def tenants_with_logs(data: Database) -> list[int]:
    with data.read() as connection:
        return [id for (id,) in connection.driver.execute("SELECT DISTINCT tenant FROM entries")]


def destination_of(data: Database) -> str | None:
    if not data.has_table(MOVED):
        return None
    with data.read() as connection:
        return str(connection.driver.execute(f"SELECT destination FROM {MOVED}").fetchone()[0])


def freeze(data: Database, destination: str) -> None:
    """Triggers stop even the processes that have the store open already."""
    with data.migrating() as connection:
        run = connection.exec_driver_sql
        run(f"CREATE TABLE {MOVED} (destination TEXT NOT NULL)")
        run(f"INSERT INTO {MOVED} VALUES (?)", (destination,))
        for table in DATA.tables:
            for verb in _VERBS:
                run(
                    f"CREATE TRIGGER {MOVED}_{table}_{verb} BEFORE {verb} ON {table} "
                    f"BEGIN SELECT RAISE(ABORT, '{MOVED}'); END"
                )


def thaw(data: Database) -> None:
    with data.migrating() as connection:
        connection.exec_driver_sql(f"DROP TABLE {MOVED}")
        for table in DATA.tables:
            for verb in _VERBS:
                connection.exec_driver_sql(f"DROP TRIGGER {MOVED}_{table}_{verb}")


def copy_tenant(source: Database, target: Connection, schema: MetaData, tenant: int) -> None:
    """Streams every table, from one snapshot, into the target's open transaction."""
    target.driver.execute("SET LOCAL statement_timeout = 0")
    with source.snapshot() as connection:
        for name, table in schema.tables.items():
            columns = ", ".join(f'"{column.name}"' for column in table.c)
            sql = f"SELECT {columns} FROM {name} WHERE tenant = ?"
            with target.driver.cursor().copy(f"COPY {name} ({columns}) FROM STDIN") as copy:
                for row in connection.driver.execute(sql, [tenant]):
                    copy.write_row(row)


def wipe_keys(key_store: Database, tenants: list[int]) -> None:
    """An erasure in the new key store could not reach these."""
    for tenant in tenants:
        with key_store.write(tenant) as connection:
            for name in KEYS.tables:
                connection.driver.execute(f"DELETE FROM {name} WHERE tenant = ?", [tenant])
    # Deleting moves rows between pages and leaves copies, so the file is written afresh.
    with key_store.read() as connection:
        connection.driver.execute("VACUUM")
    key_store.scrub(None)
