"""The catalog service's tables."""

import sqlalchemy as sa

from likewise_runtime.tables import NAMING

metadata = sa.MetaData(naming_convention=NAMING)

catalogs = sa.Table(
    "catalogs",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("item_count", sa.BigInteger, nullable=False, default=0),
    sa.Column("created", sa.Double, nullable=False),
)

items = sa.Table(
    "items",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("title", sa.Text, nullable=False),
    sa.Column("image_hashes", sa.JSON, nullable=False),
    sa.Column("feed_tags", sa.JSON, nullable=False),
    sa.Column("categories", sa.JSON, nullable=False),
)

images = sa.Table(
    "images",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("media_type", sa.Text, nullable=False),
    sa.Column("width", sa.Integer, nullable=False),
    sa.Column("height", sa.Integer, nullable=False),
)

# `feed_tags` after renames, one row a tag.
given_tags = sa.Table(
    "given_tags",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("tag", sa.Text, primary_key=True),
    sa.Column("spelling", sa.Text, nullable=False),
    sa.Index(None, "catalog", "tag", "item_id"),
)

# These outlive their items, so that an id which returns regains them.
tag_decisions = sa.Table(
    "tag_decisions",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("tag", sa.Text, primary_key=True),
    sa.Column("spelling", sa.Text, nullable=False),
    sa.Column("accepted", sa.Boolean, nullable=False),
    sa.Index(None, "catalog", "tag", "item_id"),
)

tag_renames = sa.Table(
    "tag_renames",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("tag", sa.Text, primary_key=True),
    sa.Column("new_tag", sa.Text, nullable=False),
    sa.Column("new_spelling", sa.Text, nullable=False),
)
