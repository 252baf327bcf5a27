"""The embedding service's tables."""

import sqlalchemy as sa

from likewise_runtime.storage.locations import location_columns
from likewise_runtime.tables import NAMING

metadata = sa.MetaData(naming_convention=NAMING)

# How a catalog's features are made. `kind` is "image" or "text"; `recipe` digests the settings.
feature_sets = sa.Table(
    "feature_sets",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("recipe", sa.Text, nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
)

feature_rows = sa.Table(
    "feature_rows",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    *location_columns(),
    sa.Index(None, "catalog", "kind", "position", "sample_key"),
)

# Every feature row that was ever computed, so that no image is embedded twice.
computed_features = sa.Table(
    "computed_features",
    metadata,
    sa.Column("recipe", sa.Text, primary_key=True),
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("shard", sa.Text, nullable=False, index=True),
    sa.Column("row", sa.Integer, nullable=False),
)
