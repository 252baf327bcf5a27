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
# empty until its photo has features. `content` identifies all the inputs that have features, unless
# that is the photo alone. `edition` is that of its rows in `tag_scores`.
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
    sa.Column("content", sa.Text, nullable=False, server_default=""),
    sa.Index(None, "catalog", "decided"),
)

# Automatic tags are stored as suggested, so that a new precision target rewrites no row here.
# `ground` says which of the tag's thresholds holds for the row: see `Tagger.grounds`.
tag_scores = sa.Table(
    "tag_scores",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("tag", sa.Text, primary_key=True),
    sa.Column("state", sa.Integer, nullable=False),
    sa.Column("score", sa.Double, nullable=False),
    sa.Column("ground", sa.Integer, nullable=False, server_default="0"),
    sa.Index(None, "catalog", "tag", "state", "score", "item_id", "ground"),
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

# `precisions` is the tag's precision curves, from which any target's thresholds follow.
# `threshold` is that of ground 0, and `further_thresholds` those of the others.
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
    sa.Column("further_thresholds", sa.JSON, nullable=False, server_default="[]"),
)

# The related products that update files have proposed for a product, a list for each file and the
# latest first. They tell Likewise's links from the shop's own in later feeds.
store_links = sa.Table(
    "store_links",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("store", sa.Text, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("offers", sa.JSON, nullable=False),
)
