"""The first format of the key store."""

from alembic.operations import Operations
from sqlalchemy import BigInteger, Column, LargeBinary, PrimaryKeyConstraint, String

revision = "1"
down_revision = None


def upgrade(op: Operations) -> None:
    op.create_table(
        "tenants",
        Column("tenant", BigInteger, nullable=False, autoincrement=False),
        Column("master", LargeBinary, nullable=False),
        Column("identity", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant"),
    )
    op.create_table(
        "keys",
        Column("tenant", BigInteger, nullable=False),
        Column("id", String, nullable=False),
        Column("wrapped", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "id"),
    )
    op.create_table(
        "pseudonyms",
        Column("tenant", BigInteger, nullable=False),
        Column("id", String, nullable=False),
        Column("blinded", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "id"),
    )
    op.create_index("pseudonyms_by_name", "pseudonyms", ["tenant", "blinded"], unique=True)
    op.create_table(
        "tombstones",
        Column("tenant", BigInteger, nullable=False),
        Column("id", String, nullable=False),
        Column("entry", BigInteger, nullable=False),
        Column("signature", LargeBinary, nullable=False),
        PrimaryKeyConstraint("tenant", "id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "checkpoints",
        Column("tenant", BigInteger, nullable=False, autoincrement=False),
        Column("note", String, nullable=False),
        PrimaryKeyConstraint("tenant"),
    )
