"""The search service's tables."""

import sqlalchemy as sa

from likewise_runtime.storage.locations import location_columns
from likewise_runtime.tables import NAMING

metadata = sa.MetaData(naming_convention=NAMING)

# `state` is "building", "live" or "retired". `built_count` is the size when it was last built
# whole, and `changed` when it entered its state. `encoders` is empty if its metric recorded none.
# `changed_count` is how often an item was written since. `attributes` has, as JSON, the type of
# each attribute that has a payload index; it is null until an index of the first release has been
# given its payloads. `shards_of` is the index under whose prefix its shards lie, if not its own.
indexes = sa.Table(
    "search_indexes",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("catalog", sa.Text, nullable=False),
    sa.Column("lens", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("metric_version", sa.Integer, nullable=False),
    sa.Column("weights_key", sa.Text, nullable=False),
    sa.Column("encoders", sa.Text, nullable=False, server_default=""),
    sa.Column("dimension", sa.Integer, nullable=False, default=0),
    sa.Column("item_count", sa.BigInteger, nullable=False, default=0),
    sa.Column("built_count", sa.BigInteger, nullable=False, default=0),
    sa.Column("changed", sa.Double, nullable=False),
    sa.Column("changed_count", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("attributes", sa.Text, default="{}"),
    sa.Column("shards_of", sa.Text, nullable=False, server_default=""),
    sa.Index(None, "catalog", "lens"),
)

# What each lens's index is to follow: the newest SetLiveMetricRequest.
live_metrics = sa.Table(
    "search_live_metrics",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("lens", sa.Text, primary_key=True),
    sa.Column("request", sa.LargeBinary, nullable=False),
)

vector_rows = sa.Table(
    "vector_rows",
    metadata,
    sa.Column("index_id", sa.Text, primary_key=True),
    *location_columns(),
    sa.Index(None, "index_id", "position", "sample_key"),
)

# Items that changed while an index was being built; it catches up on them before it goes live.
missed_items = sa.Table(
    "missed_items",
    metadata,
    sa.Column("index_id", sa.Text, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
)

duplicate_members = sa.Table(
    "duplicate_members",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("group_number", sa.Integer, nullable=False),
    sa.Column("distance", sa.Double, nullable=False),
    sa.Index(None, "catalog", "group_number"),
)

# A catalog's last look for duplicates. `touched` is when an item last came or changed.
duplicate_scans = sa.Table(
    "duplicate_scans",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("started", sa.Double, nullable=False, default=0),
    sa.Column("touched", sa.Double, nullable=False, default=0),
    sa.Column("result", sa.LargeBinary),
)

# Two items that share a dismissal are not duplicates of each other, unless it `stays` for both.
# `member` is the item's row of `duplicate_members` before it, for an undo.
dismissals = sa.Table(
    "duplicate_dismissals",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("dismissal", sa.Text, primary_key=True),
    sa.Column("stays", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("created", sa.Double, nullable=False, server_default="0"),
    sa.Column("member", sa.JSON),
)
