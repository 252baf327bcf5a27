"""Store exports as operations whose files wait in the blob store."""

import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import sqlalchemy as sa
from google.protobuf.json_format import MessageToDict, ParseDict

from likewise.v1 import catalog_pb2 as pb
from likewise.v1.operations_pb2 import Operation
from likewise_catalog import catalogs, tables
from likewise_catalog.store_updates import StoreUpdates
from likewise_formats.errors import FormatError
from likewise_formats.exports import STORES, write_export
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument, NotFound
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.blobs import BlobMissing
from likewise_runtime.transaction import Transaction

EXPORT = "export-store"
_KEPT_S = 7 * 24 * 3600
_FILES = {
    pb.STORE_EXPORT_FILE_UPDATE: "update",
    pb.STORE_EXPORT_FILE_UNDO: "undo",
    pb.STORE_EXPORT_FILE_PREVIEW: "preview",
}


def start(tx: Transaction, request: pb.ExportStoreRequest) -> Operation:
    catalogs.require(tx.sql, request.catalog)
    params = MessageToDict(request) | {"store": _store_of(tx.sql, request)}
    return tx.start(EXPORT, request.catalog, params=params, service="tagging")


def run_export(context: Context, run: Run) -> pb.StoreExport:
    request = ParseDict(run.params, pb.ExportStoreRequest())
    updates = StoreUpdates(context, request, run)
    try:
        store = STORES[request.store](updates.products(), request.tags_field)
    except FormatError as error:
        raise InvalidArgument(str(error)) from None
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in _FILES.values()]
        with ExitStack() as stack:
            files = [stack.enter_context(p.open("w", encoding="utf-8", newline="")) for p in paths]
            summary = write_export(store, updates, *files)
        for path in paths:
            context.blobs.put_file(f"{_prefix(context, run.catalog)}/{run.id}/{path.name}", path)
    return pb.StoreExport(
        id=run.id,
        store=store.name,
        changed_count=summary.changed,
        row_count=summary.rows,
        held_back_count=summary.held_back,
        feed_time=timestamp(updates.feed_time),
        changes=[
            pb.StoreChange(id=i, field=f, before=b, after=a) for i, f, b, a in summary.changes
        ],
        held_back=[pb.IngestFailure(source=item, reason=why) for item, why in summary.holds],
        instructions=store.instructions,
        extension=store.extension,
    )


def download(context: Context, request: pb.DownloadStoreExportRequest) -> Iterator[bytes]:
    with context.read() as sql:
        catalogs.require(sql, request.catalog)
    gone = NotFound(f"there is no export {request.export_id!r}; exports are kept for a week")
    name = _FILES.get(request.file or pb.STORE_EXPORT_FILE_UPDATE)
    if not name or not re.fullmatch(r"[0-9a-f]{32}", request.export_id):
        raise gone
    try:
        path = context.blobs.path(f"{_prefix(context, request.catalog)}/{request.export_id}/{name}")
    except BlobMissing:
        raise gone from None
    with path.open("rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")


def expire(context: Context) -> None:
    with context.read() as sql:
        names = list(sql.scalars(sa.select(tables.catalogs.c.name)))
    for catalog in names:
        for key, written in list(context.blobs.list(_prefix(context, catalog))):
            if written < time.time() - _KEPT_S:
                context.blobs.delete(key.rpartition("/")[0])


def _store_of(sql: sa.Connection, request: pb.ExportStoreRequest) -> str:
    if request.store and request.store not in STORES:
        raise InvalidArgument(f"the store is one of {', '.join(STORES)}, not {request.store!r}")
    query = sa.select(tables.imports.c.format).filter_by(catalog=request.catalog).distinct()
    if request.source:
        query = query.filter_by(source=request.source)
    found = sorted(set(sql.scalars(query)) & ({request.store} if request.store else set(STORES)))
    if len(found) > 1:
        raise InvalidArgument(f"the catalog has feeds of {' and '.join(found)}; name the store")
    if not found:
        where = f"the source {request.source!r}" if request.source else "this catalog"
        raise FailedPrecondition(
            f"{where} has no {request.store or 'store'} feed. Without one, an update could erase "
            "what the store has now: ingest the store's own export first, or use `export tags`"
        )
    return str(found[0])


def _prefix(context: Context, catalog: str) -> str:
    return f"{context.blob_prefix(catalog)}/exports"
