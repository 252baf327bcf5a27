"""Zips and feeds that a client sends whole, for the server to preview and import."""

import tempfile
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise.v1.sources_pb2 import SourceMatch
from likewise_catalog import catalogs, images, imports, tables
from likewise_catalog.sources import registry
from likewise_catalog.tables import uploads
from likewise_domain.readings import Ask, Reading, matched, options_of
from likewise_formats import limits
from likewise_formats.sources import SourceOptions, open_source
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument, NotFound, ResourceExhausted
from likewise_runtime.transaction import Transaction

Upload = sa.Row[Any]

IMPORT, SYNC = "import", "sync-source"
_KEPT_S = 24 * 3600


def receive(context: Context, pieces: Iterator[pb.UploadFeedRequest]) -> pb.UploadFeedResponse:
    if (first := next(pieces, None)) is None:
        raise InvalidArgument("the upload has no message")
    name = first.file_name or "upload"
    imports.check_source_name(name)
    with context.read() as sql:
        catalogs.require(sql, first.catalog)
    upload_id = uuid.uuid4().hex
    with tempfile.NamedTemporaryFile() as file:
        for piece in chain([first], pieces):
            file.write(piece.data)
            if file.tell() > limits.FEED_BYTES:
                limit = limits.FEED_BYTES // limits.GIB
                raise ResourceExhausted(f"an upload is at most {limit} GiB; split it")
        file.flush()
        size = file.tell()
        context.blobs.put_file(key(context, first.catalog, upload_id), Path(file.name))

    def make_known(tx: Transaction) -> pb.UploadFeedResponse:
        record(tx.sql, first.catalog, upload_id, name, imports.feed_time(first))
        return pb.UploadFeedResponse(upload_id=upload_id, size=size)

    reply = context.once(first, pb.UploadFeedResponse, make_known)
    if reply.upload_id != upload_id:
        context.blobs.delete(key(context, first.catalog, upload_id))
    return reply


def record(sql: sa.Connection, catalog: str, upload_id: str, name: str, written: float) -> None:
    catalogs.require(sql, catalog)
    row = {"catalog": catalog, "id": upload_id, "file_name": name}
    sql.execute(uploads.insert().values(**row, feed_time=written, touched=time.time()))


def exists(context: Context, catalog: str, upload_id: str) -> bool:
    with context.read() as sql:
        return bool(sql.scalar(sa.select(uploads.c.id).filter_by(catalog=catalog, id=upload_id)))


def touch(context: Context, catalog: str, upload_id: str) -> Upload:
    with context.write() as tx:
        return touched(tx.sql, catalog, upload_id)


def touched(sql: sa.Connection, catalog: str, upload_id: str) -> Upload:
    """Keeps it for another day."""
    catalogs.require(sql, catalog)
    update = uploads.update().filter_by(catalog=catalog, id=upload_id).values(touched=time.time())
    if (row := sql.execute(update.returning(uploads)).first()) is None:
        raise NotFound(f"there is no upload {upload_id!r}; uploads are kept for a day")
    return row


def ask_of(
    upload: Upload,
    options: pb.SourceOptions,
    source: str = "",
    exact: bool = False,
    is_partial: bool = False,
) -> Ask:
    chosen = SourceOptions(**options_of(options))
    return Ask(chosen, upload.file_name, source, exact, is_partial, is_upload=True)


def read(context: Context, upload: Upload, ask: Ask) -> AbstractContextManager[Reading]:
    """Raises FormatError if it cannot be read."""
    path = context.blobs.path(key(context, upload.catalog, upload.id))
    open_as = partial(open_source, path, uploaded_as=upload.file_name)
    return matched(open_as, _Holdings(context, upload.catalog), ask)


class _Holdings:
    def __init__(self, context: Context, catalog: str) -> None:
        self._context = context
        self._catalog = catalog

    def match(self, ids: Sequence[str]) -> Sequence[SourceMatch]:
        with self._context.read() as sql:
            return registry.match(sql, self._catalog, ids)

    def has_any_image(self, hashes: Sequence[str]) -> bool:
        return bool(images.known(self._context, self._catalog, hashes))


def discard(context: Context, catalog: str, upload_id: str) -> None:
    with context.write() as tx:
        tx.sql.execute(uploads.delete().filter_by(catalog=catalog, id=upload_id))
    context.blobs.delete(key(context, catalog, upload_id))


def expire(context: Context) -> None:
    """One whose import had failures stays while those can be tried again."""
    runs = tables.imports.c
    latest = sa.select(sa.func.max(runs.id)).group_by(runs.catalog, runs.source)
    recent = runs.created > time.time() - imports.FAILURES_KEPT_S
    wanted = sa.select(runs.upload_id).where(runs.id.in_(latest), runs.failure_count > 0, recent)
    old = uploads.c.touched < time.time() - _KEPT_S, uploads.c.id.not_in(wanted)
    with context.write() as tx:
        rows = [
            row
            for row in tx.sql.execute(sa.select(uploads).where(*old)).all()
            if not any(tx.open_operations(kind, row.catalog) for kind in (IMPORT, SYNC))
        ]
        for row in rows:
            tx.sql.execute(uploads.delete().filter_by(catalog=row.catalog, id=row.id))
    for row in rows:
        context.blobs.delete(key(context, row.catalog, row.id))


def key(context: Context, catalog: str, upload_id: str) -> str:
    return f"{context.blob_prefix(catalog)}/uploads/{upload_id}"
