"""The tables of the key store. `docs/formats.md` describes them."""

from sqlalchemy import BigInteger, Index, LargeBinary, MetaData, String, Table

from .columns import key, value

KEYS = MetaData()

# Rows of the key store are only appended, or overwritten with as many bytes. SQLite then never
# moves a row, so a destroyed key leaves no copy behind in a page's free space.
tenants = Table(
    "tenants",
    KEYS,
    key("tenant", BigInteger),
    value("master", LargeBinary),
    value("identity", LargeBinary),
)

keys = Table(
    "keys",
    KEYS,
    key("tenant", BigInteger),
    key("id", String),
    value("wrapped", LargeBinary),
)

pseudonyms = Table(
    "pseudonyms",
    KEYS,
    key("tenant", BigInteger),
    key("id", String),
    value("blinded", LargeBinary),
)
pseudonyms_by_name = Index(
    "pseudonyms_by_name", pseudonyms.c.tenant, pseudonyms.c.blinded, unique=True
)

tombstones = Table(
    "tombstones",
    KEYS,
    key("tenant", BigInteger),
    key("id", String),
    value("entry", BigInteger),
    value("signature", LargeBinary),
    sqlite_with_rowid=False,
)

checkpoints = Table(
    "checkpoints",
    KEYS,
    key("tenant", BigInteger),
    value("note", String),
)
