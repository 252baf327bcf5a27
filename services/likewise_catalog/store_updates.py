"""What to tell a store about each of its products: people's decisions, and places in the tree."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise.v1 import hierarchy_pb2, tagging_pb2
from likewise_catalog import tags
from likewise_catalog.imports import FINISHED
from likewise_catalog.tables import imports, listings, tag_renames
from likewise_formats.exports import Update
from likewise_formats.products import Product, Variant
from likewise_runtime.context import Context
from likewise_runtime.operations.run import Run

_PAGE = 1000
# How the tagger names a category of the merchant's own.
_CATEGORY_TAG = "category:"


class StoreUpdates:
    """Iterates over the items of one store, by id and a page at a time."""

    def __init__(self, context: Context, request: pb.ExportStoreRequest, run: Run) -> None:
        self._context = context
        self._request = request
        self._run = run
        self._of_store = [imports.c.catalog == run.catalog, imports.c.format == request.store]
        if request.source:
            self._of_store.append(imports.c.source == request.source)
        whole = sa.select(imports.c.source, sa.func.max(imports.c.id).label("latest"))
        whole = whole.where(*self._of_store, FINISHED, ~imports.c.retry).group_by(imports.c.source)
        self._old_names: dict[str, set[str]] = defaultdict(set)
        with context.read() as sql:
            self._latest_whole = {row.source: row.latest for row in sql.execute(whole)}
            for rename in sql.execute(sa.select(tag_renames).filter_by(catalog=run.catalog)):
                self._old_names[rename.new_tag].add(rename.tag)
            newest = sa.select(imports.c.feed_time).where(*self._of_store)
            self.feed_time: float = sql.scalar(newest.order_by(imports.c.id.desc()).limit(1)) or 0
            """After iterating, that of the oldest feed which an update builds on."""
            self._total = (
                sql.scalar(self._listed(sa.func.count(listings.c.item_id.distinct()))) or 0
            )

    def products(self) -> Iterator[Product]:
        for rows in self._pages("Reading the store's fields"):
            yield from map(_product, rows)

    def __iter__(self) -> Iterator[Update]:
        automatic = self._automatic_tags() if self._request.include_auto else {}
        for rows in self._pages("Comparing with the store"):
            ids = [row.item_id for row in rows]
            with self._context.read() as sql:
                tags_of = tags.of_items(sql, self._run.catalog, ids)
            places = self._places(ids) if self._request.categories else {}
            for row in rows:
                add, remove = self._decisions(tags_of.get(row.item_id, []))
                add += automatic.get(row.item_id, [])
                if add or remove or places.get(row.item_id):
                    yield self._update(row, add, remove, places.get(row.item_id, []))

    def _decisions(self, item_tags: Sequence[pb.ItemTag]) -> tuple[list[str], set[str]]:
        add = [t.spelling for t in item_tags if t.state == pb.TAG_STATE_ACCEPTED and not t.given]
        rejected = {t.tag for t in item_tags if t.state == pb.TAG_STATE_REJECTED}
        if not self._request.remove_rejected:
            return add, set()
        return add, rejected.union(*(self._old_names.get(tag, ()) for tag in rejected))

    def _update(
        self, row: sa.Row[Any], add: list[str], remove: set[str], path: list[str]
    ) -> Update:
        update = Update(_product(row))
        if row.import_id < self._latest_whole.get(row.source, 0):
            # An import file would bring a product that the store has deleted back to life.
            update.hold("all", "the latest feed no longer lists this product")
        elif not row.store_record:
            update.hold("all", "its rows in the latest feed could not be read")
        else:
            update.add = [tag for tag in add if not tag.casefold().startswith(_CATEGORY_TAG)]
            update.remove, update.category = remove, path
            if len(update.add) < len(add):
                update.hold("category tags", "categories are exported only from the tree")
            self.feed_time = min(self.feed_time, row.feed_time)
        return update

    def _listed(self, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
        joined = listings.join(imports, imports.c.id == listings.c.import_id)
        query = sa.select(*columns).select_from(joined)
        return query.where(listings.c.catalog == self._run.catalog, *self._of_store)

    def _pages(self, stage: str) -> Iterator[list[sa.Row[Any]]]:
        """Where several sources list an item, the one that was read last."""
        query = self._listed(listings, imports.c.feed_time)
        query = query.order_by(listings.c.item_id, listings.c.import_id.desc()).limit(_PAGE)
        done, last = 0, ""
        while True:
            self._run.progress(done, self._total, stage)
            latest: dict[str, sa.Row[Any]] = {}
            with self._context.read() as sql:
                for row in sql.execute(query.where(listings.c.item_id > last)):
                    last = latest.setdefault(row.item_id, row).item_id
            if not latest:
                return
            yield list(latest.values())
            done += len(latest)

    def _places(self, ids: list[str]) -> dict[str, list[str]]:
        request = hierarchy_pb2.BatchGetPlacementsRequest(
            catalog=self._run.catalog,
            lens=self._request.lens,
            published=self._request.published,
            item_ids=ids,
        )
        placements = self._context.peers.hierarchy.BatchGetPlacements(request).placements
        return {place.item_id: [node.name for node in place.path] for place in placements}

    def _automatic_tags(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        spellings: dict[str, str] = {}
        request = tagging_pb2.ExportTagsRequest(catalog=self._run.catalog)
        for reply in self._context.peers.tagging.ExportTags(request):
            self._run.progress(0, 0, "Reading automatic tags")
            for tag in reply.tags:
                if tag.state == pb.TAG_STATE_AUTO and not tag.tag.startswith(_CATEGORY_TAG):
                    found[tag.item_id].append(spellings.setdefault(tag.tag, tag.spelling))
        return found


def _product(row: sa.Row[Any]) -> Product:
    record = pb.StoreRecord.FromString(row.store_record)
    return Product(
        row.item_id,
        images=[record.image],
        variants=[Variant(v.id, v.image, dict(v.fields)) for v in record.variants],
        store_fields=dict(record.fields),
    )
