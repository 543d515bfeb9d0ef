"""One tenant's rows in the data store. Nothing here is trusted: callers check what they read."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ClauseElement, Select, Table, bindparam, func, insert, select, tuple_, update
from sqlalchemy.dialects import postgresql, sqlite

from ..log.entry import Change, Head
from ..log.headmap import bucket_of
from ..log.merkle import Node
from .database import Connection, ListQuery, Query
from .schema import changes, entries, expiries, head_map, heads, records, sightings

_PAGE = 512


class EntryRow(NamedTuple):
    entry: int
    nodes: bytes
    signature: bytes
    body: bytes


def of_tenant(table: Table, *names: str) -> "Select[*tuple[Any, ...]]":
    """The named columns, or all but the tenant, of one tenant's rows."""
    columns = [table.c[name] for name in names] or list(table.c)[1:]
    return select(*columns).where(table.c.tenant == bindparam("tenant"))


def upsert(table: Table) -> Query:
    """For `Connection.insert`: a row replaces the one that has its primary key."""

    def build(dialect: str) -> ClauseElement:
        statement = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
        values = {c.name: statement.excluded[c.name] for c in table.c if not c.primary_key}
        return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)

    return Query(build)


_ANY_ENTRY = Query(select(entries.c.tenant).limit(1))
_LAST = Query(of_tenant(entries, "entry", "nodes").order_by(entries.c.entry.desc()).limit(1))
_ENTRIES = Query(
    of_tenant(entries)
    .where(entries.c.entry >= bindparam("start"))
    .order_by(entries.c.entry)
    .limit(bindparam("limit"))
)
_NODES = ListQuery(
    lambda items: of_tenant(entries, "entry", "nodes").where(entries.c.entry.in_(items))
)
_BUCKET = Query(
    of_tenant(heads, "chain", "length", "hash").where(heads.c.bucket == bindparam("bucket"))
)
_MAP_NODE = Query(of_tenant(head_map, "children").where(head_map.c.place == bindparam("place")))
_MAP = Query(of_tenant(head_map))
_CHANGES = Query(
    of_tenant(changes)
    .where(
        changes.c.chain == bindparam("chain"),
        changes.c.position >= bindparam("start"),
        changes.c.position < bindparam("stop"),
    )
    .order_by(changes.c.position)
)
_CHANGES_AFTER = Query(
    of_tenant(changes)
    .where(
        tuple_(changes.c.chain, changes.c.position)
        > tuple_(bindparam("chain"), bindparam("position"))
    )
    .order_by(changes.c.chain, changes.c.position)
    .limit(_PAGE)
)
_RECORDS = ListQuery(lambda items: of_tenant(records).where(records.c.id.in_(items)))
_CHAINS_OF = ListQuery(
    lambda items: of_tenant(records, "id", "chain").where(records.c.id.in_(items))
)
_BLANK = ListQuery(
    lambda items: (
        update(records)
        .where(records.c.tenant == bindparam("of"), records.c.id.in_(items))
        .values(sealed=b"")
    )
)
_COUNT = {
    table.name: Query(select(func.count()).where(table.c.tenant == bindparam("tenant")))
    for table in (entries, records, changes, heads, sightings, expiries)
}
_ADD_ENTRY = Query(insert(entries))
_ADD_RECORD = Query(insert(records))
_ADD_CHANGE = Query(insert(changes))
_PUT_HEAD = upsert(heads)
_PUT_MAP_NODE = upsert(head_map)


def any_tenant_with_log(connection: Connection) -> int | None:
    return next((tenant for (tenant,) in connection.rows(_ANY_ENTRY)), None)


class DataRows:
    def __init__(self, connection: Connection, tenant: int) -> None:
        self.connection = connection
        self.tenant = tenant

    def last_entry(self) -> tuple[int, bytes] | None:
        """The newest entry's index and tree nodes."""
        for index, nodes in self.connection.rows(_LAST, tenant=self.tenant):
            return index, nodes
        return None

    def entries(self, start: int, limit: int) -> list[EntryRow]:
        rows = self.connection.rows(_ENTRIES, tenant=self.tenant, start=start, limit=limit)
        return [EntryRow(*row) for row in rows]

    def nodes(self, wanted: Sequence[Node]) -> list[bytes]:
        """Each subtree's hash lies with the entry that completed it. A missing one is empty."""
        owners = [((number + 1) << level) - 1 for level, number in wanted]
        rows = self.connection.rows_among(_NODES, owners, tenant=self.tenant)
        stored = {index: nodes for index, nodes in rows if isinstance(nodes, bytes)}
        return [
            stored.get(owner, b"")[32 * level : 32 * level + 32]
            for owner, (level, _) in zip(owners, wanted, strict=True)
        ]

    def bucket(self, place: int) -> dict[str, Head]:
        """A row of the wrong types is left out, so the bucket's hash will not match."""
        rows = self.connection.rows(_BUCKET, tenant=self.tenant, bucket=place)
        return {
            row[0]: Head(*row[1:]) for row in rows if tuple(map(type, row)) == (str, int, bytes)
        }

    def map_node(self, place: int) -> object:
        rows = self.connection.rows(_MAP_NODE, tenant=self.tenant, place=place)
        return rows[0][0] if rows else None

    def map_nodes(self) -> dict[int, bytes]:
        return dict(self.connection.rows(_MAP, tenant=self.tenant))

    def changes(self, chain: str, start: int, stop: int) -> list[tuple[int, Change]]:
        """Each change with the index of the entry that made it."""
        rows = self.connection.rows(
            _CHANGES, tenant=self.tenant, chain=chain, start=start, stop=stop
        )
        return [(row[-1], Change._make(row[:-1])) for row in rows]

    def all_changes(self) -> Iterator[tuple[int, Change]]:
        chain, position = "", -1
        while rows := self.connection.rows(
            _CHANGES_AFTER, tenant=self.tenant, chain=chain, position=position
        ):
            yield from ((row[-1], Change._make(row[:-1])) for row in rows)
            chain, position = rows[-1][:2]

    def records(self, ids: Sequence[str]) -> dict[str, tuple[str, bytes]]:
        """Each record's chain and ciphertext."""
        rows = self.connection.rows_among(_RECORDS, ids, tenant=self.tenant)
        return {id: (chain, sealed) for id, chain, sealed in rows}

    def chains_of(self, ids: Sequence[str]) -> dict[str, str]:
        rows = self.connection.rows_among(_CHAINS_OF, ids, tenant=self.tenant)
        return dict(rows)

    def count(self, table: str) -> int:
        return int(self.connection.rows(_COUNT[table], tenant=self.tenant)[0][0])

    def append(
        self,
        entry: EntryRow,
        sealed: Sequence[tuple[str, str, bytes]],
        made: Sequence[Change],
        new_heads: Mapping[str, Head],
        new_nodes: Mapping[int, bytes],
    ) -> None:
        tenant, add = self.tenant, self.connection.insert
        add(_ADD_ENTRY, [(tenant, *entry)])
        add(_ADD_RECORD, [(tenant, *record) for record in sealed])
        add(_ADD_CHANGE, [(tenant, *change, entry.entry) for change in made])
        add(_PUT_HEAD, [(tenant, bucket_of(id), id, *head) for id, head in new_heads.items()])
        add(_PUT_MAP_NODE, [(tenant, *node) for node in new_nodes.items()])

    def blank(self, ids: Sequence[str]) -> None:
        """Drops ciphertext, so that an old copy of the key store cannot open the live data."""
        self.connection.change_among(_BLANK, ids, of=self.tenant)
