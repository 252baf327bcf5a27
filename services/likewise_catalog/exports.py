"""Starts store exports, and serves the files that they leave in the blob store."""

import re
import time
from collections.abc import Iterator

import sqlalchemy as sa
from google.protobuf.json_format import MessageToDict

from likewise.v1 import catalog_pb2 as pb
from likewise.v1.operations_pb2 import Operation
from likewise_catalog import catalogs, tables
from likewise_domain.store_exports import EXPORT, PERFORMER, export_key, exports_prefix
from likewise_formats.exports import STORES
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument, NotFound
from likewise_runtime.storage.blobs import BlobMissing
from likewise_runtime.transaction import Transaction

_KEPT_S = 7 * 24 * 3600
_FILES = {
    pb.STORE_EXPORT_FILE_UPDATE: "update",
    pb.STORE_EXPORT_FILE_UNDO: "undo",
    pb.STORE_EXPORT_FILE_PREVIEW: "preview",
}


def start(tx: Transaction, request: pb.ExportStoreRequest) -> Operation:
    catalogs.require(tx.sql, request.catalog)
    params = MessageToDict(request) | {"store": _store_of(tx.sql, request)}
    return tx.start(EXPORT, request.catalog, params=params, service=PERFORMER)


def download(context: Context, request: pb.DownloadStoreExportRequest) -> Iterator[bytes]:
    with context.read() as sql:
        catalogs.require(sql, request.catalog)
    gone = NotFound(f"there is no export {request.export_id!r}; exports are kept for a week")
    name = _FILES.get(request.file or pb.STORE_EXPORT_FILE_UPDATE)
    if not name or not re.fullmatch(r"[0-9a-f]{32}", request.export_id):
        raise gone
    try:
        path = context.blobs.path(export_key(request.catalog, request.export_id, name))
    except BlobMissing:
        raise gone from None
    with path.open("rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")


def expire(context: Context) -> None:
    with context.read() as sql:
        names = list(sql.scalars(sa.select(tables.catalogs.c.name)))
    for catalog in names:
        for key, written in list(context.blobs.list(exports_prefix(catalog))):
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
