"""The catalog service's tables."""

import sqlalchemy as sa

from likewise_runtime.tables import NAMING, Serial

metadata = sa.MetaData(naming_convention=NAMING)

catalogs = sa.Table(
    "catalogs",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("item_count", sa.BigInteger, nullable=False, default=0),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("vector_length", sa.Integer, nullable=False, server_default="0"),
    sa.Column("title", sa.Text, nullable=False, server_default=""),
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
    # The hash behind each path or URL, so that an image which fails one night is not lost.
    sa.Column("image_sources", sa.JSON, nullable=False),
    # An `Item` with only this field, serialised: a patch then converts nothing.
    sa.Column("attributes", sa.LargeBinary),
    sa.Column("description", sa.Text),
    # Little-endian 32-bit floats.
    sa.Column("vector", sa.LargeBinary),
    # `Draft.digest` of the ingest that wrote the row. Any other write must clear it.
    sa.Column("digest", sa.LargeBinary),
)

attribute_types = sa.Table(
    "attribute_types",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("type", sa.Text, nullable=False),
)

images = sa.Table(
    "images",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("media_type", sa.Text, nullable=False),
    sa.Column("width", sa.Integer, nullable=False),
    sa.Column("height", sa.Integer, nullable=False),
    sa.Column("uses", sa.Integer, nullable=False, default=0),
    sa.Column("touched", sa.Double, nullable=False),
    sa.Index(None, "uses", "touched"),
)

# What each URL last gave, for conditional requests. URLs are too long for a key of their own.
downloads = sa.Table(
    "downloads",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("url_hash", sa.Text, primary_key=True),
    sa.Column("hash", sa.Text, nullable=False),
    sa.Column("etag", sa.Text, nullable=False),
    sa.Column("last_modified", sa.Text, nullable=False),
    sa.Index(None, "catalog", "hash"),
)

uploads = sa.Table(
    "uploads",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("file_name", sa.Text, nullable=False),
    sa.Column("feed_time", sa.Double, nullable=False),
    sa.Column("touched", sa.Double, nullable=False),
)

# `options` is a SourceOptions, or null if no import has said how it was read.
sources = sa.Table(
    "sources",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("options", sa.LargeBinary),
    sa.Column("url", sa.Text, nullable=False, server_default=""),
    sa.Column("every_hours", sa.Integer, nullable=False, server_default="0"),
    sa.Column("prune", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("next_sync", sa.Double, nullable=False, server_default="0"),
    sa.Column("sync_operation", sa.Text, nullable=False, server_default=""),
    sa.Column("sync_error", sa.Text, nullable=False, server_default=""),
)

imports = sa.Table(
    "imports",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("catalog", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("format", sa.Text, nullable=False),
    sa.Column("operation_id", sa.Text, nullable=False),
    sa.Column("retry", sa.Boolean, nullable=False),
    sa.Column("feed_time", sa.Double, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    *(
        sa.Column(count, sa.BigInteger, nullable=False, default=0)
        for count in (
            "total",
            "added",
            "changed",
            "unchanged",
            "failed",
            "failure_count",
            "removed",
            "stored",
        )
    ),
    sa.Column("prune_refusal", sa.Text, nullable=False, default=""),
    sa.Column("warning_count", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("warnings", sa.JSON),
    sa.Column("dropped", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("file_name", sa.Text, nullable=False, server_default=""),
    sa.Column("upload_id", sa.Text, nullable=False, server_default=""),
    sa.Column("kept_facets", sa.JSON),
    sa.Column("guard_source", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index(None, "catalog", "source", "id"),
    sqlite_autoincrement=True,
)

import_failures = sa.Table(
    "import_failures",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("catalog", sa.Text, nullable=False),
    sa.Column("import_id", sa.BigInteger, nullable=False),
    sa.Column("item_id", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("item_stored", sa.Boolean, nullable=False),
    sa.Index(None, "import_id", "id"),
)

import_drops = sa.Table(
    "import_drops",
    metadata,
    sa.Column("import_id", sa.BigInteger, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("catalog", sa.Text, nullable=False),
    sa.Column("title", sa.Text, nullable=False),
)

# Which sources list an item, the latest import in which each did, and what its store had then.
listings = sa.Table(
    "listings",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("item_id", sa.Text, primary_key=True),
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("import_id", sa.BigInteger, nullable=False),
    sa.Column("store_record", sa.LargeBinary, nullable=False),
    sa.Index(None, "catalog", "source", "import_id"),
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

# What it takes to undo the latest renames. `rename` is a TagRename, and `renames` the catalog's
# rows of `tag_renames` before it. `decisions` has, by item, those on the old, new and merged tag.
tag_rename_log = sa.Table(
    "tag_rename_log",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("catalog", sa.Text, nullable=False),
    sa.Column("rename", sa.LargeBinary, nullable=False),
    sa.Column("renames", sa.JSON, nullable=False),
    sa.Column("decisions", sa.JSON, nullable=False),
    sa.Index(None, "catalog", "id"),
    sqlite_autoincrement=True,
)

# `position` is the last change that was looked at for a webhook. `not_before` holds it back after
# `failures` attempts in a row have failed, and while the sender with the `lease` is at work.
# `earlier_secret` signs too, until `earlier_until`.
webhooks = sa.Table(
    "webhooks",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("catalog", sa.Text, nullable=False, index=True),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("types", sa.JSON, nullable=False),
    sa.Column("secret", sa.Text, nullable=False),
    sa.Column("earlier_secret", sa.Text, nullable=False, default=""),
    sa.Column("earlier_until", sa.Double, nullable=False, default=0),
    sa.Column("pause_reason", sa.Text, nullable=False, default=""),
    sa.Column("position", sa.BigInteger, nullable=False),
    sa.Column("failures", sa.Integer, nullable=False, default=0),
    sa.Column("failing_since", sa.Double, nullable=False, default=0),
    sa.Column("error", sa.Text, nullable=False, default=""),
    sa.Column("not_before", sa.Double, nullable=False, default=0),
    sa.Column("lease", sa.Text, nullable=False, default=""),
    sa.Column("created", sa.Double, nullable=False),
)

# `number` is that of a change. `queued` and `attempts` start afresh with a replay.
deliveries = sa.Table(
    "webhook_deliveries",
    metadata,
    sa.Column("webhook", sa.Text, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),
    sa.Column("catalog", sa.Text, nullable=False),
    sa.Column("state", sa.Integer, nullable=False),
    sa.Column("queued", sa.Double, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False, default=0),
    sa.Column("attempted", sa.Double, nullable=False, default=0),
    sa.Column("not_before", sa.Double, nullable=False, default=0),
    sa.Column("status", sa.Integer, nullable=False, default=0),
    sa.Column("error", sa.Text, nullable=False, default=""),
    sa.Index(None, "webhook", "state", "number"),
    sa.Index(None, "catalog", "number"),
)
