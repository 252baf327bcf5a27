"""Whether what the services have derived agrees with the catalogs."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from likewise.v1.operations_pb2 import OPERATION_STATE_FAILED
from likewise_catalog.tables import catalogs, items
from likewise_embedding.encoder_lists import FIRST_PHOTO_LABEL, stored_lists
from likewise_embedding.tables import feature_rows
from likewise_hierarchy.tables import placements, trees
from likewise_runtime.events import dead_letters
from likewise_runtime.operations.rows import OPEN
from likewise_runtime.tables import operations, outbox
from likewise_search import indexes
from likewise_search.spaces import TEXT
from likewise_search.tables import vector_rows
from likewise_search.vector_store import VectorStore
from likewise_tagging.tables import tagged_items

Ids = sa.Select[Any]


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    detail: str
    catalog: str = ""
    item_ids: list[str] = field(default_factory=list)
    """Those that the services should look at again."""


def stuck_work(sql: sa.Connection) -> Iterator[Finding]:
    if dead := dead_letters.find(sql):
        detail = f"{len(dead)}, such as {dead[0].service}: {dead[0].error}"
        yield Finding("dead letters", False, f"{detail}; see `likewise dead-letters list`")
    failing = sa.select(outbox.c.consumer, sa.func.count(), sa.func.max(outbox.c.error))
    failing = failing.where(outbox.c.error != "", ~dead_letters.IS_DEAD)
    for service, count, error in sql.execute(failing.group_by(outbox.c.consumer)):
        yield Finding(f"{service} events", False, f"{count} wait after an error: {error}")
    failed = sa.select(operations).filter_by(state=OPERATION_STATE_FAILED, background=True)
    for row in sql.execute(failed):
        yield Finding(f"catalog {row.catalog}", False, f"{row.kind} failed: {row.error}")


def derived_data(sql: sa.Connection, store: VectorStore | None) -> Iterator[Finding]:
    """A catalog with work in hand is rightly behind, and is not compared."""
    for catalog, count in sql.execute(sa.select(catalogs.c.name, catalogs.c.item_count)).all():
        subject = f"catalog {catalog}"
        if (since := _busy_since(sql, catalog)) is not None:
            waiting = f"has had work in hand for {time.time() - since:.0f} s, so is not compared"
            yield Finding(subject, True, waiting)
            continue
        found = [
            *_differences(sql, catalog),
            *(_short_indexes(sql, catalog, store) if store else ()),
        ]
        yield from found or [Finding(subject, True, f"every service has its {count:,} items")]


def _busy_since(sql: sa.Connection, catalog: str) -> float | None:
    work = sa.union_all(
        sa.select(outbox.c.origin).filter_by(catalog=catalog).where(~dead_letters.IS_DEAD),
        sa.select(operations.c.origin).filter_by(catalog=catalog).where(OPEN),
    ).subquery()
    since: float | None = sql.scalar(sa.select(sa.func.min(work.c.origin)))
    return since


def _differences(sql: sa.Connection, catalog: str) -> Iterator[Finding]:
    for what, held, due in _holders(sql, catalog):
        for query, wording in ((due.except_(held), "lacks"), (held.except_(due), "still has")):
            if ids := sorted(sql.scalars(query)):
                detail = f"{what} {wording} {len(ids):,} of the items, such as {ids[0]!r}"
                yield Finding(f"catalog {catalog}", False, detail, catalog, ids)


def _holders(sql: sa.Connection, catalog: str) -> Iterator[tuple[str, Ids, Ids]]:
    """Each holder of items, with those that it has and those that it should have."""
    lists = stored_lists(sql, catalog)
    labels = list(map(lists.label, lists.live)) if lists else [FIRST_PHOTO_LABEL]
    features = sa.select(feature_rows.c.item_id).filter_by(catalog=catalog)
    features = features.where(feature_rows.c.kind.in_(labels))
    stored = sa.select(items.c.id).filter_by(catalog=catalog)
    has_photo = sa.func.json_array_length(items.c.image_hashes) > 0
    # Without a photo, an item may rightly have nothing that the catalog's encoders read.
    unsure = lists is not None and lists.skipped
    readable = stored.where(has_photo | items.c.id.in_(features)) if unsure else stored
    yield "the feature store", features, readable
    yield "the tagger", sa.select(tagged_items.c.item_id).filter_by(catalog=catalog), readable
    for index in indexes.find(sql, catalog=catalog, state=indexes.LIVE):
        vectors = sa.select(vector_rows.c.item_id).filter_by(index_id=index.id)
        if index.lens == TEXT:
            yield f"the index of {index.lens}", vectors, stored.where(has_photo)
        elif not index.lens.startswith("#"):
            yield f"the index of {index.lens}", vectors, readable
            draft = sa.select(trees.c.id).filter_by(catalog=catalog, lens=index.lens, role="draft")
            placed = sa.select(placements.c.item_id).where(placements.c.tree.in_(draft))
            yield f"the tree of {index.lens}", placed, readable


def _short_indexes(sql: sa.Connection, catalog: str, store: VectorStore) -> Iterator[Finding]:
    for index in indexes.find(sql, catalog=catalog, state=indexes.LIVE):
        rows = sql.scalar(sa.select(sa.func.count()).where(vector_rows.c.index_id == index.id))
        if (points := store.count(index.id) or 0) != rows:
            detail = f"Qdrant has {points:,} of the {rows:,} points of {index.lens}"
            yield Finding(f"catalog {catalog}", False, f"{detail}; search will rebuild it")
