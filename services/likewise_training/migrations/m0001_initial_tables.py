"""Initial tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "training_annotators",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("report", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "lens", "name", name=op.f("pk_training_annotators")),
    )
    op.create_table(
        "training_lenses",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("live_version", sa.Integer(), nullable=False),
        sa.Column("held", sa.Boolean(), nullable=False),
        sa.Column("curve", sa.LargeBinary(), nullable=False),
        sa.Column("studied", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "lens", name=op.f("pk_training_lenses")),
    )
    op.create_table(
        "training_metrics",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("has_been_live", sa.Boolean(), nullable=False),
        sa.Column("fold_keys", sa.JSON(), nullable=False),
        sa.Column("result", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "lens", "version", name=op.f("pk_training_metrics")),
    )
