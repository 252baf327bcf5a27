"""Categories in indexes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    with op.batch_alter_table("search_indexes", schema=None) as batch_op:
        batch_op.add_column(
            sa.Column("has_categories", sa.Boolean(), server_default=sa.false(), nullable=False)
        )
