"""The embedding service's tables."""

import sqlalchemy as sa

from likewise_runtime.storage.locations import location_columns
from likewise_runtime.tables import NAMING

metadata = sa.MetaData(naming_convention=NAMING)

# The fields of `EncoderLists`.
encoder_lists = sa.Table(
    "encoder_lists",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("first", sa.Text, nullable=False),
    sa.Column("live", sa.Text, nullable=False),
    sa.Column("staged", sa.Text, nullable=False),
    sa.Column("previous", sa.Text, nullable=False),
    sa.Column("image_text", sa.Text, nullable=False),
    sa.Column("switched", sa.Float, nullable=False),
    sa.Column("words", sa.Text, nullable=False),
    sa.Column("lack", sa.Text, nullable=False),
    sa.Column("vector_width", sa.Integer, nullable=False),
    sa.Column("skipped", sa.Boolean, nullable=False),
)

# The first release's record of a catalog's models. It lacks their widths, which only shards tell,
# so its rows become `encoder_lists` when they are first read, and not in a migration.
feature_sets = sa.Table(
    "feature_sets",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("recipe", sa.Text, nullable=False),
    sa.Column("settings", sa.JSON, nullable=False),
)

# `kind` is the `EncoderLists.label` of the encoder that made the row.
feature_rows = sa.Table(
    "feature_rows",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    *location_columns(),
    sa.Index(None, "catalog", "kind", "position", "sample_key"),
)

# Every feature row that was ever computed, so that nothing is embedded twice. `recipe` is the
# encoder's key.
computed_features = sa.Table(
    "computed_features",
    metadata,
    sa.Column("recipe", sa.Text, primary_key=True),
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("shard", sa.Text, nullable=False, index=True),
    sa.Column("row", sa.Integer, nullable=False),
)
