"""The tables of the data store and of the key store. `docs/formats.md` describes them."""

from typing import Any

from sqlalchemy import (
    ARRAY,
    REAL,
    BigInteger,
    Boolean,
    Column,
    Index,
    LargeBinary,
    MetaData,
    String,
    Table,
)

DATA = MetaData()
KEYS = MetaData()


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _value(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


entries = Table(
    "entries",
    DATA,
    _key("tenant", BigInteger),
    _key("entry", BigInteger),
    # The hashes of the subtrees that this entry completes, its own leaf first.
    _value("nodes", LargeBinary),
    _value("signature", LargeBinary),
    _value("body", LargeBinary),
)

records = Table(
    "records",
    DATA,
    _key("tenant", BigInteger),
    _key("id", String),
    _value("chain", String),
    _value("sealed", LargeBinary),
)

changes = Table(
    "changes",
    DATA,
    _key("tenant", BigInteger),
    _key("chain", String),
    _key("position", BigInteger),
    _value("record", String),
    _value("action", String),
    _value("reason", String),
    _value("other", String),
    _value("at", BigInteger),
    _value("entry", BigInteger),
    sqlite_with_rowid=False,
)

heads = Table(
    "heads",
    DATA,
    _key("tenant", BigInteger),
    _key("bucket", BigInteger),
    _key("chain", String),
    _value("length", BigInteger),
    _value("hash", LargeBinary),
    sqlite_with_rowid=False,
)

head_map = Table(
    "head_map",
    DATA,
    _key("tenant", BigInteger),
    _key("place", BigInteger),
    _value("children", LargeBinary),
    sqlite_with_rowid=False,
)

sightings = Table(
    "sightings",
    DATA,
    _key("tenant", BigInteger),
    _key("session", String),
    _key("position", BigInteger),
    _value("record", String),
    _value("how", String),
    _value("untrusted", Boolean),
    _value("tag", LargeBinary),
    Index("sightings_by_record", "tenant", "record"),
    sqlite_with_rowid=False,
)

staged = Table(
    "staged",
    DATA,
    _key("tenant", BigInteger),
    _key("id", String),
    _key("position", BigInteger),
    _value("expires_at", BigInteger),
    _value("sealed", LargeBinary),
)

requests = Table(
    "requests",
    DATA,
    _key("tenant", BigInteger),
    _key("tag", String),
    _value("expires_at", BigInteger),
    _value("result", String),
    _value("fingerprint", LargeBinary),
    Index("requests_by_expiry", "tenant", "expires_at"),
)

vectors = Table(
    "vectors",
    DATA,
    _key("tenant", BigInteger),
    _key("id", String),
    _value("chain", String),
    _value("model", LargeBinary),
    _value("sealed", LargeBinary),
)

# Filled only with index="pgvector", which adds the indexes on `terms` and `rotated`.
vector_index = Table(
    "vector_index",
    DATA,
    _key("tenant", BigInteger),
    _key("id", String),
    _value("chain", String),
    _value("length", BigInteger),
    _value("terms", LargeBinary().with_variant(ARRAY(BigInteger), "postgresql")),
    _value("rotated", LargeBinary().with_variant(ARRAY(REAL), "postgresql")),
    _value("tag", LargeBinary),
    Index("vector_index_by_chain", "tenant", "chain"),
)

# Rows of the key store are only appended, or overwritten with as many bytes. SQLite then never
# moves a row, so a destroyed key leaves no copy behind in a page's free space.
tenants = Table(
    "tenants",
    KEYS,
    _key("tenant", BigInteger),
    _value("master", LargeBinary),
    _value("identity", LargeBinary),
)

keys = Table(
    "keys",
    KEYS,
    _key("tenant", BigInteger),
    _key("id", String),
    _value("wrapped", LargeBinary),
)

pseudonyms = Table(
    "pseudonyms",
    KEYS,
    _key("tenant", BigInteger),
    _key("id", String),
    _value("blinded", LargeBinary),
)
pseudonyms_by_name = Index(
    "pseudonyms_by_name", pseudonyms.c.tenant, pseudonyms.c.blinded, unique=True
)

tombstones = Table(
    "tombstones",
    KEYS,
    _key("tenant", BigInteger),
    _key("id", String),
    _value("entry", BigInteger),
    _value("signature", LargeBinary),
    sqlite_with_rowid=False,
)

checkpoints = Table(
    "checkpoints",
    KEYS,
    _key("tenant", BigInteger),
    _value("note", String),
)
