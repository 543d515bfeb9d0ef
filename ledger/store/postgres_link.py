"""One connection to PostgreSQL, which spends as few round trips as it can."""

import select
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ..extras import needs_extra
from .database import Connection, Query, Row
from .postgres_inserts import as_copy, as_one, table_of

with needs_extra("postgres"):
    import psycopg
    from psycopg.pq import TransactionStatus

_FEW_ROWS = 12
_KEPT_CURSORS = 64


class Link(Connection):
    def __init__(self, connect: Callable[[], Any]) -> None:
        super().__init__(connect(), "postgresql")
        self._reconnect = connect
        self.was_idle = False
        self._held: dict[str, Sequence[Row]] | None = None
        self._cursors: dict[str, Any] = {}
        """A cursor that repeats its statement keeps its adapters, which halves psycopg's work."""

    def run(self, sql: str, values: Sequence[Any] | None = None) -> Any:
        """A connection that died in the pool is replaced, if all it was sent is safe to repeat."""
        if self._held and any(table_of(held) in sql for held in self._held):
            self._send_held()
        was_idle, self.was_idle = self.was_idle, False
        try:
            return self._send_one(sql, values)
        except psycopg.OperationalError:
            if not (was_idle and self.driver.broken and sql.startswith(("SELECT", "BEGIN"))):
                raise
        self.driver.close()
        self.driver, self._cursors = self._reconnect(), {}
        return self._send_one(sql, values)

    def _send_one(self, sql: str, values: Sequence[Any] | None) -> Any:
        if values is None or self.driver.pgconn.pipeline_status:
            return self.driver.execute(sql, values)
        cursor = self._cursors.pop(sql, None) or self.driver.cursor(binary=True)
        cursor.execute(sql, values)
        # It holds its result until it is used again.
        if cursor.rowcount <= _FEW_ROWS:
            if len(self._cursors) >= _KEPT_CURSORS:
                del self._cursors[next(iter(self._cursors))]
            self._cursors[sql] = cursor
        return cursor

    def _execute(self, query: Query, values: dict[str, Any]) -> Any:
        sql, names = query.compiled(self._dialect)
        return self.run(sql, [values[name] for name in names])

    def _insert(self, sql: str, rows: Sequence[Row]) -> None:
        if self._held is None:
            self._send({sql: rows})
            return
        # One statement must not change a row twice.
        if sql in self._held:
            self._send_held()
        self._held[sql] = rows

    @contextmanager
    def holding_inserts(self) -> Iterator[None]:
        self._held = {}
        try:
            yield
            self._send_held()
        finally:
            self._held = None

    def _send_held(self) -> None:
        held, self._held = self._held, {}
        self._send(held or {})

    def _send(self, inserts: Mapping[str, Sequence[Row]]) -> None:
        few = {sql: rows for sql, rows in inserts.items() if len(rows) <= _FEW_ROWS}
        if few:
            shape = tuple((sql, len(rows)) for sql, rows in few.items())
            self.run(
                as_one(shape), [value for rows in few.values() for row in rows for value in row]
            )
        for sql, rows in inserts.items():
            if sql in few:
                continue
            if (statement := as_copy(sql)) and not self.driver.pgconn.pipeline_status:
                with self.driver.cursor().copy(statement) as copy:
                    for row in rows:
                        copy.write_row(row)
            else:
                self.driver.cursor().executemany(sql, rows)

    def batch(self) -> AbstractContextManager[object]:
        pipeline: AbstractContextManager[object] = self.driver.pipeline()
        return pipeline

    def was_hung_up_on(self) -> bool:
        """A server has nothing to say to an idle connection but goodbye."""
        poll = select.poll()
        poll.register(self.driver.fileno(), select.POLLIN)
        return bool(poll.poll(0))

    def roll_back(self) -> None:
        # Sent past psycopg, which would answer a ROLLBACK by dropping its prepared statements.
        if self.driver.pgconn.transaction_status in (
            TransactionStatus.INTRANS,
            TransactionStatus.INERROR,
        ):
            self.driver.pgconn.exec_(b"ROLLBACK")
