"""The RPCs of SearchService that concern duplicates."""

import grpc

from likewise.v1 import search_pb2 as pb
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument, NotFound
from likewise_runtime.transaction import Transaction
from likewise_search import dismissals, duplicates

Call = grpc.ServicerContext


class DuplicateServicer:
    _context: Context

    def FindDuplicates(
        self, request: pb.FindDuplicatesRequest, _: Call
    ) -> pb.FindDuplicatesResponse:
        self._context.require_catalog(request.catalog)
        if not 0 <= request.max_distance <= 1:
            raise InvalidArgument(f"max_distance is {request.max_distance}; it can be from 0 to 1")
        params = {"distance": request.max_distance or duplicates.DEFAULT_DISTANCE}

        def start(tx: Transaction) -> pb.FindDuplicatesResponse:
            operation = tx.start(duplicates.SCAN_JOB, request.catalog, params=params)
            return pb.FindDuplicatesResponse(operation=operation)

        return self._context.once(request, pb.FindDuplicatesResponse, start)

    def ListDuplicateGroups(
        self, request: pb.ListDuplicateGroupsRequest, _: Call
    ) -> pb.ListDuplicateGroupsResponse:
        self._context.require_catalog(request.catalog)
        with self._context.read() as sql:
            return duplicates.list_page(sql, request)

    def DismissDuplicates(
        self, request: pb.DismissDuplicatesRequest, _: Call
    ) -> pb.DismissDuplicatesResponse:
        ids = sorted(set(request.item_ids))
        others = sorted(set(request.other_item_ids).difference(ids))
        named = [*ids, *others]
        if not ids or not 2 <= len(named) <= 1000:
            raise InvalidArgument("name from 2 to 1,000 different items")
        if unknown := set(named) - {i.id for i in self._context.items(request.catalog, named)}:
            raise NotFound(f"the catalog {request.catalog!r} has no item {min(unknown)!r}")

        def dismiss(tx: Transaction) -> pb.DismissDuplicatesResponse:
            dismissal = dismissals.dismiss(tx.sql, request.catalog, ids, others)
            return pb.DismissDuplicatesResponse(dismissal_id=dismissal)

        return self._context.once(request, pb.DismissDuplicatesResponse, dismiss)

    def ListDuplicateDismissals(
        self, request: pb.ListDuplicateDismissalsRequest, _: Call
    ) -> pb.ListDuplicateDismissalsResponse:
        self._context.require_catalog(request.catalog)
        with self._context.read() as sql:
            return dismissals.list_page(sql, request)

    def UndoDuplicateDismissal(
        self, request: pb.UndoDuplicateDismissalRequest, _: Call
    ) -> pb.UndoDuplicateDismissalResponse:
        self._context.require_catalog(request.catalog)
        returned: list[str] = []

        def undo(tx: Transaction) -> pb.UndoDuplicateDismissalResponse:
            returned.extend(dismissals.undo(tx.sql, request.catalog, request.dismissal_id))
            return pb.UndoDuplicateDismissalResponse()

        reply = self._context.once(request, pb.UndoDuplicateDismissalResponse, undo)
        duplicates.forget_changed(self._context, request.catalog, returned)
        return reply
