"""Copies every row of a data store, on either database."""

from sqlalchemy import select

from memory_ledger.store import schema


def dump(store):
    with store.connect() as connection:
        return {
            table: [row._asdict() for row in connection.execute(select(table))]
            for table in schema.DATA.sorted_tables
        }


def restore(engine, backup):
    with engine.begin() as connection:
        for table, rows in backup.items():
            connection.execute(table.delete())
            for row in rows:
                connection.execute(table.insert().values(row))
