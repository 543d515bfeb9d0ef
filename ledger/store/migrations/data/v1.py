"""The first format of the data store."""

from alembic.operations import Operations
from sqlalchemy import BigInteger, Boolean, Column, LargeBinary, PrimaryKeyConstraint, String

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
        Column("chain", String, nullable=False),
        Column("length", BigInteger, nullable=False),
        Column("hash", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "chain"),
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
