"""The items most like an item, or like a photo, words or a vector, under a lens's metric."""

from dataclasses import replace

from likewise.v1 import search_pb2 as pb
from likewise.v1.embedding_pb2 import Query
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument, NotFound
from likewise_search import indexes, partial_queries
from likewise_search.indexes import IndexRow
from likewise_search.lookups import Among, Lookups, Scope
from likewise_search.spaces import is_lens
from likewise_search.vector_store import Hit


class Lookalikes:
    def __init__(self, context: Context, lookups: Lookups) -> None:
        self._context = context
        self._lookups = lookups

    def __call__(
        self, request: pb.SearchSimilarRequest, among: Among = None
    ) -> pb.SearchSimilarResponse:
        if not is_lens(request.lens):
            raise NotFound(f"the catalog {request.catalog!r} has no lens {request.lens!r}")
        by_item = request.HasField("item_id")
        if by_item == bool(request.HasField("image") or request.text.strip() or request.vector):
            raise InvalidArgument(
                "give an item_id, or else an image, a text or a vector to search for"
            )
        scope = Scope.of(request, among, request.item_id)

        def search(index: IndexRow) -> list[Hit]:
            if by_item:
                return self._like_item(index, request.item_id, scope)
            query = Query(image=request.image, title=request.text, vector=request.vector)
            return self._like_query(index, query, scope)

        index, hits = self._lookups.using(request.catalog, request.lens, search)
        if hits is None and by_item:
            raise self._not_indexed(request.catalog, request.item_id, index)
        return pb.SearchSimilarResponse(
            matches=self._lookups.matches(request, hits or []),
            metric_version=index.metric_version if index else 0,
        )

    def _like_item(self, index: IndexRow, item_id: str, scope: Scope) -> list[Hit]:
        vector = self._lookups.store.vector(index.id, item_id)
        if vector is None:
            raise self._not_indexed(index.catalog, item_id, index)
        return self._lookups.nearest(index, vector, scope)

    def _like_query(self, index: IndexRow, query: Query, scope: Scope) -> list[Hit]:
        space = indexes.space_of(self._context, index)
        features = space.features_of(self._context, query)
        vector = space.transform(features)[0]
        if not partial_queries.is_partial(space, features):
            return self._lookups.nearest(index, vector, scope)
        deep = replace(scope, limit=max(scope.limit, partial_queries.DEPTH))
        hits = self._lookups.nearest(index, vector, deep)
        return partial_queries.reranked(self._context, space, features, hits)[: scope.limit]

    def _not_indexed(self, catalog: str, item_id: str, index: IndexRow | None) -> Exception:
        item = next(self._context.items(catalog, [item_id]), None)
        if item is None:
            return NotFound(f"the catalog {catalog!r} has no item {item_id!r}")
        if index and not item.image_hashes and indexes.space_of(self._context, index).needs_photos:
            return FailedPrecondition(
                f"the item {item_id!r} has no photo, and this lens's live metric reads only photos"
            )
        return FailedPrecondition(f"the item {item_id!r} is not indexed yet; try again shortly")
