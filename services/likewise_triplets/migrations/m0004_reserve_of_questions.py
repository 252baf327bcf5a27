"""Reserve of questions."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    with op.batch_alter_table("triplets_queue", schema=None) as batch_op:
        batch_op.add_column(
            sa.Column("reserve", sa.Boolean(), server_default=sa.false(), nullable=False)
        )
        batch_op.drop_index(batch_op.f("ix_triplets_queue_catalog_lens_id"))
        batch_op.create_index(
            batch_op.f("ix_triplets_queue_catalog_lens_reserve_id"),
            ["catalog", "lens", "reserve", "id"],
            unique=False,
        )
