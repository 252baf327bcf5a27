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
        "downloads",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("url_hash", sa.Text(), nullable=False),
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("etag", sa.Text(), nullable=False),
        sa.Column("last_modified", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "url_hash", name=op.f("pk_downloads")),
    )
    op.create_index(
        op.f("ix_downloads_catalog_hash"), "downloads", ["catalog", "hash"], unique=False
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
        sa.Column("uses", sa.Integer(), nullable=False),
        sa.Column("touched", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "hash", name=op.f("pk_images")),
    )
    op.create_index(op.f("ix_images_uses_touched"), "images", ["uses", "touched"], unique=False)
    op.create_table(
        "import_failures",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("import_id", sa.BigInteger(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("item_stored", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_import_failures")),
    )
    op.create_index(
        op.f("ix_import_failures_import_id_id"),
        "import_failures",
        ["import_id", "id"],
        unique=False,
    )
    op.create_table(
        "imports",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("operation_id", sa.Text(), nullable=False),
        sa.Column("retry", sa.Boolean(), nullable=False),
        sa.Column("feed_time", sa.Double(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("total", sa.BigInteger(), nullable=False),
        sa.Column("added", sa.BigInteger(), nullable=False),
        sa.Column("changed", sa.BigInteger(), nullable=False),
        sa.Column("unchanged", sa.BigInteger(), nullable=False),
        sa.Column("failed", sa.BigInteger(), nullable=False),
        sa.Column("failure_count", sa.BigInteger(), nullable=False),
        sa.Column("removed", sa.BigInteger(), nullable=False),
        sa.Column("stored", sa.BigInteger(), nullable=False),
        sa.Column("prune_refusal", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_imports")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        op.f("ix_imports_catalog_source_id"), "imports", ["catalog", "source", "id"], unique=False
    )
    op.create_table(
        "items",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("image_hashes", sa.JSON(), nullable=False),
        sa.Column("feed_tags", sa.JSON(), nullable=False),
        sa.Column("categories", sa.JSON(), nullable=False),
        sa.Column("image_sources", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "id", name=op.f("pk_items")),
    )
    op.create_table(
        "listings",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("import_id", sa.BigInteger(), nullable=False),
        sa.Column("store_record", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "item_id", "source", name=op.f("pk_listings")),
    )
    op.create_index(
        op.f("ix_listings_catalog_source_import_id"),
        "listings",
        ["catalog", "source", "import_id"],
        unique=False,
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
    op.create_table(
        "uploads",
        sa.Column("catalog", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("feed_time", sa.Double(), nullable=False),
        sa.Column("touched", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("catalog", "id", name=op.f("pk_uploads")),
    )
