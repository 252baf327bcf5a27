"""Has damaged indexes rebuilt, and removes those that are done with."""

import time

import sqlalchemy as sa

from likewise_runtime.context import Context
from likewise_runtime.storage.records import ROWS_PER_WRITE
from likewise_search import indexes, tables
from likewise_search.indexer import Indexer
from likewise_search.indexes import LIVE, RETIRED, IndexRow
from likewise_search.tables import missed_items, vector_rows
from likewise_search.vector_store import VectorStore

_RETIRED_KEPT_S = 600
"""Other services may still be reading a retired index's shards."""


class Upkeep:
    def __init__(self, context: Context, store: VectorStore, indexer: Indexer) -> None:
        self._context = context
        self._store = store
        self._indexer = indexer

    def sweep(self) -> None:
        stored = set(self._store.names())
        with self._context.read() as sql:
            known = indexes.find(sql)
        for name in stored - {index.id for index in known}:
            self._store.drop(name)
        for index in known:
            if index.state == RETIRED and index.changed < time.time() - _RETIRED_KEPT_S:
                self._discard(index)
            elif index.state == LIVE and not self.is_whole(index):
                self._indexer.rebuild(index.catalog, index.lens)
            elif index.state == LIVE:
                self._indexer.publish(index)

    def repair(self, index: IndexRow) -> None:
        """After a failed search: a wiped index need not wait for the sweep."""
        if self._store.count(index.id) is None:
            self._indexer.rebuild(index.catalog, index.lens)

    def discard_all(self, catalog: str, **values: str) -> None:
        with self._context.lock(catalog):
            with self._context.read() as sql:
                its_indexes = indexes.find(sql, catalog=catalog, **values)
            for index in its_indexes:
                self._discard(index)

    def is_whole(self, index: IndexRow) -> bool:
        rows = sa.select(sa.func.count()).select_from(vector_rows).filter_by(index_id=index.id)
        with self._context.lock(index.catalog), self._context.read() as sql:
            return not index.dimension or self._store.count(index.id) == sql.scalar(rows)

    def empty(self, index: IndexRow) -> None:
        self._store.drop(index.id)
        for table in (vector_rows, missed_items):
            some = sa.select(table.c.item_id).filter_by(index_id=index.id).limit(ROWS_PER_WRITE)
            delete = table.delete().filter_by(index_id=index.id).where(table.c.item_id.in_(some))
            deleted = True
            while deleted:
                with self._context.write(lazy=True) as tx:
                    deleted = bool(tx.sql.execute(delete).rowcount)

    def _discard(self, index: IndexRow) -> None:
        self.empty(index)
        self._context.blobs.delete(indexes.shard_prefix(self._context, index))
        with self._context.write() as tx:
            tx.sql.execute(tables.indexes.delete().filter_by(id=index.id))
