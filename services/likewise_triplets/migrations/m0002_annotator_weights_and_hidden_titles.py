"""Annotator weights and hidden titles."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "triplets_annotator_weights",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("annotator", sa.Text(), nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint(
            "catalog", "lens", "annotator", name=op.f("pk_triplets_annotator_weights")
        ),
    )
    with op.batch_alter_table("triplets_lenses", schema=None) as batch_op:
        batch_op.add_column(
            sa.Column("hide_titles", sa.Boolean(), server_default=sa.false(), nullable=False)
        )
