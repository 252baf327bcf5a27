"""Attributes in indexes."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    with op.batch_alter_table("search_indexes", schema=None) as batch_op:
        batch_op.add_column(
            sa.Column("changed_count", sa.BigInteger(), server_default="0", nullable=False)
        )
        batch_op.add_column(sa.Column("attributes", sa.Text(), nullable=True))
        batch_op.drop_column("has_categories")
