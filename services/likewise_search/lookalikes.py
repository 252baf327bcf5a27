"""The items most like an item, a basket, a photo, words or a vector, under a lens's metric."""

from dataclasses import replace
from functools import partial

from likewise.v1 import search_pb2 as pb
from likewise.v1.embedding_pb2 import Query
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument, NotFound
from likewise_search import indexes, partial_queries
from likewise_search.indexes import IndexRow
from likewise_search.lookups import Lookups
from likewise_search.result_pages import in_turns, page_of
from likewise_search.scopes import Scope
from likewise_search.spaces import is_lens
from likewise_search.vector_store import Hit

_LARGEST_BASKET = 50


class Lookalikes:
    def __init__(self, context: Context, lookups: Lookups) -> None:
        self._context = context
        self._lookups = lookups

    def __call__(self, request: pb.SearchSimilarRequest) -> pb.SearchSimilarResponse:
        if not is_lens(request.lens):
            raise NotFound(f"the catalog {request.catalog!r} has no lens {request.lens!r}")
        by_item, basket = request.HasField("item_id"), list(dict.fromkeys(request.item_ids))
        by_content = bool(request.HasField("image") or request.text.strip() or request.vector)
        if by_item + bool(basket) + by_content != 1:
            raise InvalidArgument(
                "give an item_id, or item_ids, or else an image, a text or a vector to search for"
            )
        if len(basket) > _LARGEST_BASKET:
            raise InvalidArgument(f"a basket holds at most {_LARGEST_BASKET} items")
        own = [request.item_id] if by_item else basket

        def search(index: IndexRow) -> tuple[list[Hit], list[str]]:
            scope = self._lookups.scope(request, index)
            if by_content:
                query = Query(image=request.image, title=request.text, vector=request.vector)
                return self._like_query(index, query, scope), []
            scope = replace(scope, without=own)
            pages = self._like_items(index, scope)
            if by_item:
                return pages[request.item_id], []
            named = [[replace(hit, like=item) for hit in page] for item, page in pages.items()]
            skipped = [item for item in basket if item not in pages]
            return in_turns(self._context, index.catalog, scope, named), skipped

        index, found = self._lookups.using(request.catalog, request.lens, search)
        if found is None:
            self._lookups.scope(request, None)
            if own:
                raise self._not_indexed(request.catalog, own[0], index)
        hits, skipped = found or ([], [])
        return pb.SearchSimilarResponse(
            matches=self._lookups.matches(request, hits),
            metric_version=index.metric_version if index else 0,
            skipped_item_ids=skipped,
        )

    def _like_items(self, index: IndexRow, scope: Scope) -> dict[str, list[Hit]]:
        """A page for each of the query's own items that is indexed."""
        pages = {}
        for item in scope.without:
            if (vector := self._lookups.store.vector(index.id, item)) is not None:
                find = partial(self._lookups.nearest, index, vector)
                pages[item] = page_of(self._context, index.catalog, scope, find)
        if not pages:
            raise self._not_indexed(index.catalog, scope.without[0], index)
        return pages

    def _like_query(self, index: IndexRow, query: Query, scope: Scope) -> list[Hit]:
        space = indexes.space_of(self._context, index)
        features = space.features_of(self._context, query)
        vector = space.transform(features)[0]

        def find(within: Scope) -> list[Hit]:
            if not partial_queries.is_partial(space, features):
                return self._lookups.nearest(index, vector, within)
            deep = replace(within, limit=max(within.limit, partial_queries.DEPTH))
            hits = self._lookups.nearest(index, vector, deep)
            return partial_queries.reranked(self._context, space, features, hits)[: within.limit]

        return page_of(self._context, index.catalog, scope, find)

    def _not_indexed(self, catalog: str, item_id: str, index: IndexRow | None) -> Exception:
        item = next(self._context.items(catalog, [item_id]), None)
        if item is None:
            return NotFound(f"the catalog {catalog!r} has no item {item_id!r}")
        if index and not item.image_hashes and indexes.space_of(self._context, index).needs_photos:
            return FailedPrecondition(
                f"the item {item_id!r} has no photo, and this lens's live metric reads only photos"
            )
        return FailedPrecondition(f"the item {item_id!r} is not indexed yet; try again shortly")
