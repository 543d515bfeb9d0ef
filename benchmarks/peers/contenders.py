"""Who is measured. Each library is imported only by the process that runs it."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple, Protocol

from ..places import Place
from ..timing import require

DIMENSIONS, LIMIT = 384, 10
Embed = Callable[[Sequence[str]], list]


class Store(Protocol):
    def write(self, user: str, text: str) -> None:
        """One durable commit."""

    def load(self, user: str, texts: Sequence[str]) -> None:
        """One batch, by the library's quickest public call."""

    def fill(self, user: str, texts: Sequence[str]) -> None:
        """Prepares a store for searches. It is not timed."""

    def search(self, user: str, query: str) -> list[str]: ...

    def stored(self, user: str) -> list[str]: ...

    def durability(self) -> str:
        """The settings in force. Raises unless every commit is flushed."""

    def close(self) -> None: ...


class Contender(NamedTuple):
    name: str
    label: str
    module: str
    databases: int = 0
    is_tuned: bool = False

    @property
    def is_ours(self) -> bool:
        return self.module == "ledger_store"

    def open(self, place: Place, embed: Embed) -> Store:
        return import_module(f"{__package__}.{self.module}").Store(place, embed, self.is_tuned)


CONTENDERS = {
    contender.name: contender
    for contender in (
        Contender("ledger", "Memory Ledger, SQLite", "ledger_store"),
        Contender("sqlitestore", "SqliteStore", "langgraph_store"),
        Contender("sqlitestore-wal", "SqliteStore, WAL", "langgraph_store", 0, True),
        Contender("mem0", "Mem0, Qdrant", "mem0_store"),
        Contender("mem0-wal", "Mem0, Qdrant, WAL", "mem0_store", 0, True),
        Contender("ledger-pg", "Memory Ledger, PostgreSQL", "ledger_store", 2),
        Contender("postgresstore", "PostgresStore, HNSW", "langgraph_store", 1),
        Contender("postgresstore-flat", "PostgresStore, flat", "langgraph_store", 1, True),
        Contender("mem0-pg", "Mem0, pgvector, HNSW", "mem0_store", 1),
        Contender("mem0-pg-flat", "Mem0, pgvector, flat, WAL", "mem0_store", 1, True),
    )
}


def sqlite_durability(connection) -> str:
    [journal] = connection.execute("PRAGMA journal_mode").fetchone()
    [level] = connection.execute("PRAGMA synchronous").fetchone()
    require(level == 2 and journal in ("wal", "delete"), f"journal {journal}, synchronous {level}")
    return f"journal_mode={journal.upper()}, synchronous=FULL"


def postgres_durability(connection) -> str:
    for name in ("fsync", "synchronous_commit"):
        query = "SELECT 1 WHERE current_setting(%s) = 'on'"
        require(connection.execute(query, [name]).fetchone(), f"{name} is not on")
    return "fsync=on, synchronous_commit=on"
