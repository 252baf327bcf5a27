"""Standard taxonomies."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "standard_group_choices",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("standard", sa.Text(), nullable=False),
        sa.Column("node", sa.BigInteger(), nullable=False),
        sa.Column("category", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint(
            "catalog", "lens", "standard", "node", name=op.f("pk_standard_group_choices")
        ),
    )
    op.create_table(
        "standard_groups",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("standard", sa.Text(), nullable=False),
        sa.Column("node", sa.BigInteger(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("alternatives", sa.JSON(), nullable=False),
        sa.Column("parts", sa.JSON(), nullable=False),
        sa.Column("category", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint(
            "catalog", "lens", "standard", "node", name=op.f("pk_standard_groups")
        ),
    )
    op.create_table(
        "standard_item_choices",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("standard", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("category", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint(
            "catalog", "lens", "standard", "item_id", name=op.f("pk_standard_item_choices")
        ),
    )
    op.create_table(
        "standard_items",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("standard", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("node", sa.BigInteger(), nullable=False),
        sa.Column("category", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint(
            "catalog", "lens", "standard", "item_id", name=op.f("pk_standard_items")
        ),
    )
    op.create_table(
        "standard_lists",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("standard", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("category_count", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("paths", sa.LargeBinary(), nullable=False),
        sa.Column("loaded", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "standard", name=op.f("pk_standard_lists")),
    )
