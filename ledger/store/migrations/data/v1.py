"""The first format of the data store."""

from alembic.operations import Operations
from sqlalchemy import (
    ARRAY,
    REAL,
    BigInteger,
    Boolean,
    Column,
    LargeBinary,
    PrimaryKeyConstraint,
    String,
)

revision = "1"
down_revision = None


def upgrade(op: Operations) -> None:
    op.create_table(
        "entries",
        Column("tenant", BigInteger, nullable=False),
        Column("entry", BigInteger, nullable=False),
        Column("nodes", LargeBinary, nullable=False),
        Column("signature", LargeBinary, nullable=False),
        Column("body", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "entry"),
    )
    op.create_table(
        "records",
        Column("tenant", BigInteger, nullable=False),
        Column("id", String, nullable=False),
        Column("chain", String, nullable=False),
        Column("sealed", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "id"),
    )
    op.create_table(
        "expiries",
        Column("tenant", BigInteger, nullable=False),
        Column("expires_at", BigInteger, nullable=False),
        Column("id", String, nullable=False),
        PrimaryKeyConstraint("tenant", "expires_at", "id"),
        sqlite_with_rowid=False,
    )
    op.create_index("expiries_by_record", "expiries", ["tenant", "id"])
    op.create_table(
        "changes",
        Column("tenant", BigInteger, nullable=False),
        Column("chain", String, nullable=False),
        Column("position", BigInteger, nullable=False),
        Column("record", String, nullable=False),
        Column("action", String, nullable=False),
        Column("reason", String, nullable=False),
        Column("other", String, nullable=False),
        Column("at", BigInteger, nullable=False),
        Column("entry", BigInteger, nullable=False),
        PrimaryKeyConstraint("tenant", "chain", "position"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "heads",
        Column("tenant", BigInteger, nullable=False),
        Column("bucket", BigInteger, nullable=False),
        Column("chain", String, nullable=False),
        Column("length", BigInteger, nullable=False),
        Column("hash", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "bucket", "chain"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "head_map",
        Column("tenant", BigInteger, nullable=False),
        Column("place", BigInteger, nullable=False),
        Column("children", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "place"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sightings",
        Column("tenant", BigInteger, nullable=False),
        Column("session", String, nullable=False),
        Column("position", BigInteger, nullable=False),
        Column("record", String, nullable=False),
        Column("how", String, nullable=False),
        Column("untrusted", Boolean, nullable=False),
        Column("tag", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "session", "position"),
        sqlite_with_rowid=False,
    )
    op.create_index("sightings_by_record", "sightings", ["tenant", "record"])
    op.create_table(
        "vectors",
        Column("tenant", BigInteger, nullable=False),
        Column("id", String, nullable=False),
        Column("chain", String, nullable=False),
        Column("model", LargeBinary, nullable=False),
        Column("sealed", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "id"),
    )
    op.create_table(
        "vector_index",
        Column("tenant", BigInteger, nullable=False),
        Column("id", String, nullable=False),
        Column("chain", String, nullable=False),
        Column("length", BigInteger, nullable=False),
        Column(
            "terms", LargeBinary().with_variant(ARRAY(BigInteger), "postgresql"), nullable=False
        ),
        Column("rotated", LargeBinary().with_variant(ARRAY(REAL), "postgresql"), nullable=False),
        Column("tag", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "id"),
    )
    op.create_index("vector_index_by_chain", "vector_index", ["tenant", "chain"])
    if op.get_bind().dialect.name == "postgresql":
        # Statistics would keep samples of erased rows.
        for name in ("vectors.sealed", "vector_index.terms", "vector_index.rotated"):
            op.execute("ALTER TABLE {} ALTER {} SET STATISTICS 0".format(*name.split(".")))
    op.create_table(
        "staged",
        Column("tenant", BigInteger, nullable=False),
        Column("id", String, nullable=False),
        Column("position", BigInteger, nullable=False),
        Column("expires_at", BigInteger, nullable=False),
        Column("sealed", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "id", "position"),
    )
    op.create_table(
        "requests",
        Column("tenant", BigInteger, nullable=False),
        Column("tag", String, nullable=False),
        Column("expires_at", BigInteger, nullable=False),
        Column("result", String, nullable=False),
        Column("fingerprint", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "tag"),
    )
    op.create_index("requests_by_expiry", "requests", ["tenant", "expires_at"])
    op.create_table(
        "audit_index",
        Column("tenant", BigInteger, nullable=False),
        Column("term", String, nullable=False),
        Column("time", BigInteger, nullable=False),
        Column("entry", BigInteger, nullable=False),
        Column("item", BigInteger, nullable=False),
        Column("record", String, nullable=False),
        PrimaryKeyConstraint("tenant", "term", "time", "entry", "item"),
        sqlite_with_rowid=False,
    )
    op.create_index("audit_index_by_record", "audit_index", ["tenant", "record"])
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE audit_index ALTER term SET STATISTICS 0")
    op.create_table(
        "audit_progress",
        Column("tenant", BigInteger, nullable=False),
        Column("size", BigInteger, nullable=False),
        Column("tag", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant"),
    )
    op.create_table(
        "viewers",
        Column("tenant", BigInteger, nullable=False),
        Column("id", String, nullable=False),
        Column("owner", String, nullable=False),
        Column("sealed", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "id"),
    )
    op.create_index("viewers_by_owner", "viewers", ["tenant", "owner"])
    op.create_table(
        "verifications",
        Column("tenant", BigInteger, nullable=False),
        Column("sealed", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant"),
    )
