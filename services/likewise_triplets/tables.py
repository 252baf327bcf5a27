"""The triplets service's tables.

`key` names a question whichever way round its options were shown. `shown` holds three pairs of
item id and image hash, the anchor first.
"""

from typing import Any

import sqlalchemy as sa

from likewise_runtime.tables import NAMING, Serial

metadata = sa.MetaData(naming_convention=NAMING)


def _question_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("catalog", sa.Text, nullable=False),
        sa.Column("lens", sa.Text, nullable=False),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("shown", sa.JSON, nullable=False),
        sa.Column("purpose", sa.Integer, nullable=False),
    ]


# The lens "default" has a row only once its settings were changed.
lenses = sa.Table(
    "triplets_lenses",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("question", sa.Text, nullable=False),
    sa.Column("picker", sa.Text, nullable=False),
    sa.Column("method", sa.Text, nullable=False),
    sa.Column("learn_from_tags", sa.Boolean, nullable=False),
    sa.Column("hide_titles", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("title", sa.Text, nullable=False, server_default=""),
)

# Training's latest view of each person, kept here so that questions flow while it is down.
annotator_weights = sa.Table(
    "triplets_annotator_weights",
    metadata,
    sa.Column("catalog", sa.Text, primary_key=True),
    sa.Column("lens", sa.Text, primary_key=True),
    sa.Column("annotator", sa.Text, primary_key=True),
    sa.Column("weight", sa.Double, nullable=False),
)

# The `reserve` is random questions, asked only when the others run out before they are refilled.
queue = sa.Table(
    "triplets_queue",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    *_question_columns(),
    sa.Column("reserve", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Index(None, "catalog", "lens", "reserve", "id"),
)

# `number` counts a person's leases. One stays on record, so that a late answer finds it.
# `holder` tells their tabs and devices apart.
leases = sa.Table(
    "triplets_leases",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    *_question_columns(),
    sa.Column("annotator", sa.Text, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("open", sa.Boolean, nullable=False),
    sa.Column("leased", sa.Double, nullable=False),
    sa.Column("holder", sa.Text, nullable=False, server_default=""),
    sa.Index(None, "catalog", "lens", "annotator", "number"),
    sa.Index(None, "catalog", "lens", "annotator", "open", "number"),
    sa.Index(None, "catalog", "lens", "key"),
    sa.Index(None, "catalog", "lens", "leased"),
)

# Append-only: nothing but `retracted`, a time, is ever set later. The chosen option is second.
answers = sa.Table(
    "triplets_answers",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    *_question_columns(),
    sa.Column("tie", sa.Boolean, nullable=False),
    sa.Column("annotator", sa.Text, nullable=False),
    sa.Column("validation", sa.Boolean, nullable=False),
    sa.Column("lease_id", sa.Text, index=True),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("retracted", sa.Double),
    sa.Index(None, "catalog", "lens", "id"),
    sa.Index(None, "catalog", "lens", "key"),
    sa.Index(None, "catalog", "lens", "annotator", "retracted"),
    sqlite_autoincrement=True,
)
