"""Initial tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "computed_features",
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("shard", sa.Text(), nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("recipe", "hash", name=op.f("pk_computed_features")),
    )
    op.create_index(
        op.f("ix_computed_features_shard"), "computed_features", ["shard"], unique=False
    )
    op.create_table(
        "feature_rows",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("shard", sa.Text(), nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("sample_key", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint(
            "catalog", "kind", "item_id", "position", name=op.f("pk_feature_rows")
        ),
    )
    op.create_index(
        op.f("ix_feature_rows_catalog_kind_position_sample_key"),
        "feature_rows",
        ["catalog", "kind", "position", "sample_key"],
        unique=False,
    )
    op.create_table(
        "feature_sets",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "kind", name=op.f("pk_feature_sets")),
    )
