"""Keeps each lens's index in step with the items."""

from collections.abc import Sequence

import numpy as np

from likewise_runtime.context import Context
from likewise_runtime.errors import Unavailable
from likewise_runtime.events.topics import Event, Topic
from likewise_runtime.names import DEFAULT
from likewise_runtime.storage.records import upsert
from likewise_search import indexes, live_metrics
from likewise_search.indexes import BUILDING, LIVE, IndexRow
from likewise_search.live_metrics import LiveMetric
from likewise_search.points import keep_vectors, points_of, tags_of, texts_of
from likewise_search.spaces import TEXT, WORDS, is_lens
from likewise_search.tables import missed_items, vector_rows
from likewise_search.vector_store import GRAPH_FROM_POINTS, VectorStore

BUILD_JOB = "build-index"

_REBUILD_AT_GROWTH = 1.25


class Indexer:
    def __init__(self, context: Context, store: VectorStore) -> None:
        self._context = context
        self._store = store

    def follow_items(self, event: Event) -> None:
        """Handles embedded and deleted items alike, by looking at what has features now."""
        with self._context.lock(event.catalog):
            self._start_first_indexes(event.catalog)
            for index in self._indexes_to_update(event):
                self.refresh(index, event.item_ids)

    def follow_tags(self, event: Event) -> None:
        with self._context.lock(event.catalog):
            if filled := [index for index in self._indexes_to_update(event) if index.dimension]:
                tags = tags_of(self._context.items(event.catalog, event.item_ids))
                for index in filled:
                    self._store.set_tags(index.id, tags)

    def rebuild(self, catalog: str, lens: str) -> None:
        with self._context.write() as tx:
            tx.schedule(BUILD_JOB, catalog, lens)

    def refresh(self, index: IndexRow, ids: Sequence[str]) -> IndexRow:
        context = self._context
        space = indexes.space_of(context, index)
        features = space.features(context, ids)
        dimension, rows, vectors = index.dimension, [], np.empty((0, 0), np.float32)
        was_empty, of_words = not dimension, index.lens == WORDS
        if len(features):
            vectors = np.asarray(space.vectors(features), np.float32)
            shard = keep_vectors(space, indexes.shard_prefix(context, index), vectors)
            rows = list(
                indexes.rows_for(index, features, ((shard, n) for n in range(len(vectors))))
            )
            if not dimension:
                self._store.drop(index.id)
                dimension = vectors.shape[1]
                self._store.builder.build(index.id, dimension, [], keywords=of_words)
        if dimension:
            items = list(context.items(index.catalog, features.row_of, descriptions=of_words))
            points = points_of(
                features, vectors, tags_of(items), texts_of(items) if of_words else None
            )
            try:
                self._store.replace(index.id, ids, points)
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
            if index.state == LIVE and is_lens(index.lens):
                tx.emit(Topic.ITEMS_INDEXED, index.catalog, index.lens, ids)
            if index.state == LIVE and has_outgrown(index):
                tx.schedule(BUILD_JOB, index.catalog, index.lens, delay=30, items=count)
        if was_empty:
            self.publish(index)
        return index

    def publish(self, index: IndexRow) -> None:
        with self._context.lock(index.catalog), self._context.read() as sql:
            live = indexes.live(sql, index.catalog, index.lens)
            if live and live.dimension:
                self._store.publish(live.id, live.catalog, live.lens)

    def _start_first_indexes(self, catalog: str) -> None:
        """Every other lens gets its first index when its metric is promoted."""
        context = self._context
        with context.read() as sql:
            have = {index.lens for index in indexes.find(sql, catalog=catalog, state=LIVE)}
        for lens in (WORDS, DEFAULT, TEXT) if context.settings.text_model else (WORDS, DEFAULT):
            if lens in have:
                continue
            metric = live_metrics.wanted(context, catalog, lens)
            if lens == WORDS and metric is None:
                continue
            if lens == WORDS and DEFAULT in have:
                # The words of earlier items will not come by in events.
                self.rebuild(catalog, lens)
                continue
            with context.write() as tx:
                indexes.create(tx.sql, catalog, lens, metric or LiveMetric(), LIVE)

    def _indexes_to_update(self, event: Event) -> list[IndexRow]:
        with self._context.read() as sql:
            known = indexes.find(sql, catalog=event.catalog)
        for index in known:
            if index.state == BUILDING:
                rows = [{"index_id": index.id, "item_id": item} for item in event.item_ids]
                with self._context.write() as tx:
                    upsert(tx.sql, missed_items, rows)
        return [index for index in known if index.state == LIVE]


def has_outgrown(index: IndexRow) -> bool:
    """Points added since the last build are outside the graph, and are scanned one by one."""
    return bool(index.item_count >= max(GRAPH_FROM_POINTS, _REBUILD_AT_GROWTH * index.built_count))
