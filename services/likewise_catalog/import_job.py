"""Imports an upload. Started again after a crash, it goes on from the last batch that it stored."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

import sqlalchemy as sa
from google.protobuf.json_format import MessageToDict, ParseDict

from likewise.items import batches
from likewise.v1 import catalog_pb2 as pb
from likewise.v1.operations_pb2 import Operation
from likewise_catalog import imports, tables, uploads
from likewise_catalog.ingest import Ingest
from likewise_catalog.removals import prune
from likewise_formats.errors import FormatError
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.operations.run import Run
from likewise_runtime.transaction import Transaction


def start(tx: Transaction, asked: pb.ImportUploadRequest) -> Operation:
    request = pb.ImportUploadRequest.FromString(asked.SerializeToString())
    if request.source:
        imports.check_source_name(request.source)
    if request.prune and (request.retry_import_id or request.partial):
        raise InvalidArgument("this reads only part of its source, so it cannot prune")
    if request.retry_import_id:
        earlier = imports.require(tx.sql, request.catalog, request.retry_import_id)
        request.upload_id = request.upload_id or imports.upload_of(tx.sql, request.catalog, earlier)
        if not request.upload_id:
            raise FailedPrecondition(
                "that import's file is not kept, or a later import replaces it; upload it again"
            )
    uploads.touched(tx.sql, request.catalog, request.upload_id)
    return tx.start(uploads.IMPORT, request.catalog, params=MessageToDict(request))


def run_import(context: Context, ingest: Ingest, run: Run) -> pb.Import:
    try:
        return import_upload(context, ingest, run, ParseDict(run.params, pb.ImportUploadRequest()))
    except FormatError as error:
        raise InvalidArgument(str(error)) from None


def import_upload(
    context: Context,
    ingest: Ingest,
    run: Run,
    request: pb.ImportUploadRequest,
    unattended: bool = False,
) -> pb.Import:
    run.progress(0, 0, "Reading the file")
    upload, only = uploads.touch(context, run.catalog, request.upload_id), None
    ask = uploads.ask_of(
        upload, request.options, request.source, request.exact_options, request.partial
    )
    ask = replace(ask, prune=request.prune)
    with context.read() as sql:
        query = sa.select(tables.imports).filter_by(catalog=run.catalog, operation_id=run.id)
        if begun := sql.execute(query).first():
            ask = replace(ask, name=begun.source)
        if request.retry_import_id:
            ask = replace(
                ask, name=imports.require(sql, run.catalog, request.retry_import_id).source
            )
            only = imports.failed_ids(sql, request.retry_import_id)
    with uploads.read(context, upload, ask) as reading:
        source = reading.source
        if unattended and reading.lost_columns:
            raise FormatError(f"{reading.notes[-1]}; change the source's options")
        description = pb.CreateImportRequest(
            catalog=run.catalog,
            source=reading.name,
            format=source.format,
            feed_time=timestamp(upload.feed_time),
            total=source.count(only),
            retry=only is not None or reading.partial,
            options=reading.options_message,
            kept_facets=reading.kept_facets,
            guard_source=unattended or reading.by_content,
            file_name=upload.file_name,
        )
        if begun:
            current = imports.as_message(begun)
        else:
            with run.write() as tx:
                current = imports.create(tx, description, run.id, upload.id)
        remaining = islice(source.select(only), imports.processed(current), None)
        inputs = (pb.ItemInput(**source.as_item(product)) for product in remaining)
        _store(ingest, run, current, inputs, source.without_photos)
    if request.prune:
        run.progress(0, 0, "Pruning")
        return prune(run.write, run.catalog, current.id, confirm=False)
    with context.read() as sql:
        return imports.require(sql, run.catalog, current.id)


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
