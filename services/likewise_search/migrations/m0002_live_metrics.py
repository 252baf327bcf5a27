"""Live metrics, and the encoders that an index reads."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "search_indexes", sa.Column("encoders", sa.Text(), server_default="", nullable=False)
    )
    op.create_table(
        "search_live_metrics",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("request", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "lens", name=op.f("pk_search_live_metrics")),
    )
