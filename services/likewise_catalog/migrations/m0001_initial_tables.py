"""Initial tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "catalogs",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("item_count", sa.BigInteger(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_catalogs")),
    )
    op.create_table(
        "given_tags",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("spelling", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "item_id", "tag", name=op.f("pk_given_tags")),
    )
    op.create_index(
        op.f("ix_given_tags_catalog_tag_item_id"),
        "given_tags",
        ["catalog", "tag", "item_id"],
        unique=False,
    )
    op.create_table(
        "images",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "hash", name=op.f("pk_images")),
    )
    op.create_table(
        "items",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("image_hashes", sa.JSON(), nullable=False),
        sa.Column("feed_tags", sa.JSON(), nullable=False),
        sa.Column("categories", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "id", name=op.f("pk_items")),
    )
    op.create_table(
        "tag_decisions",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("spelling", sa.Text(), nullable=False),
        sa.Column("accepted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "item_id", "tag", name=op.f("pk_tag_decisions")),
    )
    op.create_index(
        op.f("ix_tag_decisions_catalog_tag_item_id"),
        "tag_decisions",
        ["catalog", "tag", "item_id"],
        unique=False,
    )
    op.create_table(
        "tag_renames",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("new_tag", sa.Text(), nullable=False),
        sa.Column("new_spelling", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "tag", name=op.f("pk_tag_renames")),
    )
