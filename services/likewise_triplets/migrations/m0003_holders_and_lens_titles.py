"""Holders and lens titles."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    with op.batch_alter_table("triplets_leases", schema=None) as batch_op:
        batch_op.add_column(sa.Column("holder", sa.Text(), server_default="", nullable=False))

    with op.batch_alter_table("triplets_lenses", schema=None) as batch_op:
        batch_op.add_column(sa.Column("title", sa.Text(), server_default="", nullable=False))
