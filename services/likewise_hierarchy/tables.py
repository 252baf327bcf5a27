"""The hierarchy service's tables."""

from typing import Any

import sqlalchemy as sa

from likewise_runtime.tables import NAMING, Serial

metadata = sa.MetaData(naming_convention=NAMING)


def _of_a_lens(name: str, *columns: sa.Column[Any]) -> sa.Table:
    key = [sa.Column(part, sa.Text, primary_key=True) for part in ("catalog", "lens")]
    return sa.Table(name, metadata, *key, *columns)


# A lens has at most one draft and one published tree. A tree is staged while its rows are being
# written, and retired while they are being deleted. `version` counts builds and edits; `revision`
# also counts items coming and going. A provisional tree was built in the middle of an ingest.
trees = sa.Table(
    "trees",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("catalog", sa.Text, nullable=False),
    sa.Column("lens", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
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
    sa.Index(None, "catalog", "lens", "role"),
    sqlite_autoincrement=True,
)

# `distance` is to the leaf's centre, `held` says that a person chose the leaf, `photo` is the start
# of the image hash that was placed, and `categories` are the merchant's as JSON, or empty.
placements = sa.Table(
    "tree_placements",
    metadata,
    sa.Column("tree", sa.BigInteger, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("leaf", sa.BigInteger, nullable=False),
    sa.Column("distance", sa.Double, nullable=False),
    sa.Column("held", sa.Boolean, nullable=False),
    sa.Column("photo", sa.Text, nullable=False),
    sa.Column("categories", sa.Text, nullable=False),
    sa.Index(None, "tree", "leaf", "distance", "item_id"),
    sqlite_with_rowid=False,
)

# The leaf that a person chose for an item, kept while the item is deleted. `path` holds the nodes
# down to it, since a node is dropped with its last item.
choices = _of_a_lens(
    "tree_choices",
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("leaf", sa.BigInteger, nullable=False),
    sa.Column("path", sa.JSON, nullable=False),
)

# Items that changed while a build was running, which the new draft has to look at again.
arrivals = _of_a_lens("tree_arrivals", sa.Column("item_id", sa.Text, primary_key=True))

dendrograms = _of_a_lens("dendrograms", sa.Column("blob_key", sa.Text, nullable=False))

edits = _of_a_lens(
    "tree_edits",
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("description", sa.Text, nullable=False),
    sa.Column("node", sa.BigInteger, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("earlier", sa.JSON, nullable=False),
)

edit_triplets = _of_a_lens(
    "tree_edit_triplets",
    sa.Column("version", sa.Integer, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("anchor", sa.Text, nullable=False),
    sa.Column("near", sa.Text, nullable=False),
    sa.Column("far", sa.Text, nullable=False),
)
