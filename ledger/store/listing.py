"""Goes through all of a tenant's records."""

from sqlalchemy import bindparam

from .data import DataRows, of_tenant
from .database import Query
from .schema import records

_AFTER = Query(
    of_tenant(records, "id")
    .where(records.c.id > bindparam("after"), records.c.sealed != b"")
    .order_by(records.c.id)
    .limit(2048)
)


def live_records(rows: DataRows, after: str) -> list[str]:
    """One page of the ids of records that are not erased."""
    return [id for (id,) in rows.connection.rows(_AFTER, tenant=rows.tenant, after=after)]
