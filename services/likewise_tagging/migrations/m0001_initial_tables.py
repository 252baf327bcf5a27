"""Initial tables.."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "tag_doubts",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("doubt", sa.Double(), nullable=False),
        sa.Column("alternative", sa.Text(), nullable=False),
        sa.Column("alternative_score", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "item_id", "tag", name=op.f("pk_tag_doubts")),
    )
    op.create_index(
        op.f("ix_tag_doubts_catalog_doubt_item_id_tag"),
        "tag_doubts",
        ["catalog", "doubt", "item_id", "tag"],
        unique=False,
    )
    op.create_table(
        "tag_facts",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("spelling", sa.Text(), nullable=False),
        sa.Column("threshold", sa.Double(), nullable=False),
        sa.Column("untaught", sa.BigInteger(), nullable=False),
        sa.Column("precisions", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "tag", name=op.f("pk_tag_facts")),
    )
    op.create_table(
        "tag_scores",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("tag", sa.Text(), nullable=False),
        sa.Column("state", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "item_id", "tag", name=op.f("pk_tag_scores")),
        sqlite_with_rowid=False,
    )
    op.create_index(
        op.f("ix_tag_scores_catalog_tag_state_score_item_id"),
        "tag_scores",
        ["catalog", "tag", "state", "score", "item_id"],
        unique=False,
    )
    op.create_table(
        "tagged_items",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("image_hash", sa.Text(), nullable=False),
        sa.Column("has_text", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("edition", sa.Text(), nullable=False),
        sa.Column("decided", sa.Double(), nullable=False),
        sa.Column("known", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "item_id", name=op.f("pk_tagged_items")),
    )
    op.create_index(
        op.f("ix_tagged_items_catalog_decided"),
        "tagged_items",
        ["catalog", "decided"],
        unique=False,
    )
    op.create_table(
        "taggers",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("method", sa.Text(), nullable=False),
        sa.Column("precision", sa.Double(), nullable=False),
        sa.Column("edition", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("model_key", sa.Text(), nullable=False),
        sa.Column("words_key", sa.Text(), nullable=False),
        sa.Column("fitted", sa.Double(), nullable=False),
        sa.Column("tagged_count", sa.BigInteger(), nullable=False),
        sa.Column("changes", sa.BigInteger(), nullable=False),
        sa.Column("outdated", sa.BigInteger(), nullable=False),
        sa.Column("decisions", sa.BigInteger(), nullable=False),
        sa.Column("words", sa.JSON(), nullable=False),
        sa.Column("summary", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", name=op.f("pk_taggers")),
    )
