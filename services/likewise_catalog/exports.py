"""Starts store exports, and serves the files that they leave in the blob store."""

import re
import time
from collections.abc import Iterator

import sqlalchemy as sa
from google.protobuf.json_format import MessageToDict

from likewise.v1 import catalog_pb2 as pb
from likewise.v1.operations_pb2 import Operation
from likewise_catalog import catalogs, tables
from likewise_domain.search_filters import parsed
from likewise_domain.store_exports import EXPORT, PERFORMER, export_key, exports_prefix, file_name
from likewise_formats.exports import STORES
from likewise_formats.exports.links import MOST_LINKS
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
    store = _store_of(tx.sql, request)
    _check_choices(request, store)
    params = MessageToDict(request) | {"store": store}
    return tx.start(EXPORT, request.catalog, params=params, service=PERFORMER)


def download(context: Context, request: pb.DownloadStoreExportRequest) -> Iterator[bytes]:
    with context.read() as sql:
        catalogs.require(sql, request.catalog)
    gone = NotFound(f"there is no export {request.export_id!r}; exports are kept for a week")
    name = _FILES.get(request.file or pb.STORE_EXPORT_FILE_UPDATE)
    if not name or not re.fullmatch(r"[0-9a-f]{32}", request.export_id):
        raise gone
    try:
        name = file_name(name, request.part)
        path = context.blobs.path(export_key(request.catalog, request.export_id, name))
    except BlobMissing:
        no_part = NotFound(f"the export {request.export_id!r} has no file {name}")
        raise (no_part if request.part > 1 else gone) from None
    with path.open("rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")


def expire(context: Context) -> None:
    with context.read() as sql:
        names = list(sql.scalars(sa.select(tables.catalogs.c.name)))
    for catalog in names:
        for key, written in list(context.blobs.list(exports_prefix(catalog))):
            if written < time.time() - _KEPT_S:
                context.blobs.delete(key.rpartition("/")[0])


def _check_choices(request: pb.ExportStoreRequest, store: str) -> None:
    if not 0 <= request.related <= MOST_LINKS:
        raise InvalidArgument(f"related is {request.related}; give from 1 to {MOST_LINKS} products")
    for kind, what in (("standard", "standard categories"), ("related", "related products")):
        if getattr(request, kind) and kind not in STORES[store].effects:
            raise InvalidArgument(f"{store} has no field for {what}; use `likewise export {kind}`")
    if request.proposed and not request.categories:
        raise InvalidArgument("proposed groups are exported as categories; ask for those too")
    if request.related_filter:
        if not request.related:
            raise InvalidArgument("a filter for related products needs their number too")
        parsed(request.related_filter)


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
