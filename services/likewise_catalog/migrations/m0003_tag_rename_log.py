"""Tag rename log."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "tag_rename_log",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("rename", sa.LargeBinary(), nullable=False),
        sa.Column("renames", sa.JSON(), nullable=False),
        sa.Column("decisions", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tag_rename_log")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("tag_rename_log", schema=None) as batch_op:
        batch_op.create_index(
            batch_op.f("ix_tag_rename_log_catalog_id"), ["catalog", "id"], unique=False
        )
