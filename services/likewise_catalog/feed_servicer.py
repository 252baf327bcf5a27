"""The RPCs of CatalogService that take products in and give results back."""

from collections.abc import Iterator

import grpc

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import exports, images, import_job, imports, store_listings, uploads
from likewise_catalog.ingest import Ingest
from likewise_catalog.removals import prune
from likewise_catalog.sources import plans
from likewise_runtime.context import Context
from likewise_runtime.errors import Cancelled
from likewise_runtime.transaction import Transaction

Call = grpc.ServicerContext


class FeedServicer:
    def __init__(self, context: Context, ingest: Ingest) -> None:
        self._context = context
        self._ingest = ingest

    def FindMissingImages(
        self, request: pb.FindMissingImagesRequest, _: Call
    ) -> pb.FindMissingImagesResponse:
        have = images.known(self._context, request.catalog, request.hashes)
        return pb.FindMissingImagesResponse(hashes=[h for h in request.hashes if h not in have])

    def UploadImage(self, request: pb.UploadImageRequest, _: Call) -> pb.UploadImageResponse:
        return pb.UploadImageResponse(
            hash=images.upload(self._context, request.catalog, request.data)
        )

    def IngestItems(
        self, requests: Iterator[pb.IngestItemsRequest], call: Call
    ) -> Iterator[pb.IngestItemsResponse]:
        def check() -> None:
            if not call.is_active():
                raise Cancelled("the client has gone")

        for request in requests:
            commit = self._ingest.prepare(request, check)
            yield self._context.once(request, pb.IngestItemsResponse, commit)

    def CreateImport(self, request: pb.CreateImportRequest, _: Call) -> pb.CreateImportResponse:
        def create(tx: Transaction) -> pb.CreateImportResponse:
            return pb.CreateImportResponse(import_run=imports.create(tx, request))

        return self._context.once(request, pb.CreateImportResponse, create)

    def GetImport(self, request: pb.GetImportRequest, _: Call) -> pb.GetImportResponse:
        with self._context.read() as sql:
            found = imports.get(sql, request.catalog, request.import_id)
        return pb.GetImportResponse(import_run=found)

    def ListImports(self, request: pb.ListImportsRequest, _: Call) -> pb.ListImportsResponse:
        with self._context.read() as sql:
            return imports.list_page(sql, request)

    def ListImportFailures(
        self, request: pb.ListImportFailuresRequest, _: Call
    ) -> pb.ListImportFailuresResponse:
        with self._context.read() as sql:
            return imports.list_failures(sql, request)

    def PruneImport(self, request: pb.PruneImportRequest, _: Call) -> pb.PruneImportResponse:
        pruned = prune(self._context.write, request.catalog, request.import_id, request.confirm)
        return pb.PruneImportResponse(import_run=pruned)

    def UploadFeed(
        self, requests: Iterator[pb.UploadFeedRequest], _: Call
    ) -> pb.UploadFeedResponse:
        return uploads.receive(self._context, requests)

    def PreviewUpload(self, request: pb.PreviewUploadRequest, _: Call) -> pb.PreviewUploadResponse:
        return plans.preview(self._context, request)

    def ImportUpload(self, request: pb.ImportUploadRequest, _: Call) -> pb.ImportUploadResponse:
        def start(tx: Transaction) -> pb.ImportUploadResponse:
            return pb.ImportUploadResponse(operation=import_job.start(tx, request))

        return self._context.once(request, pb.ImportUploadResponse, start)

    def ExportStore(self, request: pb.ExportStoreRequest, _: Call) -> pb.ExportStoreResponse:
        def start(tx: Transaction) -> pb.ExportStoreResponse:
            return pb.ExportStoreResponse(operation=exports.start(tx, request))

        return self._context.once(request, pb.ExportStoreResponse, start)

    def DownloadStoreExport(
        self, request: pb.DownloadStoreExportRequest, _: Call
    ) -> Iterator[pb.DownloadStoreExportResponse]:
        for data in exports.download(self._context, request):
            yield pb.DownloadStoreExportResponse(data=data)

    def ListStoreListings(
        self, request: pb.ListStoreListingsRequest, _: Call
    ) -> pb.ListStoreListingsResponse:
        with self._context.read() as sql:
            return store_listings.list_page(sql, request)
