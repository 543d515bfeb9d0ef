"""The first format of the key store."""

from alembic.operations import Operations
from sqlalchemy import BigInteger, Boolean, Column, LargeBinary, PrimaryKeyConstraint, String

revision = "1"
down_revision = None


def upgrade(op: Operations) -> None:
    op.create_table(
        "tenants",
        Column("tenant", BigInteger, nullable=False, autoincrement=False),
        Column("master", LargeBinary, nullable=False),
        Column("identity", LargeBinary, nullable=False),
        Column("generation", BigInteger, nullable=False),
        Column("previous", LargeBinary, nullable=False),
        Column("progress", String, nullable=False),
        PrimaryKeyConstraint("tenant"),
    )
    op.create_table(
        "rotations",
        Column("generation", BigInteger, nullable=False, autoincrement=False),
        Column("new_probe", LargeBinary, nullable=False),
        Column("old_probe", LargeBinary, nullable=False),
        Column("in_place", Boolean, nullable=False),
        Column("backup", String, nullable=False),
        Column("retired", Boolean, nullable=False),
        PrimaryKeyConstraint("generation"),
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
