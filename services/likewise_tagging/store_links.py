"""Related products for a store's update file, and the record of what such files have offered."""

from collections.abc import Sequence

import sqlalchemy as sa

from likewise.v1 import catalog_pb2, search_pb2
from likewise_domain.search_filters import resolve_nodes
from likewise_formats.exports import Store, Update
from likewise_formats.exports.links import plan_links
from likewise_runtime.context import Context
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.records import chunks, upsert
from likewise_tagging.tables import store_links

_ROWS_PER_WRITE = 250


class StoreLinks:
    def __init__(
        self, context: Context, run: Run, request: catalog_pb2.ExportStoreRequest, store: Store
    ) -> None:
        self._context, self._run, self._store, self._count = context, run, store, request.related
        self._key = {"catalog": run.catalog, "store": store.name}
        self._nearest: dict[str, tuple[str, ...]] = {}
        # Shared strings keep a large catalog's lists small.
        live = {item: item for item, linkable in store.listed.items() if linkable}
        search = search_pb2.ExportRelatedRequest(
            catalog=run.catalog,
            lens=request.lens,
            limit=request.related,
            filter=search_pb2.SearchFilter(
                expression=request.related_filter, without_duplicates=True
            ),
            item_ids=live if len(live) < context.require_catalog(run.catalog).item_count else (),
        )
        resolve_nodes(context.peers, search)
        for reply in context.peers.search.ExportRelated(search) if live else ():
            run.progress(reply.done, reply.total, "Finding related products")
            for found in reply.items:
                self._nearest[found.item_id] = tuple(
                    live[i] for i in found.related_ids if i in live
                )

    def add_to(self, updates: Sequence[Update]) -> None:
        """For at most 1,000. What they offer is on disk before any file holds it."""
        linked = {u.product.id: u for u in updates if u.product.id in self._nearest}
        query = sa.select(*store_links.c["item_id", "offers"]).filter_by(**self._key)
        with self._context.read() as sql:
            found = sql.execute(query.where(store_links.c.item_id.in_(linked)))
            earlier = {row.item_id: row.offers for row in found}
        rows = []
        for item, update in linked.items():
            present, offered = self._store.links(update.product), earlier.get(item, [])
            update.related, offers = plan_links(
                present, self._nearest[item], self._count, offered, self._store.listed
            )
            if offers != offered:
                rows.append(self._key | {"item_id": item, "offers": offers})
        for some in chunks(rows, _ROWS_PER_WRITE):
            with self._run.write() as tx:
                upsert(tx.sql, store_links, some)
