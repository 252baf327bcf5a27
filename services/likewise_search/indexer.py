"""Keeps each lens's index in step with the items."""

import json
from collections.abc import Callable, Sequence

import numpy as np

from likewise.v1.catalog_pb2 import Item
from likewise_runtime.context import Context
from likewise_runtime.errors import Unavailable
from likewise_runtime.events.topics import Event, Topic
from likewise_runtime.names import DEFAULT
from likewise_runtime.storage.records import chunks, upsert
from likewise_runtime.transaction import Transaction
from likewise_search import indexes, live_metrics
from likewise_search.indexes import BUILDING, LIVE, IndexRow
from likewise_search.live_metrics import LiveMetric
from likewise_search.payloads import ATTRIBUTES, TAGS, attributes_of, payloads_of, tags_of
from likewise_search.points import build, keep_vectors, points_of, read_items
from likewise_search.spaces import TEXT, WORDS, is_lens
from likewise_search.tables import missed_items, vector_rows
from likewise_search.vector_store import GRAPH_FROM_POINTS, VectorStore

BUILD_JOB = "build-index"

_REBUILD_AT_CHANGE = 0.25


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
        self._follow_payloads(event, TAGS, tags_of)

    def follow_attributes(self, event: Event) -> None:
        self._follow_payloads(event, ATTRIBUTES, attributes_of)

    def complete(self, catalog: str) -> None:
        """Gives indexes of the first release the categories and attributes that they lack."""
        context = self._context
        with context.lock(catalog):
            with context.read() as sql:
                live = indexes.find(sql, catalog=catalog, state=LIVE)
            old = [index for index in live if index.attributes is None]
            if not old:
                return
            # A damaged index is rebuilt with its payloads.
            names = [index.id for index in old if self._store.count(index.id) is not None]
            types, written = indexes.attribute_types(context, catalog), 0
            for name in names:
                self._store.index_attributes(name, types)
            every = context.items(catalog, attributes=True)
            for items in chunks((i for i in every if i.categories or i.attributes), 4096):
                self._store.set_payloads(names, payloads_of(items))
                written += len(items)
            with context.write() as tx:
                for index in old:
                    self._count_changes(tx, index, written, attributes=json.dumps(types))

    def has_outgrown(self, index: IndexRow) -> bool:
        """On Edge, a point that is added or changed lies outside the graph, and is scanned."""
        if self._store.mends_graphs or index.item_count < GRAPH_FROM_POINTS:
            return False
        outside = max(index.changed_count, index.item_count - index.built_count)
        return bool(outside >= _REBUILD_AT_CHANGE * index.built_count)

    def rebuild(self, catalog: str, lens: str) -> None:
        with self._context.write() as tx:
            tx.schedule(BUILD_JOB, catalog, lens)

    def refresh(self, index: IndexRow, ids: Sequence[str]) -> IndexRow:
        context = self._context
        space = indexes.space_of(context, index)
        features = space.features(context, ids)
        dimension, rows, vectors = index.dimension, [], np.empty((0, 0), np.float32)
        was_empty = not dimension
        if len(features):
            vectors = np.asarray(space.vectors(features), np.float32)
            shard = keep_vectors(space, indexes.shard_prefix(context, index), vectors)
            rows = list(
                indexes.rows_for(index, features, ((shard, n) for n in range(len(vectors))))
            )
            if not dimension:
                self._store.drop(index.id)
                dimension = vectors.shape[1]
                build(self._store.builder, index.id, space, dimension, [], {})
        if dimension:
            items, texts = read_items(context, space, features.row_of)
            points = points_of(features, vectors, payloads_of(items), texts)
            try:
                self._index_attributes([index], items)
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
            index = self._count_changes(tx, index, len(ids), dimension=dimension, item_count=count)
            if index.state == LIVE and is_lens(index.lens):
                tx.emit(Topic.ITEMS_INDEXED, index.catalog, index.lens, ids)
        if was_empty:
            self.publish(index)
        return index

    def publish(self, index: IndexRow) -> None:
        with self._context.lock(index.catalog), self._context.read() as sql:
            live = indexes.live(sql, index.catalog, index.lens)
            if live and live.dimension:
                self._store.publish(live.id, live.catalog, live.lens)

    def _follow_payloads(self, event: Event, key: str, value_of: Callable[[Item], object]) -> None:
        context = self._context
        with context.lock(event.catalog):
            filled = [index for index in self._indexes_to_update(event) if index.dimension]
            if not filled:
                return
            parts = {"attributes": key == ATTRIBUTES, "labels": key == TAGS}
            items = list(context.items(event.catalog, event.item_ids, **parts))
            self._index_attributes(filled, items)
            payloads = {item.id: {key: value_of(item)} for item in items}
            self._store.set_payloads([index.id for index in filled], payloads)
            with context.read() as sql:
                # A new item's tags come before its points do.
                written = indexes.held_count(sql, filled[0], payloads)
            with context.write(lazy=True) as tx:
                for index in filled:
                    self._count_changes(tx, index, written)

    def _index_attributes(self, filled: Sequence[IndexRow], items: Sequence[Item]) -> None:
        """Those that are new to an index, or have changed their type."""
        if not any(item.attributes for item in items):
            return
        types = indexes.attribute_types(self._context, filled[0].catalog)
        for index in filled:
            known = types if index.attributes is None else json.loads(index.attributes)
            if news := dict(types.items() - known.items()):
                self._store.index_attributes(index.id, news)
                with self._context.write() as tx:
                    indexes.update(tx.sql, index, attributes=json.dumps(types))

    def _count_changes(
        self, tx: Transaction, index: IndexRow, count: int, **values: object
    ) -> IndexRow:
        index = indexes.update(tx.sql, index, changed_count=index.changed_count + count, **values)
        if index.state == LIVE and self.has_outgrown(index):
            tx.schedule(BUILD_JOB, index.catalog, index.lens, delay=30, items=index.item_count)
        return index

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
