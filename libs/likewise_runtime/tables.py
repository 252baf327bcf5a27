"""The tables that the runtime keeps for all services."""

import sqlalchemy as sa

from likewise_runtime.telemetry import traces

NAMING = {"ix": "ix_%(table_name)s_%(column_0_N_name)s", "pk": "pk_%(table_name)s"}
NAMING |= {"uq": "uq_%(table_name)s_%(column_0_N_name)s"}

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
"""A self-numbering primary key; SQLite numbers only plain integers."""

NEVER = 1e18
"""The `not_before` of a dead letter."""

metadata = sa.MetaData(naming_convention=NAMING)

# Times are seconds since 1970. `origin` is when the outside request came that led, through any
# chain of events and operations, to this row. `failures` counts the `attempts` that no outage
# explains. `entry` is the Redis stream entry that carries the event, if one does. `given_up_by` is
# the version of Likewise that made it a dead letter.
outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("consumer", sa.Text, nullable=False),
    sa.Column("topic", sa.Text, nullable=False),
    sa.Column("catalog", sa.Text, nullable=False),
    sa.Column("lens", sa.Text, nullable=False),
    sa.Column("item_count", sa.Integer, nullable=False),
    sa.Column("origin", sa.Double, nullable=False),
    sa.Column("not_before", sa.Double, nullable=False, default=0),
    sa.Column("attempts", sa.Integer, nullable=False, default=0),
    sa.Column("failures", sa.Integer, nullable=False, default=0),
    sa.Column("error_code", sa.Integer, nullable=False, default=0),
    sa.Column("error", sa.Text, nullable=False, default=""),
    sa.Column("entry", sa.Text, nullable=False, default=""),
    sa.Column("trace", sa.Text, nullable=False, default=traces.current),
    sa.Column("item_ids", sa.JSON, nullable=False),
    sa.Column("given_up_by", sa.Text, nullable=False, server_default=""),
    sa.Index(None, "consumer", "catalog", "id"),
    sa.Index(None, "catalog", "topic"),
    sqlite_autoincrement=True,
)

operations = sa.Table(
    "operations",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("service", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("catalog", sa.Text, nullable=False),
    sa.Column("lens", sa.Text, nullable=False),
    sa.Column("background", sa.Boolean, nullable=False),
    sa.Column("state", sa.Integer, nullable=False),
    sa.Column("stage", sa.Text, nullable=False, default=""),
    sa.Column("done", sa.BigInteger, nullable=False, default=0),
    sa.Column("total", sa.BigInteger, nullable=False, default=0),
    sa.Column("error_code", sa.Integer, nullable=False, default=0),
    sa.Column("error", sa.Text, nullable=False, default=""),
    sa.Column("origin", sa.Double, nullable=False),
    sa.Column("not_before", sa.Double, nullable=False),
    sa.Column("quiet_until", sa.Double, nullable=False),
    sa.Column("lease", sa.Text, nullable=False, default=""),
    sa.Column("lease_until", sa.Double, nullable=False, default=0),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("updated", sa.Double, nullable=False),
    sa.Column("trace", sa.Text, nullable=False, default=traces.current),
    sa.Column("params", sa.JSON, nullable=False),
    sa.Column("result", sa.LargeBinary, nullable=False, default=b""),
    sa.Index(None, "state", "service"),
    sa.Index(None, "catalog", "created"),
)

replies = sa.Table(
    "replies",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("request_type", sa.Text, primary_key=True),
    sa.Column("request_id", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("created", sa.Double, nullable=False, index=True),
    sa.Column("reply", sa.LargeBinary, nullable=False),
)

# A catalog's changes are numbered from 1 without gaps. `nonce` tells one from another that had its
# number before a restore, or in an earlier catalog of the name.
changes = sa.Table(
    "changes",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("nonce", sa.Text, nullable=False),
    sa.Column("type", sa.Text, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("item_count", sa.Integer, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
    sa.Column("item_ids", sa.JSON, nullable=False),
)

# How often a catalog of each name was deleted. It outlives them, so that a key can tell its own
# catalog from a later one.
catalog_deletions = sa.Table(
    "catalog_deletions",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("times", sa.Integer, nullable=False),
)
