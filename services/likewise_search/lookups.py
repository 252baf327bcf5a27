"""The nearest items in a live index, which a newer one may replace at any moment."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from likewise.v1 import search_pb2 as pb
from likewise_core.keywords import Keywords
from likewise_runtime.compute import headroom
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, Unavailable
from likewise_search import indexes
from likewise_search.filtered_search import nearest_where
from likewise_search.indexer import Indexer
from likewise_search.indexes import IndexRow
from likewise_search.scopes import Request, Scope, scope_of
from likewise_search.upkeep import Upkeep
from likewise_search.vector_store import Hit, Target, VectorStore

Found = TypeVar("Found")

_TRUSTED_S = 1.0


class Lookups:
    def __init__(
        self, context: Context, store: VectorStore, indexer: Indexer, upkeep: Upkeep
    ) -> None:
        self.store = store
        self._context = context
        self._indexer = indexer
        self._upkeep = upkeep
        self._known: tuple[object, dict[tuple[str, str], IndexRow]] = None, {}

    def live(self, catalog: str, lens: str) -> IndexRow | None:
        with self._context.read() as sql:
            return indexes.live(sql, catalog, lens)

    def using(
        self, catalog: str, lens: str, search: Callable[[IndexRow], Found]
    ) -> tuple[IndexRow | None, Found | None]:
        """The live index, and what `search` finds in it unless it is empty."""
        headroom.someone_waits()
        index = self._lately_live(catalog, lens)
        if index is None:
            self._context.require_catalog(catalog)
        while index and index.item_count:
            try:
                return index, search(index)
            except (Unavailable, FailedPrecondition):
                used, index = index, self.live(catalog, lens)
                if index and index.id == used.id:
                    self._upkeep.repair(index)
                    raise
        return index, None

    def _lately_live(self, catalog: str, lens: str) -> IndexRow | None:
        """Reading it would take a quarter of a search. One that was replaced fails when used."""
        era = self._context.records.changes(self._context.service), time.monotonic() // _TRUSTED_S
        if (known := self._known)[0] != era:
            known = self._known = era, {}
        index = known[1].get((catalog, lens)) or self.live(catalog, lens)
        if index and index.item_count:
            known[1][catalog, lens] = index
        return index

    def scope(self, request: Request, index: IndexRow | None, most: int = 1000) -> Scope:
        scope = scope_of(self._context, request, index, most)
        if index and index.attributes is None and (scope.where or scope.one_per):
            self._indexer.complete(index.catalog)
        return scope

    def nearest(self, index: IndexRow, target: Target, scope: Scope) -> list[Hit]:
        """An item has a point for each image, so more points than items may be needed."""
        points, store, key = scope.limit + len(scope.without), self.store, scope.one_per
        while True:
            if scope.where and not isinstance(target, Keywords):
                size = index.item_count
                hits = nearest_where(store, index.id, size, target, points, scope.where, key)
            else:
                hits = store.search(index.id, target, points, scope.where, key=key)
            best = {hit.item_id: hit for hit in reversed(hits) if hit.item_id not in scope.without}
            if len(best) >= scope.limit or len(hits) < points:
                return sorted(best.values(), key=lambda h: (h.distance, h.item_id))[: scope.limit]
            points *= 4

    def matches(
        self, request: pb.SearchSimilarRequest | pb.SearchTextRequest, hits: Sequence[Hit]
    ) -> list[pb.Match]:
        """Details come from the catalog, so a changed price shows at once."""
        found = [
            pb.Match(
                item_id=h.item_id, distance=h.distance, image_hash=h.image_hash, like_item_id=h.like
            )
            for h in hits
        ]
        if not request.with_details:
            return found
        ids = [hit.item_id for hit in hits]
        read = self._context.items(request.catalog, ids, attributes=True, labels=False)
        items = {item.id: item for item in read}
        found = [match for match in found if match.item_id in items]
        for match in found:
            match.title = items[match.item_id].title
            match.attributes.MergeFrom(items[match.item_id].attributes)
        return found
