"""Goes through all of a tenant's records, or all its heads."""

from collections.abc import Iterator

from sqlalchemy import bindparam, tuple_

from .data import DataRows, of_tenant
from .database import Query, Row
from .schema import heads, records

_AFTER = Query(
    of_tenant(records, "id")
    .where(records.c.id > bindparam("after"), records.c.sealed != b"")
    .order_by(records.c.id)
    .limit(2048)
)
_HEADS_AFTER = Query(
    of_tenant(heads)
    .where(tuple_(heads.c.bucket, heads.c.chain) > tuple_(bindparam("bucket"), bindparam("chain")))
    .order_by(heads.c.bucket, heads.c.chain)
    .limit(512)
)


def live_records(rows: DataRows, after: str) -> list[str]:
    """One page of the ids of records that are not erased."""
    return [id for (id,) in rows.connection.rows(_AFTER, tenant=rows.tenant, after=after)]


def all_heads(rows: DataRows) -> Iterator[Row]:
    """Each head's bucket, chain, length and hash, by bucket."""
    bucket, chain = 0, ""
    while page := rows.connection.rows(
        _HEADS_AFTER, tenant=rows.tenant, bucket=bucket, chain=chain
    ):
        yield from page
        bucket, chain = page[-1][:2]
