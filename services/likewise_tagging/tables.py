"""The tagging service's tables."""

import sqlalchemy as sa

from likewise_runtime.tables import NAMING

metadata = sa.MetaData(naming_convention=NAMING)

UNSCORED = -1.0
NEVER = 2.0
"""The threshold of a tag that is never automatic."""

# `model_key` and `words_key` are blobs, empty when there is none. `edition` changes with either.
# `changes` counts the items that changed since the fit; `outdated` asks for a refit regardless.
taggers = sa.Table(
    "taggers",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("method", sa.Text, nullable=False),
    sa.Column("precision", sa.Double, nullable=False),
    sa.Column("edition", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("model_key", sa.Text, nullable=False),
    sa.Column("words_key", sa.Text, nullable=False),
    sa.Column("fitted", sa.Double, nullable=False),
    sa.Column("tagged_count", sa.BigInteger, nullable=False),
    sa.Column("changes", sa.BigInteger, nullable=False),
    sa.Column("outdated", sa.BigInteger, nullable=False),
    sa.Column("decisions", sa.BigInteger, nullable=False),
    sa.Column("words", sa.JSON, nullable=False),
    sa.Column("summary", sa.JSON, nullable=False),
)

# What the catalog service last said of each item, so that a fit reads one table. `image_hash` is
# empty until the item has features. `edition` is that of its rows in `tag_scores`.
tagged_items = sa.Table(
    "tagged_items",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("image_hash", sa.Text, nullable=False),
    sa.Column("has_text", sa.Boolean, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("edition", sa.Text, nullable=False),
    sa.Column("decided", sa.Double, nullable=False),
    sa.Column("known", sa.JSON, nullable=False),
    sa.Index(None, "catalog", "decided"),
)

# Automatic tags are stored as suggested, so that a new precision target rewrites no row here.
tag_scores = sa.Table(
    "tag_scores",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("tag", sa.Text, primary_key=True),
    sa.Column("state", sa.Integer, nullable=False),
    sa.Column("score", sa.Double, nullable=False),
    sa.Index(None, "catalog", "tag", "state", "score", "item_id"),
    sqlite_with_rowid=False,
)

tag_doubts = sa.Table(
    "tag_doubts",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("tag", sa.Text, primary_key=True),
    sa.Column("score", sa.Double, nullable=False),
    sa.Column("doubt", sa.Double, nullable=False),
    sa.Column("alternative", sa.Text, nullable=False),
    sa.Column("alternative_score", sa.Double, nullable=False),
    sa.Index(None, "catalog", "doubt", "item_id", "tag"),
)

# `precisions` is the tag's precision curve, from which any target's threshold follows.
# `untaught` counts the decisions that other items' scores do not show yet.
tag_facts = sa.Table(
    "tag_facts",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("tag", sa.Text, primary_key=True),
    sa.Column("spelling", sa.Text, nullable=False),
    sa.Column("threshold", sa.Double, nullable=False, default=NEVER),
    sa.Column("untaught", sa.BigInteger, nullable=False, default=0),
    sa.Column("precisions", sa.JSON, nullable=False, default=list),
)
