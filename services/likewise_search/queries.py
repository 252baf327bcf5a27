"""Answers look-alike and text queries."""

from collections.abc import Callable

import numpy as np

from likewise.v1 import embedding_pb2
from likewise.v1 import search_pb2 as pb
from likewise_core.arrays import Floats
from likewise_formats.tags import tag_key
from likewise_runtime.compute import headroom
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument, NotFound, Unavailable
from likewise_search import indexes
from likewise_search.indexes import IndexRow
from likewise_search.spaces import TEXT
from likewise_search.vector_store import VectorStore

_DEFAULT_LIMIT = 10
_LARGEST_LIMIT = 1000

Query = pb.SearchSimilarRequest | pb.SearchTextRequest
Among = list[str] | None
"""The items of the filter's node, which the gateway looks up."""


class Queries:
    def __init__(
        self, context: Context, store: VectorStore, repair: Callable[[IndexRow], None]
    ) -> None:
        self._repair = repair
        self._context = context
        self._store = store

    def similar(
        self, request: pb.SearchSimilarRequest, among: Among = None
    ) -> pb.SearchSimilarResponse:
        if request.WhichOneof("query") is None:
            raise InvalidArgument("give an item_id or an image to search for")

        def vector(index: IndexRow) -> Floats:
            if request.HasField("image"):
                space = indexes.space_of(self._context, index)
                return space.vector_of_photo(self._context, request.image)
            return self._vector_of_item(request.catalog, index, request.item_id)

        index, matches = self._search(request, request.lens, vector, among, request.item_id)
        if not matches and request.HasField("item_id") and not (index and index.item_count):
            raise self._not_indexed(request.catalog, request.item_id)
        version = index.metric_version if index else 0
        return pb.SearchSimilarResponse(matches=matches, metric_version=version)

    def text(self, request: pb.SearchTextRequest, among: Among = None) -> pb.SearchTextResponse:
        asked = embedding_pb2.EmbedTextRequest(catalog=request.catalog, texts=[request.text])
        vector = np.array(self._context.peers.embedding.EmbedText(asked).vectors[0].values)
        return pb.SearchTextResponse(
            matches=self._search(request, TEXT, lambda _: vector, among)[1]
        )

    def _search(
        self,
        request: Query,
        lens: str,
        vector_in: Callable[[IndexRow], Floats],
        among: Among,
        without: str = "",
    ) -> tuple[IndexRow | None, list[pb.Match]]:
        if not 0 <= request.limit <= _LARGEST_LIMIT:
            raise InvalidArgument(f"limit is {request.limit}; it can be up to {_LARGEST_LIMIT:,}")
        if request.filter.node_id and among is None:
            raise FailedPrecondition("a search within a node must go through the gateway")
        headroom.someone_waits()
        index = self._live(request.catalog, lens)
        if index is None:
            self._context.require_catalog(request.catalog)
        while index and index.item_count:
            try:
                return index, self._nearest(request, index, vector_in(index), among, without)
            except (Unavailable, FailedPrecondition):
                # A newer index may have replaced this one in the meantime.
                used, index = index, self._live(request.catalog, lens)
                if index and index.id == used.id:
                    self._repair(index)
                    raise
        return index, []

    def _nearest(
        self, request: Query, index: IndexRow, vector: Floats, among: Among, without: str
    ) -> list[pb.Match]:
        """An item has a point for each image, so more points than items may be needed."""
        limit = request.limit or _DEFAULT_LIMIT
        tags = [tag_key(tag) for tag in request.filter.tags]
        points = limit + 1
        while True:
            hits = self._store.search(index.id, vector, points, tags, among)
            best = {hit.item_id: hit for hit in reversed(hits) if hit.item_id != without}
            if len(best) >= limit or len(hits) < points:
                break
            points *= 4
        return [
            pb.Match(item_id=hit.item_id, distance=hit.distance, image_hash=hit.image_hash)
            for hit in sorted(best.values(), key=lambda hit: (hit.distance, hit.item_id))[:limit]
        ]

    def _live(self, catalog: str, lens: str) -> IndexRow | None:
        with self._context.read() as sql:
            return indexes.live(sql, catalog, lens)

    def _vector_of_item(self, catalog: str, index: IndexRow, item_id: str) -> Floats:
        vector = self._store.vector(index.id, item_id)
        if vector is None:
            raise self._not_indexed(catalog, item_id)
        return vector

    def _not_indexed(self, catalog: str, item_id: str) -> Exception:
        if any(self._context.items(catalog, [item_id])):
            return FailedPrecondition(f"the item {item_id!r} is not indexed yet; try again shortly")
        return NotFound(f"the catalog {catalog!r} has no item {item_id!r}")
