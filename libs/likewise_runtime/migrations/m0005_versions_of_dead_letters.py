"""Which version gave up on each dead letter."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("outbox", sa.Column("given_up_by", sa.Text(), server_default="", nullable=False))
