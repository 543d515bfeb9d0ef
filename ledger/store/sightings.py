"""The rows that say what each session has seen. They hold opaque ids, and are not in the log."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, insert

from .data import DataRows, of_tenant
from .database import ListQuery, Query
from .schema import sightings

READ, WROTE, RESET = "read", "wrote", "reset"


class Sighting(NamedTuple):
    record: str
    how: str
    """`wrote` marks an agent's own write, which the rows before it influenced."""
    untrusted: bool
    """Kept here because a write that was staged and aborted has no record."""


_OF_SESSION = sightings.c.session == bindparam("session")
_SINCE = Query(
    of_tenant(sightings, "position", "record", "how", "untrusted")
    .where(_OF_SESSION, sightings.c.position >= bindparam("start"))
    .order_by(sightings.c.position)
)
_LAST_RESET = Query(
    of_tenant(sightings, "position")
    .where(_OF_SESSION, sightings.c.how == RESET)
    .order_by(sightings.c.position.desc())
    .limit(1)
)
_OF_RECORDS = ListQuery(
    lambda items: of_tenant(sightings, "session", "position").where(sightings.c.record.in_(items))
)
_ADD = Query(insert(sightings))


class SightingRows:
    def __init__(self, rows: DataRows) -> None:
        self._connection = rows.connection
        self._tenant = rows.tenant

    def start_of_context(self, session: str) -> int:
        rows = self._connection.rows(_LAST_RESET, tenant=self._tenant, session=session)
        return int(rows[0][0]) + 1 if rows else 0

    def since(self, session: str, start: int) -> list[tuple[int, Sighting]]:
        rows = self._connection.rows(_SINCE, tenant=self._tenant, session=session, start=start)
        return [(at, Sighting(record, how, bool(untrusted))) for at, record, how, untrusted in rows]

    def of_records(self, ids: Sequence[str]) -> list[tuple[str, int]]:
        """The sessions that saw these records, and at which positions."""
        return self._connection.rows_among(_OF_RECORDS, ids, tenant=self._tenant)

    def append(self, session: str, start: int, new: Sequence[Sighting]) -> None:
        rows = [(self._tenant, session, at, *each) for at, each in enumerate(new, start)]
        self._connection.insert(_ADD, rows)
