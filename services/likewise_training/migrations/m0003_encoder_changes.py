"""Remember a catalog's last change of encoders, so that it can be rolled back."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "training_encoder_changes",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("operation", sa.Text(), nullable=False),
        sa.Column("encoders", sa.Text(), nullable=False),
        sa.Column("versions", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", name=op.f("pk_training_encoder_changes")),
    )
