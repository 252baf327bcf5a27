"""The hierarchy service's tables."""

import zlib
from typing import Any

import sqlalchemy as sa

from likewise_runtime.tables import NAMING, Serial

metadata = sa.MetaData(naming_convention=NAMING)

LOTS = 1 << 20


def lot_of(item_id: str) -> int:
    return zlib.crc32(item_id.encode()) % LOTS


def of_a_lens(name: str, *columns: sa.Column[Any]) -> sa.Table:
    key = [sa.Column(part, sa.Text, primary_key=True) for part in ("catalog", "lens")]
    return sa.Table(name, metadata, *key, *columns)


# A lens has at most one draft and one published tree; `trees.py` tells of the other roles.
# `version` counts builds and edits; `revisions` also counts items coming and going. A provisional
# tree was built in the middle of an ingest. `reworded` counts each proposed leaf's items that have
# changed since it was named.
trees = sa.Table(
    "trees",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("catalog", sa.Text, nullable=False),
    sa.Column("lens", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("revisions", sa.BigInteger, nullable=False),
    sa.Column("metric_version", sa.Integer, nullable=False),
    sa.Column("method", sa.Text, nullable=False),
    sa.Column("depth", sa.Integer, nullable=False),
    sa.Column("width", sa.Integer, nullable=False),
    sa.Column("item_count", sa.BigInteger, nullable=False),
    sa.Column("built_count", sa.BigInteger, nullable=False),
    sa.Column("provisional", sa.Boolean, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("words", sa.JSON, nullable=False),
    sa.Column("outline", sa.JSON, nullable=False),
    sa.Column("adopted", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("collections", sa.JSON, nullable=False, server_default="{}"),
    sa.Column("filed", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("placer_key", sa.Text, nullable=False, server_default=""),
    sa.Column("unlearned", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("settlement", sa.Integer, nullable=False, server_default="0"),
    sa.Column("strayed", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("reworded", sa.JSON, nullable=False, server_default="{}"),
    sa.Index(None, "catalog", "lens", "role"),
    sqlite_autoincrement=True,
)

# `photo` is the start of the image hash that was placed, and `categories` are the merchant's as
# JSON, or empty. Samples are drawn by `lot`. `places.Place` tells of the rest.
placements = sa.Table(
    "tree_placements",
    metadata,
    sa.Column("tree", sa.BigInteger, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("leaf", sa.BigInteger, nullable=False),
    sa.Column("distance", sa.Double, nullable=False),
    sa.Column("photo", sa.Text, nullable=False),
    sa.Column("categories", sa.Text, nullable=False),
    sa.Column("standing", sa.Integer, nullable=False, server_default="0"),
    sa.Column("confidence", sa.Double),
    sa.Column("other_leaf", sa.BigInteger),
    sa.Column("lot", sa.Integer, nullable=False, server_default="0"),
    sa.Index(None, "tree", "leaf", "distance", "item_id"),
    sqlite_with_rowid=False,
)

# The placements in sum, with their confidences in bands. Only `tallies.py` writes it.
tallies = sa.Table(
    "tree_tallies",
    metadata,
    sa.Column("tree", sa.BigInteger, primary_key=True),
    sa.Column("leaf", sa.BigInteger, primary_key=True),
    sa.Column("standing", sa.Integer, primary_key=True),
    sa.Column("band", sa.Integer, primary_key=True),
    sa.Column("item_count", sa.BigInteger, nullable=False),
    sa.Column("confidence_sum", sa.Double, nullable=False),
    sqlite_with_rowid=False,
)

# The leaf that a person confirmed for an item, kept while the item is deleted.
choices = of_a_lens(
    "tree_choices",
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("leaf", sa.BigInteger, nullable=False),
)

# Items that changed while a build was running, which the new draft has to look at again.
arrivals = of_a_lens("tree_arrivals", sa.Column("item_id", sa.Text, primary_key=True))

dendrograms = of_a_lens("dendrograms", sa.Column("blob_key", sa.Text, nullable=False))

edits = of_a_lens(
    "tree_edits",
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("node", sa.BigInteger, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("earlier", sa.JSON, nullable=False),
)

edit_triplets = of_a_lens(
    "tree_edit_triplets",
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("anchor", sa.Text, nullable=False),
    sa.Column("near", sa.Text, nullable=False),
    sa.Column("far", sa.Text, nullable=False),
)

# Sorting questions, from their lease on. `groups` are the [leaf, path] pairs that were shown. A
# random check notes the leaf and confidence that its item had then. `answer_count` is 1 once it is
# answered; a row of no kind stands for a batch of imported placements, and counts them.
sort_questions = sa.Table(
    "sort_questions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("catalog", sa.Text, nullable=False),
    sa.Column("lens", sa.Text, nullable=False),
    sa.Column("number", sa.BigInteger, nullable=False),
    sa.Column("annotator", sa.Text, nullable=False),
    sa.Column("kind", sa.Integer, nullable=False),
    sa.Column("item_ids", sa.JSON, nullable=False),
    sa.Column("groups", sa.JSON, nullable=False),
    sa.Column("open", sa.Boolean, nullable=False),
    sa.Column("leased", sa.Double, nullable=False),
    sa.Column("checked_leaf", sa.BigInteger),
    sa.Column("checked_confidence", sa.Double),
    sa.Column("agreed", sa.Boolean),
    sa.Column("effort", sa.Double, nullable=False),
    sa.Column("answer_count", sa.Integer, nullable=False),
    sa.Column("choice", sa.LargeBinary),
    sa.Column("answer", sa.LargeBinary),
    sa.Column("undo", sa.JSON),
    sa.Column("holder", sa.Text, nullable=False, server_default=""),
    sa.Index(None, "catalog", "lens", "number"),
    sa.Index(None, "catalog", "lens", "open"),
)

# What a standing sorting answer says of one item. If the item already had a confirmed or given
# leaf, `upheld` tells whether it stayed there, and `earlier_annotator` who had sorted it there.
sort_judgments = of_a_lens(
    "sort_judgments",
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("question_id", sa.Text, primary_key=True),
    sa.Column("verdict", sa.Text, nullable=False),
    sa.Column("leaf", sa.BigInteger),
    sa.Column("annotator", sa.Text, nullable=False),
    sa.Column("upheld", sa.Boolean),
    sa.Column("earlier_annotator", sa.Text),
    sa.Column("created", sa.Double, nullable=False),
)

# A publisher's list of categories. `paths` is compressed JSON, from each id to its names.
standard_lists = sa.Table(
    "standard_lists",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("standard", sa.Text, primary_key=True),
    sa.Column("version", sa.Text, nullable=False),
    sa.Column("category_count", sa.Integer, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("paths", sa.LargeBinary, nullable=False),
    sa.Column("loaded", sa.Double, nullable=False),
)


def _categories(name: str, *columns: sa.Column[Any]) -> sa.Table:
    standard = sa.Column("standard", sa.Text, primary_key=True)
    return of_a_lens(name, standard, *columns, sa.Column("category", sa.Text, nullable=False))


# What is proposed for a leaf, with the path and size that it had then.
standard_groups = _categories(
    "standard_groups",
    sa.Column("node", sa.BigInteger, primary_key=True),
    sa.Column("path", sa.Text, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("confidence", sa.Double, nullable=False),
    sa.Column("alternatives", sa.JSON, nullable=False),
    sa.Column("parts", sa.JSON, nullable=False),
)

# The items of a mixed leaf for which another category is proposed than for the leaf.
standard_items = _categories(
    "standard_items",
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("node", sa.BigInteger, nullable=False),
)

standard_group_choices = _categories(
    "standard_group_choices", sa.Column("node", sa.BigInteger, primary_key=True)
)
standard_item_choices = _categories(
    "standard_item_choices", sa.Column("item_id", sa.Text, primary_key=True)
)
