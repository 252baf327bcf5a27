"""The gateway's tables. `hash` is the SHA-256 of a secret; no secret is stored."""

import sqlalchemy as sa

from likewise_runtime.tables import NAMING

metadata = sa.MetaData(naming_convention=NAMING)

# `catalogs` is empty for a key to all of them. `deletions` holds how often each had been deleted
# when the key was made, if ever. `accepted` is when an invitation was used, and `open_until` how
# long its link works after its holder signed out.
keys = sa.Table(
    "access_keys",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("hash", sa.Text, nullable=False, unique=True),
    sa.Column("salt", sa.Text, nullable=False),
    sa.Column("request_digest", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Integer, nullable=False),
    sa.Column("catalogs", sa.JSON, nullable=False),
    sa.Column("rate_limit", sa.Double, nullable=False),
    sa.Column("invitation", sa.Boolean, nullable=False),
    sa.Column("creator", sa.Text, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("expires", sa.Double),
    sa.Column("accepted", sa.Double),
    sa.Column("revoked", sa.Double),
    sa.Column("deletions", sa.JSON, nullable=False, server_default="{}"),
    sa.Column("open_until", sa.Double),
)

sessions = sa.Table(
    "access_sessions",
    metadata,
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("key_id", sa.Text, nullable=False, index=True),
    sa.Column("expires", sa.Double, nullable=False),
)

# `deletions` is how often the catalog had been deleted when the key was made.
publishable_keys = sa.Table(
    "access_publishable_keys",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("catalog", sa.Text, nullable=False, index=True),
    sa.Column("deletions", sa.Integer, nullable=False),
    sa.Column("request_id", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("origins", sa.JSON, nullable=False),
    sa.Column("attributes", sa.JSON, nullable=False),
    sa.Column("rate_limit", sa.Double, nullable=False),
    sa.Column("creator", sa.Text, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("revoked", sa.Double),
)
