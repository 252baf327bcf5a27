"""Imports from named sources, uploaded feeds, and update files for stores."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from likewise._base import Part, pages
from likewise.items import Items, NewItem
from likewise.v1 import catalog_pb2 as pb
from likewise.v1.operations_pb2 import Operation

_PIECE = 1 << 20


class Feeds(Part):
    def sync(
        self,
        source: str,
        items: Iterable[NewItem | pb.ItemInput],
        *,
        total: int | None = None,
        format: str = "",
        feed_time: datetime | None = None,
        retry: bool = False,
        on_result: Callable[[pb.IngestResult], object] | None = None,
        without_photos: bool = False,
        options: pb.SourceOptions | None = None,
        kept_facets: Sequence[str] = (),
        guard_source: bool = False,
        file_name: str = "",
    ) -> pb.Import:
        """Ingests all that a named source lists, so that `prune` can delete what it dropped.

        Give `total` with a generator, or it is read into memory to be counted. The last four
        are as in `CreateImportRequest`.
        """
        if total is None:
            items = list(items)
            total = len(items)
        request = pb.CreateImportRequest(
            source=source,
            format=format,
            total=total,
            retry=retry,
            options=options,
            kept_facets=kept_facets,
            guard_source=guard_source,
            file_name=file_name,
        )
        if feed_time:
            request.feed_time.FromDatetime(feed_time.astimezone(UTC))
        import_id = self._rpc.catalog.CreateImport(request).import_run.id
        results = Items(self._rpc).ingest_stream(items, import_id, without_photos=without_photos)
        for result in results:
            if on_result:
                on_result(result)
        return self.get_import(import_id)

    def prune(self, import_id: int, *, confirm: bool = False) -> pb.Import:
        """Deletes what the source dropped. If `prune_refusal` is set, it needs `confirm`."""
        request = pb.PruneImportRequest(import_id=import_id, confirm=confirm)
        return self._rpc.catalog.PruneImport(request).import_run

    def get_import(self, import_id: int) -> pb.Import:
        return self._rpc.catalog.GetImport(pb.GetImportRequest(import_id=import_id)).import_run

    def imports(self, source: str = "") -> Iterator[pb.Import]:
        """Newest first."""
        for page in pages(self._rpc.catalog.ListImports, pb.ListImportsRequest(source=source)):
            yield from page.imports

    def failures(self, import_id: int) -> Iterator[pb.ImportFailure]:
        request = pb.ListImportFailuresRequest(import_id=import_id)
        for page in pages(self._rpc.catalog.ListImportFailures, request):
            yield from page.failures

    def upload(self, path: str | Path) -> str:
        """Sends a zip or a feed for the server to read, and returns the upload's id."""
        path = Path(path)
        first = pb.UploadFeedRequest(file_name=path.name)
        first.feed_time.FromSeconds(int(path.stat().st_mtime))

        def pieces() -> Iterator[pb.UploadFeedRequest]:
            yield first
            with path.open("rb") as file:
                while data := file.read(_PIECE):
                    yield pb.UploadFeedRequest(data=data)

        return self._rpc.catalog.UploadFeed(pieces()).upload_id

    def preview(
        self, upload_id: str, options: pb.SourceOptions | None = None
    ) -> pb.PreviewUploadResponse:
        """The detected format and columns, and the first products."""
        request = pb.PreviewUploadRequest(upload_id=upload_id, options=options)
        return self._rpc.catalog.PreviewUpload(request)

    def import_upload(
        self,
        upload_id: str,
        options: pb.SourceOptions | None = None,
        *,
        source: str = "",
        prune: bool = False,
        retry_import_id: int = 0,
        exact_options: bool = False,
        partial: bool = False,
    ) -> Operation:
        """Starts an import. Its result is an Import.

        The upload is matched to its source by content, and read as that source remembers, except
        where `options` say otherwise. A retry needs no `upload_id` while its import `can_retry`.
        """
        request = pb.ImportUploadRequest(
            upload_id=upload_id,
            options=options,
            source=source,
            prune=prune,
            retry_import_id=retry_import_id,
            exact_options=exact_options,
            partial=partial,
        )
        return self._rpc.catalog.ImportUpload(request).operation

    def export_store(
        self,
        store: str = "",
        *,
        source: str = "",
        categories: bool = False,
        published: bool = False,
        remove_rejected: bool = False,
        include_auto: bool = False,
        tags_field: str = "",
        proposed: bool = False,
        standard: bool = False,
        related: int = 0,
        related_filter: str = "",
    ) -> Operation:
        """Starts writing a store's update file. Its result is a StoreExport."""
        request = pb.ExportStoreRequest(
            store=store,
            source=source,
            categories=categories,
            published=published,
            remove_rejected=remove_rejected,
            include_auto=include_auto,
            tags_field=tags_field,
            proposed=proposed,
            standard=standard,
            related=related,
            related_filter=related_filter,
        )
        return self._rpc.catalog.ExportStore(request).operation

    def download_export(
        self, export_id: str, file: str = "update", part: int = 1
    ) -> Iterator[bytes]:
        """The pieces of an export's "update", "undo" or "preview" file.

        A large update for Shopify comes in `part_count` parts, each with an undo file.
        """
        kind = pb.StoreExportFile.Value(f"STORE_EXPORT_FILE_{file.upper()}")
        request = pb.DownloadStoreExportRequest(export_id=export_id, file=kind, part=part)
        return (piece.data for piece in self._rpc.catalog.DownloadStoreExport(request))
