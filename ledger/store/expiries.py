"""The index of expiry times. A sweep checks each record's own; `verify` checks the index."""

from collections.abc import Iterable, Iterator, Sequence

from sqlalchemy import bindparam, delete, insert, tuple_

from ..log.entry import Birth
from .data import DataRows, of_tenant
from .database import ListQuery, Query
from .schema import expiries

_ADD = Query(insert(expiries))
_DUE = Query(
    of_tenant(expiries)
    .where(
        tuple_(expiries.c.expires_at, expiries.c.id) > tuple_(bindparam("time"), bindparam("id")),
        expiries.c.expires_at <= bindparam("now"),
    )
    .order_by(expiries.c.expires_at, expiries.c.id)
    .limit(512)
)
_AMONG = ListQuery(
    lambda items: of_tenant(expiries, "id", "expires_at").where(expiries.c.id.in_(items))
)
_REMOVE = ListQuery(
    lambda items: delete(expiries).where(
        expiries.c.tenant == bindparam("of"), expiries.c.id.in_(items)
    )
)


class ExpiryRows:
    def __init__(self, rows: DataRows) -> None:
        self._connection = rows.connection
        self._tenant = rows.tenant

    def add(self, births: Iterable[Birth]) -> None:
        rows = [(self._tenant, b.expires_at, b.id) for b in births if b.expires_at is not None]
        self._connection.insert(_ADD, rows)

    def due(self, now: int) -> Iterator[list[str]]:
        """The ids of the records that have expired, oldest first, a page at a time."""
        time, id = -(2**62), ""
        while rows := self._connection.rows(_DUE, tenant=self._tenant, time=time, id=id, now=now):
            yield [id for _, id in rows]
            time, id = rows[-1]

    def among(self, ids: Sequence[str]) -> set[tuple[str, int]]:
        return set(self._connection.rows_among(_AMONG, ids, tenant=self._tenant))

    def remove(self, ids: Sequence[str]) -> None:
        self._connection.change_among(_REMOVE, ids, of=self._tenant)
