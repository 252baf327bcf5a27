"""Ends of grants."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    with op.batch_alter_table("access_keys", schema=None) as batch_op:
        batch_op.add_column(sa.Column("deletions", sa.JSON(), server_default="{}", nullable=False))
        batch_op.add_column(sa.Column("open_until", sa.Double(), nullable=True))
