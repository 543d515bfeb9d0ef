"""Goes through all of a tenant's records, or all its heads."""

from collections.abc import Iterator

from .data import DataRows
from .database import Query, Row

_AFTER = Query(
    "SELECT id FROM records WHERE tenant = :tenant AND id > :after AND sealed != :empty"
    " ORDER BY id LIMIT 2048"
)
_HEADS_AFTER = Query(
    "SELECT bucket, chain, length, hash FROM heads WHERE tenant = :tenant"
    " AND (bucket, chain) > (:bucket, :chain) ORDER BY bucket, chain LIMIT 512"
)


def live_records(rows: DataRows, after: str) -> list[str]:
    """One page of the ids of records that are not erased."""
    page = rows.connection.rows(_AFTER, tenant=rows.tenant, after=after, empty=b"")
    return [id for (id,) in page]


def all_heads(rows: DataRows) -> Iterator[Row]:
    """Each head's bucket, chain, length and hash, by bucket."""
    bucket, chain = 0, ""
    while page := rows.connection.rows(
        _HEADS_AFTER, tenant=rows.tenant, bucket=bucket, chain=chain
    ):
        yield from page
        bucket, chain = page[-1][:2]
