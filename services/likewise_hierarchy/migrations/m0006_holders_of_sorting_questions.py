"""Holders of sorting questions."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    with op.batch_alter_table("sort_questions", schema=None) as batch_op:
        batch_op.add_column(sa.Column("holder", sa.Text(), server_default="", nullable=False))
