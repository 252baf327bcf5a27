"""Trees, edits and dendrograms."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "dendrograms",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("blob_key", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "lens", name=op.f("pk_dendrograms")),
    )
    op.create_table(
        "tree_arrivals",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "lens", "item_id", name=op.f("pk_tree_arrivals")),
    )
    op.create_table(
        "tree_edit_triplets",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("anchor", sa.Text(), nullable=False),
        sa.Column("near", sa.Text(), nullable=False),
        sa.Column("far", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint(
            "catalog", "lens", "version", "number", name=op.f("pk_tree_edit_triplets")
        ),
    )
    op.create_table(
        "tree_edits",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("node", sa.BigInteger(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("earlier", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "lens", "version", name=op.f("pk_tree_edits")),
    )
    op.create_table(
        "tree_placements",
        sa.Column("tree", sa.BigInteger(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("leaf", sa.BigInteger(), nullable=False),
        sa.Column("distance", sa.Double(), nullable=False),
        sa.Column("held", sa.Boolean(), nullable=False),
        sa.Column("photo", sa.Text(), nullable=False),
        sa.Column("categories", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("tree", "item_id", name=op.f("pk_tree_placements")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        op.f("ix_tree_placements_tree_leaf_distance_item_id"),
        "tree_placements",
        ["tree", "leaf", "distance", "item_id"],
        unique=False,
    )
    op.create_table(
        "trees",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("lens", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("metric_version", sa.Integer(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("item_count", sa.BigInteger(), nullable=False),
        sa.Column("built_count", sa.BigInteger(), nullable=False),
        sa.Column("provisional", sa.Boolean(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("words", sa.JSON(), nullable=False),
        sa.Column("outline", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_trees")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_trees_catalog_lens_role"), "trees", ["catalog", "lens", "role"], unique=False
    )
