"""An index may keep the shards of the one that it replaces."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column(
        "search_indexes", sa.Column("shards_of", sa.Text(), server_default="", nullable=False)
    )
