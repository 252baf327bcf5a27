"""The nearest items in a live index, which a newer one may replace at any moment."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from likewise.v1 import search_pb2 as pb
from likewise_core.tagging.terms import CATEGORY, facet_of
from likewise_formats.tags import tag_key
from likewise_runtime.compute import headroom
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument, Unavailable
from likewise_runtime.storage.records import chunks
from likewise_search import indexes
from likewise_search.indexes import IndexRow
from likewise_search.points import tags_of
from likewise_search.vector_store import Hit, Target, VectorStore

_DEFAULT_LIMIT = 10
_LARGEST_LIMIT = 1000

Found = TypeVar("Found")
Among = Sequence[str] | None
"""The items of the filter's node, which the gateway looks up."""


def among_of(request: pb.SearchSimilarRequest | pb.SearchTextRequest) -> Among:
    return next((list(node.item_ids) for node in request.filter.nodes), None)


@dataclass(frozen=True)
class Scope:
    """How many items a search wants, and which it may find."""

    limit: int
    tags: Sequence[str] = ()
    among: Among = None
    without: str = ""

    @classmethod
    def of(
        cls,
        request: pb.SearchSimilarRequest | pb.SearchTextRequest,
        among: Among,
        without: str = "",
    ) -> Self:
        if not 0 <= request.limit <= _LARGEST_LIMIT:
            raise InvalidArgument(f"limit is {request.limit}; it can be up to {_LARGEST_LIMIT:,}")
        if request.filter.node_id and among is None:
            raise FailedPrecondition("a search within a node must go through the gateway")
        tags = [tag_key(tag) for tag in request.filter.tags]
        return cls(request.limit or _DEFAULT_LIMIT, tags, among, without)


class Lookups:
    def __init__(
        self, context: Context, store: VectorStore, repair: Callable[[IndexRow], None]
    ) -> None:
        self.store = store
        self._context = context
        self._repair = repair

    def live(self, catalog: str, lens: str) -> IndexRow | None:
        with self._context.read() as sql:
            return indexes.live(sql, catalog, lens)

    def using(
        self, catalog: str, lens: str, search: Callable[[IndexRow], Found]
    ) -> tuple[IndexRow | None, Found | None]:
        """The live index, and what `search` finds in it unless it is empty."""
        headroom.someone_waits()
        index = self.live(catalog, lens)
        if index is None:
            self._context.require_catalog(catalog)
        while index and index.item_count:
            try:
                return index, search(index)
            except (Unavailable, FailedPrecondition):
                used, index = index, self.live(catalog, lens)
                if index and index.id == used.id:
                    self._repair(index)
                    raise
        return index, None

    def nearest(self, index: IndexRow, target: Target, scope: Scope) -> list[Hit]:
        """An item has a point for each image, so more points than items may be needed."""
        if not index.has_categories and CATEGORY in map(facet_of, scope.tags):
            self._add_categories(index)
        points = scope.limit + 1
        while True:
            hits = self.store.search(index.id, target, points, scope.tags, scope.among)
            best = {hit.item_id: hit for hit in reversed(hits) if hit.item_id != scope.without}
            if len(best) >= scope.limit or len(hits) < points:
                return sorted(best.values(), key=lambda h: (h.distance, h.item_id))[: scope.limit]
            points *= 4

    def _add_categories(self, index: IndexRow) -> None:
        context = self._context
        with context.lock(index.catalog):
            live = self.live(index.catalog, index.lens)
            if live is None or live.has_categories:
                return
            for items in chunks(item for item in context.items(live.catalog) if item.categories):
                self.store.set_tags(live.id, tags_of(items))
            with context.write() as tx:
                indexes.update(tx.sql, live, has_categories=True)

    def matches(
        self, request: pb.SearchSimilarRequest | pb.SearchTextRequest, hits: Sequence[Hit]
    ) -> list[pb.Match]:
        """Details come from the catalog, so a changed price shows at once."""
        found = [
            pb.Match(item_id=hit.item_id, distance=hit.distance, image_hash=hit.image_hash)
            for hit in hits
        ]
        if not request.with_details:
            return found
        ids = [hit.item_id for hit in hits]
        items = {
            item.id: item for item in self._context.items(request.catalog, ids, attributes=True)
        }
        found = [match for match in found if match.item_id in items]
        for match in found:
            match.title = items[match.item_id].title
            match.attributes.MergeFrom(items[match.item_id].attributes)
        return found
