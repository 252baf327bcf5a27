"""Zips and feeds that a client sends whole, for the server to preview and import."""

import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from google.protobuf.json_format import MessageToDict, ParseDict

from likewise.items import batches
from likewise.v1 import catalog_pb2 as pb
from likewise.v1.operations_pb2 import Operation
from likewise_catalog import catalogs, imports, tables
from likewise_catalog.ingest import Ingest
from likewise_catalog.removals import prune
from likewise_catalog.tables import uploads
from likewise_formats import limits
from likewise_formats.errors import FormatError
from likewise_formats.sources import Source, SourceOptions, open_source
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument, NotFound, ResourceExhausted
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.operations.run import Run
from likewise_runtime.transaction import Transaction

IMPORT = "import"
_KEPT_S = 24 * 3600
_PREVIEWED = 10


def receive(context: Context, pieces: Iterator[pb.UploadFeedRequest]) -> pb.UploadFeedResponse:
    if (first := next(pieces, None)) is None:
        raise InvalidArgument("the upload has no message")
    name = first.file_name or "upload"
    imports.check_source_name(name)
    with context.read() as sql:
        catalogs.require(sql, first.catalog)
    row = {"catalog": first.catalog, "id": uuid.uuid4().hex, "file_name": name}
    with tempfile.NamedTemporaryFile() as file:
        for piece in chain([first], pieces):
            file.write(piece.data)
            if file.tell() > limits.FEED_BYTES:
                limit = limits.FEED_BYTES // limits.GIB
                raise ResourceExhausted(f"an upload is at most {limit} GiB; split it")
        file.flush()
        size = file.tell()
        context.blobs.put_file(_key(context, first.catalog, row["id"]), Path(file.name))

    def record(tx: Transaction) -> pb.UploadFeedResponse:
        catalogs.require(tx.sql, first.catalog)
        times = {"feed_time": imports.feed_time(first), "touched": time.time()}
        tx.sql.execute(uploads.insert().values({**row, **times}))
        return pb.UploadFeedResponse(upload_id=row["id"], size=size)

    reply = context.once(first, pb.UploadFeedResponse, record)
    if reply.upload_id != row["id"]:
        context.blobs.delete(_key(context, first.catalog, row["id"]))
    return reply


def preview(context: Context, request: pb.PreviewUploadRequest) -> pb.PreviewUploadResponse:
    with _opened(context, request.catalog, request.upload_id, request.options) as (source, upload):
        reply = pb.PreviewUploadResponse(
            file_name=upload.file_name,
            format=source.format,
            item_count=len(source),
            items=[
                pb.ItemInput(**source.as_item(p, read=False)) for p in islice(source, _PREVIEWED)
            ],
        )
        if source.layout:
            table = source.layout.table
            reply.encoding, reply.delimiter = table.encoding, table.delimiter
            rows = [cells for _, cells in islice(table.rows(), 50)]
            for at, name in enumerate(table.header):
                roles = [role for role, names in source.columns.items() if name in names]
                example = next((cells[at] for cells in rows if cells[at]), "")
                reply.columns.add(name=name[:200], roles=roles, example=example[:200])
        for product in source.survey():
            reply.without_photo_count += product.has_only_words
            reply.warning_count += len(product.warnings)
            for warning in product.warnings[: imports.WARNINGS_KEPT - len(reply.warnings)]:
                reply.warnings.add(source=product.id[:200], reason=warning)
        return reply


def start_import(tx: Transaction, request: pb.ImportUploadRequest) -> Operation:
    _touch(tx.sql, request.catalog, request.upload_id)
    if request.source:
        imports.check_source_name(request.source)
    if request.retry_import_id:
        imports.require(tx.sql, request.catalog, request.retry_import_id)
        if request.prune:
            raise InvalidArgument("a retry reads only part of its source, so it cannot prune")
    return tx.start(IMPORT, request.catalog, params=MessageToDict(request))


def run_import(context: Context, ingest: Ingest, run: Run) -> pb.Import:
    """Started again after a crash, it goes on from the last batch that it stored."""
    request = ParseDict(run.params, pb.ImportUploadRequest())
    run.progress(0, 0, "Reading the file")
    with _opened(context, run.catalog, request.upload_id, request.options) as (source, upload):
        name, only = request.source or upload.file_name, None
        if request.retry_import_id:
            with context.read() as sql:
                name = imports.require(sql, run.catalog, request.retry_import_id).source
                only = imports.failed_ids(sql, request.retry_import_id)
        description = pb.CreateImportRequest(
            catalog=run.catalog,
            source=name,
            format=source.format,
            feed_time=timestamp(upload.feed_time),
            total=source.count(only),
            retry=only is not None,
        )
        current = _import_of(run, description)
        remaining = islice(source.select(only), imports.processed(current), None)
        inputs = (pb.ItemInput(**source.as_item(product)) for product in remaining)
        _store(ingest, run, current, inputs, source.without_photos)
    if request.prune:
        run.progress(0, 0, "Pruning")
        return prune(run.write, run.catalog, current.id, confirm=False)
    with context.read() as sql:
        return imports.require(sql, run.catalog, current.id)


def expire(context: Context) -> None:
    with context.write() as tx:
        old = tx.sql.execute(sa.select(uploads).where(uploads.c.touched < time.time() - _KEPT_S))
        rows = [row for row in old.all() if not tx.open_operations(IMPORT, row.catalog)]
        for row in rows:
            tx.sql.execute(uploads.delete().filter_by(catalog=row.catalog, id=row.id))
    for row in rows:
        context.blobs.delete(_key(context, row.catalog, row.id))


def _store(
    ingest: Ingest,
    run: Run,
    current: pb.Import,
    items: Iterable[pb.ItemInput],
    without_photos: bool,
) -> None:
    done = imports.processed(current)
    run.progress(done, current.total, "Importing")
    for batch in batches(items):
        request = pb.IngestItemsRequest(
            catalog=run.catalog, items=batch, import_id=current.id, without_photos=without_photos
        )
        commit = ingest.prepare(request, run.check)
        with run.write() as tx:
            commit(tx)
        done += len(batch)
        run.progress(done, current.total)


def _import_of(run: Run, description: pb.CreateImportRequest) -> pb.Import:
    with run.write() as tx:
        query = sa.select(tables.imports).filter_by(catalog=run.catalog, operation_id=run.id)
        row = tx.sql.execute(query).first()
        return imports.as_message(row) if row else imports.create(tx, description, run.id)


@contextmanager
def _opened(
    context: Context, catalog: str, upload_id: str, options: pb.SourceOptions
) -> Iterator[tuple[Source, sa.Row[Any]]]:
    with context.write() as tx:
        upload = _touch(tx.sql, catalog, upload_id)
    path = context.blobs.path(_key(context, catalog, upload.id))
    chosen = SourceOptions(**MessageToDict(options, preserving_proto_field_name=True))
    try:
        with open_source(path, chosen, uploaded_as=upload.file_name) as source:
            yield source, upload
    except FormatError as error:
        raise InvalidArgument(str(error)) from None


def _touch(sql: sa.Connection, catalog: str, upload_id: str) -> sa.Row[Any]:
    catalogs.require(sql, catalog)
    touch = uploads.update().filter_by(catalog=catalog, id=upload_id).values(touched=time.time())
    if (row := sql.execute(touch.returning(uploads)).first()) is None:
        raise NotFound(f"there is no upload {upload_id!r}; uploads are kept for a day")
    return row


def _key(context: Context, catalog: str, upload_id: str) -> str:
    return f"{context.blob_prefix(catalog)}/uploads/{upload_id}"
