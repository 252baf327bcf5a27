"""CatalogService."""

from functools import partial

import grpc
import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import (
    catalogs,
    exports,
    images,
    import_job,
    imports,
    items,
    leftovers,
    renames,
    tables,
    tags,
    uploads,
)
from likewise_catalog.feed_servicer import FeedServicer
from likewise_catalog.ingest import Ingest
from likewise_catalog.item_fields import asked_for
from likewise_catalog.patches import patch_items
from likewise_catalog.schema import Schema
from likewise_catalog.sources import syncs
from likewise_catalog.sources.servicer import SourceServicer
from likewise_catalog.webhooks import queue
from likewise_catalog.webhooks.sender import Sender
from likewise_catalog.webhooks.servicer import WebhookServicer
from likewise_runtime.context import Context
from likewise_runtime.names import DEFAULT
from likewise_runtime.operations.tidying import TIDY_JOB
from likewise_runtime.rpc.pages import page
from likewise_runtime.service import Job, Service
from likewise_runtime.transaction import Transaction

Call = grpc.ServicerContext


def build(context: Context) -> Service:
    with context.write() as tx:
        is_empty = tx.sql.execute(sa.select(tables.catalogs)).first() is None
        if is_empty and not tx.is_being_deleted(DEFAULT):
            catalogs.create(tx, DEFAULT)
    ingest, sender = Ingest(context), Sender(context)

    def sweep() -> None:
        for tidy in (
            images.forget_unused,
            imports.forget_old_details,
            uploads.expire,
            exports.expire,
            queue.expire,
        ):
            tidy(context)

    def close() -> None:
        sender.close()
        ingest.close()

    jobs: dict[str, Job] = {
        uploads.IMPORT: partial(import_job.run_import, context, ingest),
        uploads.SYNC: partial(syncs.run_sync, context, ingest),
        TIDY_JOB: partial(leftovers.tidy, context),
    }
    servicer = CatalogServicer(context, ingest)
    return Service(
        servicer,
        tables.metadata,
        jobs=jobs,
        direct=("BatchGetItems",),
        sweep=sweep,
        close=close,
        steps=[sender.step, syncs.Scheduler(context).step],
        further={"webhooks": WebhookServicer(context, sender), "sources": SourceServicer(context)},
    )


class CatalogServicer(FeedServicer):
    def CreateCatalog(self, request: pb.CreateCatalogRequest, _: Call) -> pb.CreateCatalogResponse:
        def create(tx: Transaction) -> pb.CreateCatalogResponse:
            return pb.CreateCatalogResponse(
                catalog=catalogs.create(tx, request.name, request.title)
            )

        return self._context.once(request, pb.CreateCatalogResponse, create)

    def GetCatalog(self, request: pb.GetCatalogRequest, _: Call) -> pb.GetCatalogResponse:
        with self._context.read() as sql:
            return pb.GetCatalogResponse(catalog=catalogs.require(sql, request.catalog))

    def ListCatalogs(self, request: pb.ListCatalogsRequest, _: Call) -> pb.ListCatalogsResponse:
        with self._context.read() as sql:
            rows, token = page(sql, sa.select(tables.catalogs), request, [tables.catalogs.c.name])
        return pb.ListCatalogsResponse(
            catalogs=map(catalogs.as_message, rows), next_page_token=token
        )

    def UpdateCatalog(self, request: pb.UpdateCatalogRequest, _: Call) -> pb.UpdateCatalogResponse:
        def update(tx: Transaction) -> pb.UpdateCatalogResponse:
            updated = catalogs.set_title(tx.sql, request.catalog, request.title)
            return pb.UpdateCatalogResponse(catalog=updated)

        return self._context.once(request, pb.UpdateCatalogResponse, update)

    def DeleteCatalog(self, request: pb.DeleteCatalogRequest, _: Call) -> pb.DeleteCatalogResponse:
        def delete(tx: Transaction) -> pb.DeleteCatalogResponse:
            catalogs.delete(tx, request.name)
            return pb.DeleteCatalogResponse()

        return self._context.once(request, pb.DeleteCatalogResponse, delete)

    def GetItem(self, request: pb.GetItemRequest, _: Call) -> pb.GetItemResponse:
        with self._context.read() as sql:
            ids = items.require(sql, request.catalog, [request.item_id])
            return pb.GetItemResponse(item=items.get_many(sql, request.catalog, ids)[0])

    def BatchGetItems(self, request: pb.BatchGetItemsRequest, _: Call) -> pb.BatchGetItemsResponse:
        with self._context.read() as sql:
            if request.without_labels:
                found = items.get_unlabelled(sql, request)
            else:
                found = items.get_many(sql, request.catalog, request.item_ids, asked_for(request))
        return pb.BatchGetItemsResponse(items=found)

    def ListItems(self, request: pb.ListItemsRequest, _: Call) -> pb.ListItemsResponse:
        with self._context.read() as sql:
            found, token = items.list_page(sql, request)
        return pb.ListItemsResponse(items=found, next_page_token=token)

    def DeleteItems(self, request: pb.DeleteItemsRequest, _: Call) -> pb.DeleteItemsResponse:
        def delete(tx: Transaction) -> pb.DeleteItemsResponse:
            count = items.delete(tx, request.catalog, request.item_ids)
            return pb.DeleteItemsResponse(deleted_count=count)

        return self._context.once(request, pb.DeleteItemsResponse, delete)

    def GetImage(self, request: pb.GetImageRequest, _: Call) -> pb.GetImageResponse:
        return images.get(self._context, request.catalog, request.hash, request.max_side)

    def ListTags(self, request: pb.ListTagsRequest, _: Call) -> pb.ListTagsResponse:
        with self._context.read() as sql:
            catalogs.require(sql, request.catalog)
            found, token = tags.list_page(sql, request)
        return pb.ListTagsResponse(tags=found, next_page_token=token)

    def DecideTags(self, request: pb.DecideTagsRequest, _: Call) -> pb.DecideTagsResponse:
        def decide(tx: Transaction) -> pb.DecideTagsResponse:
            ids = items.require(tx.sql, request.catalog, request.item_ids)
            count = tags.decide(tx, request.catalog, ids, request.tag, request.state)
            return pb.DecideTagsResponse(changed_count=count)

        return self._context.once(request, pb.DecideTagsResponse, decide)

    def RenameTag(self, request: pb.RenameTagRequest, _: Call) -> pb.RenameTagResponse:
        def rename(tx: Transaction) -> pb.RenameTagResponse:
            catalogs.require(tx.sql, request.catalog)
            return renames.rename(tx, request)

        return self._context.once(request, pb.RenameTagResponse, rename)

    def UndoTagRename(self, request: pb.UndoTagRenameRequest, _: Call) -> pb.UndoTagRenameResponse:
        def undo(tx: Transaction) -> pb.UndoTagRenameResponse:
            catalogs.require(tx.sql, request.catalog)
            return pb.UndoTagRenameResponse(rename=renames.undo(tx, request.catalog, request.id))

        return self._context.once(request, pb.UndoTagRenameResponse, undo)

    def ListTagRenames(
        self, request: pb.ListTagRenamesRequest, _: Call
    ) -> pb.ListTagRenamesResponse:
        with self._context.read() as sql:
            catalogs.require(sql, request.catalog)
            return renames.listed(sql, request.catalog)

    def PatchItems(self, request: pb.PatchItemsRequest, _: Call) -> pb.PatchItemsResponse:
        def patch(tx: Transaction) -> pb.PatchItemsResponse:
            return patch_items(tx, request.catalog, request.patches)

        return self._context.once(request, pb.PatchItemsResponse, patch)

    def ListAttributes(
        self, request: pb.ListAttributesRequest, _: Call
    ) -> pb.ListAttributesResponse:
        with self._context.read() as sql:
            return pb.ListAttributesResponse(attributes=Schema(sql, request.catalog).attributes())
