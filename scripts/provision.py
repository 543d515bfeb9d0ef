"""Makes the two databases, the ledger and the workers' role. Safe to repeat.

Run as a PostgreSQL superuser, with MEMORY_LEDGER_LEDGER, MEMORY_LEDGER_KEYS,
MEMORY_LEDGER_ROOT_KEY and WORKER_PASSWORD set. compose.yaml does so.
"""

import os

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Identifier

from memory_ledger import Ledger, postgres_grants

ROLE = "memory_ledger"


def make_database_and_role(url: str, password: str) -> None:
    name = str(conninfo_to_dict(url)["dbname"])
    with psycopg.connect(url, dbname="postgres", autocommit=True) as server:
        if not server.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
            server.execute(SQL("CREATE DATABASE {}").format(Identifier(name)))
        if not server.execute("SELECT FROM pg_roles WHERE rolname = %s", [ROLE]).rowcount:
            server.execute(f"CREATE ROLE {ROLE} LOGIN")
        # Hashed here, so that the server's log cannot show it.
        hashed = server.pgconn.encrypt_password(password.encode(), ROLE.encode()).decode()
        server.execute(SQL("ALTER ROLE {} PASSWORD {}").format(Identifier(ROLE), hashed))


def main() -> None:
    urls = {"data": os.environ["MEMORY_LEDGER_LEDGER"], "keys": os.environ["MEMORY_LEDGER_KEYS"]}
    for url in urls.values():
        make_database_and_role(url, os.environ["WORKER_PASSWORD"])
    root_key = os.environ["MEMORY_LEDGER_ROOT_KEY"]
    with Ledger.open(urls["data"], keys=urls["keys"], root_key=root_key) as ledger:
        print(ledger.verifier_key)
    for store, url in urls.items():
        with psycopg.connect(url) as database:
            database.execute(postgres_grants(store, role=ROLE))


if __name__ == "__main__":
    main()
