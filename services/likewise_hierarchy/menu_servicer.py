"""The RPCs that start a menu from the shop's categories, review it and bring back its versions."""

from collections.abc import Callable
from typing import Any, TypeVar

import grpc
import sqlalchemy as sa

from likewise.v1 import hierarchy_pb2 as pb
from likewise_hierarchy import adoption, reviews, trees, versions
from likewise_hierarchy.trees import BUILD, Lens, Tree
from likewise_hierarchy.views import Views
from likewise_runtime.context import Context
from likewise_runtime.rpc.pages import page_of

Call = grpc.ServicerContext
Started = TypeVar("Started", pb.AdoptCategoriesResponse, pb.RestoreTreeResponse)


class MenuServicer:
    _views: Views
    _context: Context

    def ListCategoryBranches(
        self, request: pb.ListCategoryBranchesRequest, _: Call
    ) -> pb.ListCategoryBranchesResponse:
        with self._views.reading(Lens(request.catalog, request.lens)) as (sql, view):
            return adoption.list_branches(sql, view.tree, request.max_depth, request)

    def AdoptCategories(
        self, request: pb.AdoptCategoriesRequest, _: Call
    ) -> pb.AdoptCategoriesResponse:
        return self._start_build(
            request,
            pb.AdoptCategoriesResponse,
            lambda sql, draft: adoption.parameters(sql, draft, request),
        )

    def ListReviewItems(
        self, request: pb.ListReviewItemsRequest, _: Call
    ) -> pb.ListReviewItemsResponse:
        with self._views.reading(Lens(request.catalog, request.lens)) as (sql, view):
            return reviews.list_items(sql, view, request)

    def GetMenuOffers(self, request: pb.GetMenuOffersRequest, _: Call) -> pb.GetMenuOffersResponse:
        with self._views.reading(lens := Lens(request.catalog, request.lens)) as (sql, view):
            return pb.GetMenuOffersResponse(
                new_categories=reviews.new_categories(sql, view),
                splits=reviews.split_offers(self._context, sql, lens, view),
            )

    def ListTreeVersions(
        self, request: pb.ListTreeVersionsRequest, _: Call
    ) -> pb.ListTreeVersionsResponse:
        with self._views.reading(lens := Lens(request.catalog, request.lens)) as (sql, _view):
            kept = versions.kept(sql, lens)
        part, token = page_of(len(kept), request)
        found = map(versions.as_message, kept[part])
        return pb.ListTreeVersionsResponse(versions=found, next_page_token=token)

    def RestoreTree(self, request: pb.RestoreTreeRequest, _: Call) -> pb.RestoreTreeResponse:
        lens = Lens(request.catalog, request.lens)
        return self._start_build(
            request,
            pb.RestoreTreeResponse,
            lambda sql, _: {"restore": versions.require(sql, lens, request.version).version},
        )

    def _start_build(
        self,
        request: Any,
        reply_type: type[Started],
        parameters: Callable[[sa.Connection, Tree], dict[str, Any]],
    ) -> Started:
        with self._views.reading(lens := Lens(request.catalog, request.lens)) as (sql, view):
            params = parameters(sql, trees.require_built(view.tree))
        return self._context.once(
            request, reply_type, lambda tx: reply_type(operation=tx.start(BUILD, *lens, params))
        )
