"""Builds an index aside, catches up on what changed meanwhile, and swaps it in."""

import json
import time

import sqlalchemy as sa

from likewise_runtime.context import Context
from likewise_runtime.events.change_types import ChangeType
from likewise_runtime.events.topics import Topic
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.records import ROWS_PER_WRITE, chunks
from likewise_search import indexes, live_metrics
from likewise_search.indexer import Indexer
from likewise_search.indexes import BUILDING, LIVE, RETIRED, IndexRow
from likewise_search.points import SHARD_ROWS, STAGED, fill, stage_items
from likewise_search.spaces import WORDS, is_lens
from likewise_search.tables import missed_items, vector_rows
from likewise_search.upkeep import Upkeep
from likewise_search.vector_store import Builder


class Rebuilds:
    def __init__(
        self, context: Context, builder: Builder, indexer: Indexer, upkeep: Upkeep
    ) -> None:
        self._context = context
        self._builder = builder
        self._indexer = indexer
        self._upkeep = upkeep

    def __call__(self, run: Run) -> None:
        catalog, lens = run.catalog, run.lens
        metric = live_metrics.wanted(self._context, catalog, lens)
        with self._context.read() as sql:
            current = indexes.live(sql, catalog, lens)
        if metric is None:
            if lens == WORDS:
                self._upkeep.discard_all(catalog=catalog, lens=lens)
            else:
                live_metrics.ask_for(self._context, catalog, lens)
            return
        if current and not indexes.follows(self._context, current, metric):
            current = None
        whole = current if current and self._upkeep.is_whole(current) else None
        if whole and not self._indexer.has_outgrown(whole):
            return
        with self._context.lock(catalog), run.write() as tx:
            for abandoned in indexes.find(tx.sql, catalog=catalog, lens=lens, state=BUILDING):
                indexes.update(tx.sql, abandoned, state=RETIRED, changed=0)
            index = indexes.create(tx.sql, catalog, lens, metric, BUILDING)
            if whole and is_lens(lens) and indexes.has_halves(whole) == indexes.has_halves(index):
                index = indexes.update(tx.sql, index, shards_of=whole.shards_of or whole.id)
        self._swap_in(run, self._fill(run, index, whole), is_new_metric=current is None)

    def _fill(self, run: Run, index: IndexRow, earlier: IndexRow | None) -> IndexRow:
        context = self._context
        space = indexes.space_of(context, index)
        # Where only the graph is out of date, the vectors stay in the shards that they are in.
        if earlier and index.shards_of:
            with context.read() as sql:
                source = indexes.stored_vectors(sql, context.blobs, earlier)
        else:
            source = space.features(context)
        if not len(source):
            return index
        types = indexes.attribute_types(context, run.catalog)
        prefix = indexes.own_prefix(context, index)
        stage_items(context, space, source, prefix)
        dimension, stored = run.compute(
            "Indexing", fill, self._builder, index.id, space, source, types, prefix
        )
        context.blobs.delete(f"{prefix}/{STAGED}")
        # By id, in which order neighbouring rows share the table's pages.
        places = (stored[place] for place in source.storage_order().argsort().tolist())
        located = indexes.rows_for(index, source, places)
        for rows in chunks(located, ROWS_PER_WRITE):
            with run.write(lazy=True) as tx:
                tx.sql.execute(vector_rows.insert(), rows)
        count = len(source.row_of)
        with run.write() as tx:
            sizes = {"dimension": dimension, "item_count": count, "built_count": count}
            return indexes.update(tx.sql, index, attributes=json.dumps(types), **sizes)

    def _swap_in(self, run: Run, index: IndexRow, *, is_new_metric: bool) -> None:
        with self._context.lock(run.catalog):
            with self._context.read() as sql:
                missed = sa.select(missed_items.c.item_id).filter_by(index_id=index.id)
                late = list(sql.scalars(missed))
            for ids in chunks(late, SHARD_ROWS):
                index = self._indexer.refresh(index, ids)
            with run.write() as tx:
                if old := indexes.live(tx.sql, run.catalog, run.lens):
                    indexes.update(tx.sql, old, state=RETIRED, changed=time.time())
                indexes.update(tx.sql, index, state=LIVE, changed=time.time())
                if is_lens(run.lens) and is_new_metric:
                    tx.emit(Topic.INDEX_SWITCHED, run.catalog, run.lens)
                    if index.metric_version != (old.metric_version if old else 0):
                        version = index.metric_version
                        tx.record(
                            ChangeType.METRIC_CHANGED, run.catalog, lens=run.lens, version=version
                        )
                # Updates that a damaged index refused never reached the other services.
                if is_lens(run.lens) and late:
                    tx.emit(Topic.ITEMS_INDEXED, run.catalog, run.lens, late)
            self._indexer.publish(index)
        if old:
            self._upkeep.empty(old)
