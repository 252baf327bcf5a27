"""Keeps what is read true while this service's rows are behind the catalog's."""

import time
from collections.abc import Mapping

import sqlalchemy as sa

from likewise.v1 import catalog_pb2
from likewise_runtime.context import Context
from likewise_runtime.events.topics import Topic
from likewise_runtime.operations.backlog import Scope
from likewise_runtime.tables import outbox

_PATIENCE_S = 5
_MOST_ITEMS = 2000


def await_decisions(context: Context, catalog: str) -> bool:
    """Waits a moment for earlier changes of tags, unless they are many. True if all are counted."""
    waiting = sa.select(sa.func.sum(outbox.c.item_count)).where(
        Scope(catalog, [context.service]).events, outbox.c.topic == Topic.TAGS_CHANGED
    )
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        seen = context.records.changes()
        with context.read() as sql:
            items = sql.scalar(waiting)
        if not items or items > _MOST_ITEMS or time.monotonic() > deadline:
            return not items
        context.records.wait(seen, 0.1)


def new_names(context: Context, catalog: str) -> Mapping[str, str]:
    """By the tags that were renamed away. Suggestions keep the old tag until the next fit."""
    request = catalog_pb2.ListTagRenamesRequest(catalog=catalog)
    return dict(context.peers.catalog.ListTagRenames(request).new_names)
