"""The rows of the audit index, and the sealed names of readers. Callers check what they read."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple

from sqlalchemy import (
    BigInteger,
    ClauseElement,
    String,
    Table,
    bindparam,
    delete,
    exists,
    func,
    select,
    true,
    tuple_,
)
from sqlalchemy.dialects import postgresql, sqlite

from .data import DataRows, of_tenant, upsert
from .database import ListQuery, Query, Row
from .schema import audit_index, audit_progress, viewers

_Place = tuple[int, int, int]
Test = Literal["none", "with", "without"]
_PLACE = ("time", "entry", "item")


class IndexRow(NamedTuple):
    term: str
    time: int
    entry: int
    item: int
    record: str
    """The record whose content gave the term; empty if the log did."""


def _add_new(table: Table) -> Query:
    def build(dialect: str) -> ClauseElement:
        statement = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
        return statement.on_conflict_do_nothing()

    return Query(build)


def _remove_by(table: Table, column: str) -> ListQuery:
    return ListQuery(
        lambda items: delete(table).where(
            table.c.tenant == bindparam("of"), table.c[column].in_(items)
        )
    )


@cache
def _search(terms: int, descending: bool) -> Query:
    """Walks the first term's rows, and looks each up under the others."""
    place = [audit_index.c[name] for name in _PLACE]
    query = of_tenant(audit_index, *_PLACE).where(
        audit_index.c.term == bindparam("term0"),
        tuple_(*place) > tuple_(*(bindparam(f"low_{name}") for name in _PLACE)),
        tuple_(*place) < tuple_(*(bindparam(f"high_{name}") for name in _PLACE)),
    )
    for number in range(1, terms):
        other = audit_index.alias(f"other{number}")
        same = [other.c[name] == audit_index.c[name] for name in ("tenant", *_PLACE)]
        query = query.where(exists().where(other.c.term == bindparam(f"term{number}"), *same))
    order = [column.desc() if descending else column.asc() for column in place]
    return Query(query.order_by(*order).limit(bindparam("limit")))


@cache
def _walk(test: Test) -> Query:
    """Marks the rows that fail and does not skip them, so that `limit` bounds the work."""
    place, other = [audit_index.c[name] for name in _PLACE], audit_index.alias("other")
    given = bindparam("other", type_=String)
    beside = select(true()).where(other.c.tenant == audit_index.c.tenant).limit(1)
    same = [other.c[name] == audit_index.c[name] for name in _PLACE]
    # PostgreSQL may answer an EXISTS by hashing the whole index. It cannot do so for these.
    passes = {
        "none": true(),
        "with": beside.where(other.c.term == given, *same).scalar_subquery().is_not(None),
        "without": beside.where(other.c.term == given + audit_index.c.record)
        .scalar_subquery()
        .is_(None),
    }[test]
    return Query(
        of_tenant(audit_index, *_PLACE, "record")
        .add_columns(passes)
        .where(
            audit_index.c.term == bindparam("term"),
            tuple_(*place) < tuple_(*map(bindparam, _PLACE)),
        )
        .order_by(*(column.desc() for column in place))
        .limit(bindparam("limit"))
    )


_STEPS = (
    select(
        (
            (audit_index.c.time - bindparam("origin", type_=BigInteger))
            // bindparam("step", type_=BigInteger)
        ).label("number")
    )
    .where(
        audit_index.c.tenant == bindparam("tenant"),
        audit_index.c.term == bindparam("term"),
        audit_index.c.time >= bindparam("since"),
        audit_index.c.time < bindparam("until"),
    )
    .subquery()
)
_COUNT_BY_STEP = Query(select(_STEPS.c.number, func.count()).group_by(_STEPS.c.number))
_KEY = [audit_index.c[name] for name in ("term", *_PLACE)]
_AFTER = Query(
    of_tenant(audit_index)
    .where(tuple_(*_KEY) > tuple_(*(bindparam(column.name) for column in _KEY)))
    .order_by(*_KEY)
    .limit(2048)
)
_OF_RECORDS = ListQuery(lambda items: of_tenant(audit_index).where(audit_index.c.record.in_(items)))
_PROGRESS = Query(of_tenant(audit_progress))
_ADD_ROWS, _PUT_PROGRESS = _add_new(audit_index), upsert(audit_progress)
_REMOVE_ROWS = _remove_by(audit_index, "record")
_VIEWERS = ListQuery(
    lambda items: of_tenant(viewers, "id", "sealed").where(viewers.c.id.in_(items))
)
_VIEWERS_OF = ListQuery(lambda items: of_tenant(viewers, "id").where(viewers.c.owner.in_(items)))
_ADD_VIEWERS, _REMOVE_VIEWERS = _add_new(viewers), _remove_by(viewers, "owner")


class IndexRows:
    def __init__(self, rows: DataRows) -> None:
        self._connection = rows.connection
        self._tenant = rows.tenant

    def progress(self) -> list[Row]:
        """The size that is indexed and its tag, if there is any."""
        return self._connection.rows(_PROGRESS, tenant=self._tenant)

    def add(self, rows: Sequence[IndexRow], size: int, tag: bytes) -> None:
        self._connection.insert(_ADD_ROWS, [(self._tenant, *row) for row in sorted(rows)])
        self._connection.insert(_PUT_PROGRESS, [(self._tenant, size, tag)])

    def search(
        self, terms: Sequence[str], low: _Place, high: _Place, limit: int, *, descending: bool
    ) -> list[Row]:
        """The places strictly between `low` and `high` that have all the terms."""
        values: dict[str, object] = {f"term{number}": term for number, term in enumerate(terms)}
        for name, lowest, highest in zip(_PLACE, low, high, strict=True):
            values |= {f"low_{name}": lowest, f"high_{name}": highest}
        query = _search(len(terms), descending)
        return self._connection.rows(query, tenant=self._tenant, limit=limit, **values)

    def walk(self, term: str, high: _Place, limit: int, test: Test, other: str) -> list[Row]:
        """The newest rows before `high`: each one's place, its record, and whether it passes.

        To pass "with", its place has the term `other` too. To pass "without", no row has the term
        that is `other` followed by its record.
        """
        place = dict(zip(_PLACE, high, strict=True))
        return self._connection.rows(
            _walk(test), tenant=self._tenant, term=term, other=other, limit=limit, **place
        )

    def count_by_step(
        self, term: str, since: int, until: int, *, origin: int, step: int
    ) -> dict[int, int]:
        """How many rows of the period lie in each `step` of time from `origin`."""
        values = {"term": term, "since": since, "until": until, "origin": origin, "step": step}
        return dict(self._connection.rows(_COUNT_BY_STEP, tenant=self._tenant, **values))

    def all(self) -> Iterator[Row]:
        after = {"term": "", "time": -(2**63), "entry": 0, "item": 0}
        while rows := self._connection.rows(_AFTER, tenant=self._tenant, **after):
            yield from rows
            after = dict(zip(after, rows[-1], strict=False))

    def of_records(self, ids: Sequence[str]) -> list[IndexRow]:
        rows = self._connection.rows_among(_OF_RECORDS, ids, tenant=self._tenant)
        return [IndexRow._make(row) for row in rows]

    def remove(self, ids: Sequence[str]) -> None:
        self._connection.change_among(_REMOVE_ROWS, ids, of=self._tenant)


class ViewerRows:
    def __init__(self, rows: DataRows) -> None:
        self._connection = rows.connection
        self._tenant = rows.tenant

    def add(self, rows: Sequence[tuple[str, str, bytes]]) -> None:
        self._connection.insert(_ADD_VIEWERS, [(self._tenant, *row) for row in rows])

    def sealed(self, ids: Sequence[str]) -> dict[str, bytes]:
        return dict(self._connection.rows_among(_VIEWERS, ids, tenant=self._tenant))

    def count_of(self, owners: Sequence[str]) -> int:
        return len(self._connection.rows_among(_VIEWERS_OF, owners, tenant=self._tenant))

    def remove(self, owners: Sequence[str]) -> None:
        self._connection.change_among(_REMOVE_VIEWERS, owners, of=self._tenant)
