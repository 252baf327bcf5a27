"""Has damaged and wasteful indexes rebuilt, and removes those that are done with."""

import time

import sqlalchemy as sa

from likewise_runtime.context import Context
from likewise_runtime.operations.rows import OPEN
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.records import ROWS_PER_WRITE
from likewise_runtime.tables import operations
from likewise_search import indexes, tables
from likewise_search.indexer import BUILD_JOB, Indexer
from likewise_search.indexes import LIVE, RETIRED, IndexRow
from likewise_search.tables import missed_items, vector_rows
from likewise_search.vector_store import VectorStore

_RETIRED_KEPT_S = 600
"""Other services may still be reading a retired index's shards."""
_MOST_RETIRED = 2
_WORN = -1
"""The `built_count` of an index that is to be built again, to be rid of its deleted points."""
_LEAST_WASTE = 64 << 10
_PATIENCE_S = 60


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
        self._renew_wasteful(known, _LEAST_WASTE)

    def tidy(self, run: Run) -> None:
        with self._context.read() as sql:
            known = indexes.find(sql)
        self._renew_wasteful(known, 1)
        self._await_rebuilds(run)
        with self._context.read() as sql:
            retired = indexes.find(sql, state=RETIRED)
        for index in retired:
            self._discard(index)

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
        """Whether it has every point, and is not worn."""
        if index.built_count == _WORN:
            return False
        rows = sa.select(sa.func.count()).select_from(vector_rows).filter_by(index_id=index.id)
        with self._context.lock(index.catalog), self._context.read() as sql:
            return not index.dimension or self._store.count(index.id) == sql.scalar(rows)

    def empty(self, index: IndexRow) -> None:
        """Leaves only the shards of an index that was just retired, and of a few before it."""
        self._drop_points(index)
        with self._context.write() as tx:
            own = tables.indexes.update().filter_by(id=index.id)
            tx.sql.execute(own.values(weights_key=""))
            retired = indexes.find(tx.sql, catalog=index.catalog, lens=index.lens, state=RETIRED)
        for older in sorted(retired, key=lambda each: -each.changed)[_MOST_RETIRED:]:
            self._discard(older)

    def _await_rebuilds(self, run: Run) -> None:
        """A build may first have to ask training for its metric, and is not waited for if stuck."""
        worn = sa.select(tables.indexes.c.catalog).filter_by(state=LIVE, built_count=_WORN)
        builds = sa.select(operations.c.id).filter_by(kind=BUILD_JOB, error="").where(OPEN)
        give_up = time.monotonic() + _PATIENCE_S
        while time.monotonic() < give_up:
            with self._context.read() as sql:
                if not sql.execute(worn).first():
                    return
                if sql.execute(builds.where(operations.c.catalog.in_(worn))).first():
                    give_up = time.monotonic() + _PATIENCE_S
            run.progress(0, 0, "Rebuilding indexes")
            run.stopped.wait(0.2)

    def _renew_wasteful(self, known: list[IndexRow], least: int) -> None:
        """Only a lens's index has shards to go by. Its catalog's others lost the same items."""
        live = [index for index in known if index.state == LIVE]
        catalogs = {index.catalog for index in live if self._is_wasteful(index, least)}
        for index in live:
            if index.catalog in catalogs:
                with self._context.write() as tx:
                    own = tables.indexes.update().filter_by(id=index.id)
                    tx.sql.execute(own.values(built_count=_WORN))
                    tx.schedule(BUILD_JOB, index.catalog, index.lens)

    def _is_wasteful(self, index: IndexRow, least: int) -> bool:
        """Whether half of its stored vectors are of items that were since changed or deleted."""
        stored = self._context.blobs.size(indexes.shard_prefix(self._context, index))
        row_bytes = (2 if indexes.has_halves(index) else 4) * index.dimension
        if stored < 2 * row_bytes * index.item_count + least:
            return False
        rows = sa.select(sa.func.count()).select_from(vector_rows).filter_by(index_id=index.id)
        with self._context.read() as sql:
            return bool(stored >= 2 * row_bytes * sql.execute(rows).scalar_one() + least)

    def _drop_points(self, index: IndexRow) -> None:
        self._store.drop(index.id)
        for table in (vector_rows, missed_items):
            some = sa.select(table.c.item_id).filter_by(index_id=index.id).limit(ROWS_PER_WRITE)
            delete = table.delete().filter_by(index_id=index.id).where(table.c.item_id.in_(some))
            deleted = True
            while deleted:
                with self._context.write(lazy=True) as tx:
                    deleted = bool(tx.sql.execute(delete).rowcount)

    def _discard(self, index: IndexRow) -> None:
        self._drop_points(index)
        context = self._context
        with context.lock(index.catalog):
            with context.read() as sql:
                known = indexes.find(sql, catalog=index.catalog, lens=index.lens)
            used = {indexes.shard_prefix(context, other) for other in known if other.id != index.id}
            own = {indexes.own_prefix(context, index), indexes.shard_prefix(context, index)}
            for prefix in own - used:
                context.blobs.delete(prefix)
            with context.write() as tx:
                tx.sql.execute(tables.indexes.delete().filter_by(id=index.id))
