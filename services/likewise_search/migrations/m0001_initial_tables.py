"""Initial tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "duplicate_dismissals",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("dismissal", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint(
            "catalog", "item_id", "dismissal", name=op.f("pk_duplicate_dismissals")
        ),
    )
    op.create_table(
        "duplicate_members",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("group_number", sa.Integer(), nullable=False),
        sa.Column("distance", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "item_id", name=op.f("pk_duplicate_members")),
    )
    op.create_index(
        op.f("ix_duplicate_members_catalog_group_number"),
        "duplicate_members",
        ["catalog", "group_number"],
        unique=False,
    )
    op.create_table(
        "missed_items",
        sa.Column("index_id", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("index_id", "item_id", name=op.f("pk_missed_items")),
    )
    op.create_table(
        "search_indexes",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("metric_version", sa.Integer(), nullable=False),
        sa.Column("weights_key", sa.Text(), nullable=False),
        sa.Column("dimension", sa.Integer(), nullable=False),
        sa.Column("item_count", sa.BigInteger(), nullable=False),
        sa.Column("built_count", sa.BigInteger(), nullable=False),
        sa.Column("changed", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_search_indexes")),
    )
    op.create_index(
        op.f("ix_search_indexes_catalog_lens"), "search_indexes", ["catalog", "lens"], unique=False
    )
    op.create_table(
        "vector_rows",
        sa.Column("index_id", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("shard", sa.Text(), nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("sample_key", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("index_id", "item_id", "position", name=op.f("pk_vector_rows")),
    )
    op.create_index(
        op.f("ix_vector_rows_index_id_position_sample_key"),
        "vector_rows",
        ["index_id", "position", "sample_key"],
        unique=False,
    )
