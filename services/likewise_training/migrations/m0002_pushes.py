"""Keep version 0's encoders, and what is needed to push a live metric and people's weights."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "training_lenses", sa.Column("switches", sa.Integer(), server_default="0", nullable=False)
    )
    op.add_column(
        "training_lenses",
        sa.Column("weights_due", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
    op.add_column(
        "training_lenses", sa.Column("encoders", sa.Text(), server_default="", nullable=False)
    )
    op.execute(
        "UPDATE training_lenses SET weights_due = TRUE WHERE (catalog, lens) IN "
        "(SELECT catalog, lens FROM training_annotators)"
    )
