"""Keeps each lens's index in step with the items, and swaps in a new one for a new metric."""

import time
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from likewise_runtime.context import Context
from likewise_runtime.errors import Unavailable
from likewise_runtime.events.topics import Event, Topic
from likewise_runtime.names import DEFAULT
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.records import ROWS_PER_WRITE, chunks, upsert
from likewise_runtime.storage.shards import write_shard
from likewise_search import indexes, tables
from likewise_search.building import SHARD_ROWS, fill, points_of
from likewise_search.indexes import BUILDING, LIVE, RETIRED, IndexRow
from likewise_search.spaces import TEXT, tags_of
from likewise_search.tables import missed_items, vector_rows
from likewise_search.vector_store import GRAPH_FROM_POINTS, VectorStore

BUILD_JOB = "build-index"

_REBUILD_AT_GROWTH = 1.25
_RETIRED_KEPT_S = 600
"""Other services may still be reading a retired index's shards."""


class Indexer:
    def __init__(self, context: Context, store: VectorStore) -> None:
        self._context = context
        self._store = store

    def follow_items(self, event: Event) -> None:
        """Handles embedded and deleted items alike, by looking at what has features now."""
        with self._context.lock(event.catalog):
            self._start_first_indexes(event.catalog)
            for index in self._indexes_to_update(event):
                self._refresh(index, event.item_ids)

    def follow_tags(self, event: Event) -> None:
        with self._context.lock(event.catalog):
            if filled := [index for index in self._indexes_to_update(event) if index.dimension]:
                tags = tags_of(self._context.items(event.catalog, event.item_ids))
                for index in filled:
                    self._store.set_tags(index.id, tags)

    def follow_metric(self, event: Event) -> None:
        self.rebuild(event.catalog, event.lens)

    def rebuild(self, catalog: str, lens: str) -> None:
        with self._context.write() as tx:
            tx.schedule(BUILD_JOB, catalog, lens)

    def repair(self, index: IndexRow) -> None:
        """After a failed search: a wiped index need not wait for the sweep."""
        if self._store.count(index.id) is None:
            self.rebuild(index.catalog, index.lens)

    def forget_catalog(self, event: Event) -> None:
        with self._context.lock(event.catalog):
            with self._context.read() as sql:
                its_indexes = indexes.find(sql, catalog=event.catalog)
            for index in its_indexes:
                self._discard(index)

    def build(self, run: Run) -> None:
        """Builds an index aside, catches up on what changed meanwhile, and swaps it in."""
        context = self._context
        metric = indexes.live_metric(context, run.catalog, run.lens)
        with context.read() as sql:
            current = indexes.live(sql, run.catalog, run.lens)
        is_current = current is not None and current.metric_version == metric.version
        if current and is_current and self._is_whole(current) and not _has_outgrown(current):
            return
        with context.lock(run.catalog), run.write() as tx:
            for abandoned in indexes.find(
                tx.sql, catalog=run.catalog, lens=run.lens, state=BUILDING
            ):
                indexes.update(tx.sql, abandoned, state=RETIRED, changed=0)
            index = indexes.create(tx.sql, run.catalog, run.lens, metric, BUILDING)
        index = self._fill(run, index)
        with context.lock(run.catalog):
            with context.read() as sql:
                missed = sa.select(missed_items.c.item_id).filter_by(index_id=index.id)
                late = list(sql.scalars(missed))
            for ids in chunks(late, SHARD_ROWS):
                index = self._refresh(index, ids)
            with run.write() as tx:
                if old := indexes.live(tx.sql, run.catalog, run.lens):
                    indexes.update(tx.sql, old, state=RETIRED, changed=time.time())
                indexes.update(tx.sql, index, state=LIVE, changed=time.time())
                if run.lens != TEXT and not is_current:
                    tx.emit(Topic.INDEX_SWITCHED, run.catalog, run.lens)
                # Updates that a damaged index refused never reached the other services.
                if run.lens != TEXT and late:
                    tx.emit(Topic.ITEMS_INDEXED, run.catalog, run.lens, late)
            self._publish(index)
        if old:
            self._empty(old)

    def sweep(self) -> None:
        """Rebuilds indexes that were wiped or damaged, and removes those that are done with."""
        stored = set(self._store.names())
        with self._context.read() as sql:
            known = indexes.find(sql)
        for name in stored - {index.id for index in known}:
            self._store.drop(name)
        for index in known:
            if index.state == RETIRED and index.changed < time.time() - _RETIRED_KEPT_S:
                self._discard(index)
            elif index.state == LIVE and not self._is_whole(index):
                self.rebuild(index.catalog, index.lens)
            elif index.state == LIVE:
                self._publish(index)

    def _publish(self, index: IndexRow) -> None:
        with self._context.lock(index.catalog), self._context.read() as sql:
            live = indexes.live(sql, index.catalog, index.lens)
            if live and live.dimension:
                self._store.publish(live.id, live.catalog, live.lens)

    def _start_first_indexes(self, catalog: str) -> None:
        """Every other lens gets its first index when its metric is promoted."""
        for lens in (DEFAULT, TEXT) if self._context.settings.text_model else (DEFAULT,):
            with self._context.read() as sql:
                if indexes.live(sql, catalog, lens):
                    continue
            metric = indexes.live_metric(self._context, catalog, lens)
            with self._context.write() as tx:
                indexes.create(tx.sql, catalog, lens, metric, LIVE)

    def _indexes_to_update(self, event: Event) -> list[IndexRow]:
        with self._context.read() as sql:
            known = indexes.find(sql, catalog=event.catalog)
        for index in known:
            if index.state == BUILDING:
                rows = [{"index_id": index.id, "item_id": item} for item in event.item_ids]
                with self._context.write() as tx:
                    upsert(tx.sql, missed_items, rows)
        return [index for index in known if index.state == LIVE]

    def _refresh(self, index: IndexRow, ids: Sequence[str]) -> IndexRow:
        context = self._context
        space = indexes.space_of(context, index)
        features = space.features(context, ids)
        dimension, rows, vectors = index.dimension, [], np.empty((0, 0), np.float32)
        was_empty = not dimension
        if len(features):
            vectors = np.asarray(space.vectors(features), np.float32)
            prefix = indexes.shard_prefix(context, index)
            shard = write_shard(context.blobs, prefix, {"vectors": vectors})
            rows = list(
                indexes.rows_for(index, features, ((shard, n) for n in range(len(vectors))))
            )
            if not dimension:
                self._store.drop(index.id)
                self._store.builder.build(index.id, dimension := vectors.shape[1], [])
        if dimension:
            tags = tags_of(context.items(index.catalog, features.row_of))
            try:
                self._store.replace(index.id, ids, points_of(features, vectors, tags))
            except Unavailable:
                self.rebuild(index.catalog, index.lens)
                raise
        old = (
            vector_rows.delete().filter_by(index_id=index.id).where(vector_rows.c.item_id.in_(ids))
        )
        with context.write() as tx:
            gone = list(tx.sql.scalars(old.returning(vector_rows.c.position))).count(0)
            upsert(tx.sql, vector_rows, rows)
            count = index.item_count - gone + len(features.row_of)
            index = indexes.update(tx.sql, index, dimension=dimension, item_count=count)
            if index.state == LIVE and index.lens != TEXT:
                tx.emit(Topic.ITEMS_INDEXED, index.catalog, index.lens, ids)
            if index.state == LIVE and _has_outgrown(index):
                tx.schedule(BUILD_JOB, index.catalog, index.lens, delay=30, items=count)
        if was_empty:
            self._publish(index)
        return index

    def _fill(self, run: Run, index: IndexRow) -> IndexRow:
        context = self._context
        space = indexes.space_of(context, index)
        features = space.features(context)
        if not len(features):
            return index
        tags = {item: its for item, its in tags_of(context.items(run.catalog)).items() if its}
        prefix = indexes.shard_prefix(context, index)
        dimension, shards = run.compute(
            "Indexing", fill, self._store.builder, index.id, space, features, tags, prefix
        )
        # By id, in which order neighbouring rows share the table's pages.
        places = (
            divmod(place, SHARD_ROWS) for place in features.storage_order().argsort().tolist()
        )
        located = indexes.rows_for(index, features, ((shards[n], row) for n, row in places))
        for rows in chunks(located, ROWS_PER_WRITE):
            with run.write(lazy=True) as tx:
                tx.sql.execute(vector_rows.insert(), rows)
        count = len(features.row_of)
        with run.write() as tx:
            sizes = {"dimension": dimension, "item_count": count, "built_count": count}
            return indexes.update(tx.sql, index, **sizes)

    def _is_whole(self, index: IndexRow) -> bool:
        rows = sa.select(sa.func.count()).select_from(vector_rows).filter_by(index_id=index.id)
        with self._context.lock(index.catalog), self._context.read() as sql:
            return not index.dimension or self._store.count(index.id) == sql.scalar(rows)

    def _empty(self, index: IndexRow) -> None:
        self._store.drop(index.id)
        for table in (vector_rows, missed_items):
            some = sa.select(table.c.item_id).filter_by(index_id=index.id).limit(ROWS_PER_WRITE)
            delete = table.delete().filter_by(index_id=index.id).where(table.c.item_id.in_(some))
            deleted = True
            while deleted:
                with self._context.write(lazy=True) as tx:
                    deleted = bool(tx.sql.execute(delete).rowcount)

    def _discard(self, index: IndexRow) -> None:
        self._empty(index)
        self._context.blobs.delete(indexes.shard_prefix(self._context, index))
        with self._context.write() as tx:
            tx.sql.execute(tables.indexes.delete().filter_by(id=index.id))


def _has_outgrown(index: IndexRow) -> bool:
    """Points added since the last build are outside the graph, and are scanned one by one."""
    return bool(index.item_count >= max(GRAPH_FROM_POINTS, _REBUILD_AT_GROWTH * index.built_count))
