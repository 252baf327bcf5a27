"""Words and grounds."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    with op.batch_alter_table("tag_facts", schema=None) as batch_op:
        batch_op.add_column(
            sa.Column("further_thresholds", sa.JSON(), server_default="[]", nullable=False)
        )

    with op.batch_alter_table("tag_scores", schema=None) as batch_op:
        batch_op.add_column(sa.Column("ground", sa.Integer(), server_default="0", nullable=False))
        batch_op.drop_index(batch_op.f("ix_tag_scores_catalog_tag_state_score_item_id"))
        batch_op.create_index(
            batch_op.f("ix_tag_scores_catalog_tag_state_score_item_id_ground"),
            ["catalog", "tag", "state", "score", "item_id", "ground"],
            unique=False,
        )

    with op.batch_alter_table("tagged_items", schema=None) as batch_op:
        batch_op.add_column(sa.Column("content", sa.Text(), server_default="", nullable=False))
