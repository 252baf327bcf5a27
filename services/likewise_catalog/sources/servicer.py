"""SourceService."""

from collections.abc import Iterator
from itertools import chain

import grpc

from likewise.v1 import sources_pb2 as pb
from likewise_catalog import catalogs, imports, removals
from likewise_catalog.sources import drops, plans, previews, registry, syncs
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.transaction import Transaction

Call = grpc.ServicerContext


class SourceServicer:
    def __init__(self, context: Context) -> None:
        self._context = context

    def ListSources(self, request: pb.ListSourcesRequest, _: Call) -> pb.ListSourcesResponse:
        with self._context.read() as sql:
            return registry.list_page(sql, request)

    def GetSource(self, request: pb.GetSourceRequest, _: Call) -> pb.GetSourceResponse:
        with self._context.read() as sql:
            return pb.GetSourceResponse(source=registry.shown(sql, request.catalog, request.name))

    def CreateSource(self, request: pb.CreateSourceRequest, _: Call) -> pb.CreateSourceResponse:
        def create(tx: Transaction) -> pb.CreateSourceResponse:
            registry.create(tx.sql, request)
            source = registry.shown(tx.sql, request.catalog, request.name)
            return pb.CreateSourceResponse(source=source)

        return self._context.once(request, pb.CreateSourceResponse, create)

    def UpdateSource(self, request: pb.UpdateSourceRequest, _: Call) -> pb.UpdateSourceResponse:
        def update(tx: Transaction) -> pb.UpdateSourceResponse:
            name = registry.update(tx.sql, request)
            return pb.UpdateSourceResponse(source=registry.shown(tx.sql, request.catalog, name))

        return self._context.once(request, pb.UpdateSourceResponse, update)

    def MergeSources(self, request: pb.MergeSourcesRequest, _: Call) -> pb.MergeSourcesResponse:
        def merge(tx: Transaction) -> pb.MergeSourcesResponse:
            registry.merge(tx.sql, request)
            source = registry.shown(tx.sql, request.catalog, request.into)
            return pb.MergeSourcesResponse(source=source)

        return self._context.once(request, pb.MergeSourcesResponse, merge)

    def DeleteSource(self, request: pb.DeleteSourceRequest, _: Call) -> pb.DeleteSourceResponse:
        count = 0
        if request.delete_items:
            imports.check_source_name(request.name)
            count = removals.delete_listed(self._context.write, request.catalog, request.name, None)

        def forget(tx: Transaction) -> pb.DeleteSourceResponse:
            registry.forget(tx.sql, request.catalog, request.name)
            return pb.DeleteSourceResponse(deleted_count=count)

        return self._context.once(request, pb.DeleteSourceResponse, forget)

    def SyncSource(self, request: pb.SyncSourceRequest, _: Call) -> pb.SyncSourceResponse:
        def start(tx: Transaction) -> pb.SyncSourceResponse:
            return pb.SyncSourceResponse(operation=syncs.start(tx, request.catalog, request.name))

        return self._context.once(request, pb.SyncSourceResponse, start)

    def MatchSources(self, request: pb.MatchSourcesRequest, _: Call) -> pb.MatchSourcesResponse:
        with self._context.read() as sql:
            matches = registry.match(sql, request.catalog, request.item_ids)
        return pb.MatchSourcesResponse(matches=matches)

    def PreviewImport(
        self, requests: Iterator[pb.PreviewImportRequest], _: Call
    ) -> pb.PreviewImportResponse:
        if (first := next(requests, None)) is None:
            raise InvalidArgument("the preview has no message")
        imports.check_source_name(first.source)
        with self._context.read() as sql:
            catalogs.require(sql, first.catalog)
        batches = (request.items for request in chain([first], requests))
        return pb.PreviewImportResponse(preview=previews.preview(self._context, first, batches))

    def PlanUpload(self, request: pb.PlanUploadRequest, _: Call) -> pb.PlanUploadResponse:
        return plans.plan(self._context, request)

    def ListDroppedItems(
        self, request: pb.ListDroppedItemsRequest, _: Call
    ) -> pb.ListDroppedItemsResponse:
        with self._context.read() as sql:
            run = imports.require(sql, request.catalog, request.import_id)
            reply = drops.list_page(sql, request, run.source)
            if imports.is_whole(run):
                reply.deletable_count = drops.deletable_count(
                    sql, request.catalog, run.source, run.id
                )
        return reply
