"""Reads sources from their URLs, when asked to and on their schedules."""

import posixpath
import tempfile
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise.v1.operations_pb2 import Operation
from likewise_catalog import import_job, uploads
from likewise_catalog.ingest import Ingest
from likewise_catalog.sources import registry
from likewise_catalog.tables import sources
from likewise_catalog.uploads import SYNC
from likewise_formats.addresses import AddressGuard
from likewise_formats.errors import FormatError
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument
from likewise_runtime.operations.run import Run
from likewise_runtime.transaction import Transaction

_LOOK_EVERY_S = 60
_RETRY_S = 3600


class Scheduler:
    def __init__(self, context: Context) -> None:
        self._context = context
        # Not at once: a short command starts the services too, and is not to wait for a sync.
        self._look_at = time.monotonic() + _LOOK_EVERY_S * context.settings.delay_scale

    def step(self) -> bool:
        if time.monotonic() < self._look_at:
            return False
        self._look_at = time.monotonic() + _LOOK_EVERY_S * self._context.settings.delay_scale
        due = sa.select(sources).where(
            sources.c.every_hours > 0, sources.c.next_sync <= time.time()
        )
        with self._context.read() as sql:
            if sql.execute(due.limit(1)).first() is None:
                return False
        with self._context.write() as tx:
            for row in tx.sql.execute(due).all():
                # From when it was due, so that a nightly sync stays at its hour.
                period = 3600 * row.every_hours
                at = time.time() + period - (time.time() - row.next_sync) % period
                tx.sql.execute(_of(row.catalog, row.name).values(next_sync=at))
                if not tx.is_being_deleted(row.catalog):
                    start(tx, row.catalog, row.name)
        return False


def start(tx: Transaction, catalog: str, name: str) -> Operation:
    """Or returns the sync that is under way."""
    row = registry.require(tx.sql, catalog, name)
    if not row.url:
        raise FailedPrecondition(f"the source {name!r} has no URL to read; give it one first")
    running = (one for one in tx.open_operations(SYNC, catalog) if one.id == row.sync_operation)
    operation = next(running, None) or tx.start(SYNC, catalog)
    tx.sql.execute(_of(catalog, name).values(sync_operation=operation.id))
    return operation


def run_sync(context: Context, ingest: Ingest, run: Run) -> pb.Import:
    mine = {"catalog": run.catalog, "sync_operation": run.id}

    def source() -> registry.Row:
        """Asked again after the download, during which it may have been renamed."""
        with context.read() as sql:
            row = sql.execute(sa.select(sources).filter_by(**mine)).first()
        if row is None or not row.url:
            raise FailedPrecondition("the source was removed, merged or lost its URL meanwhile")
        return row

    try:
        if not uploads.exists(context, run.catalog, run.id):
            _download(context, run, source())
        row = source()
        request = pb.ImportUploadRequest(upload_id=run.id, source=row.name, prune=row.prune)
        result = import_job.import_upload(context, ingest, run, request, unattended=True)
    except (FormatError, InvalidArgument) as error:
        soon = time.time() + _RETRY_S
        sooner = sa.case((sources.c.next_sync > soon, soon), else_=sources.c.next_sync)
        with run.write() as tx:
            failure = {"sync_error": str(error)[:1000], "next_sync": sooner}
            tx.sql.execute(sources.update().filter_by(**mine).values(failure))
        uploads.discard(context, run.catalog, run.id)
        raise InvalidArgument(str(error)) from None
    with run.write() as tx:
        tx.sql.execute(sources.update().filter_by(**mine).values(sync_error=""))
    if not result.failure_count:
        uploads.discard(context, run.catalog, run.id)
    return result


def _download(context: Context, run: Run, source: registry.Row) -> None:
    from likewise_formats.feed_downloads import download_feed

    guard = AddressGuard(filter(str.strip, context.settings.allow_networks.split(",")))
    name = posixpath.basename(unquote(urlsplit(source.url).path)).replace("\0", "")[:200]
    run.progress(0, 0, "Downloading the feed")
    with tempfile.NamedTemporaryFile() as file:
        written = download_feed(source.url, file, guard, lambda _: run.check())
        file.flush()
        context.blobs.put_file(uploads.key(context, run.catalog, run.id), Path(file.name))
    with run.write() as tx:
        uploads.record(tx.sql, run.catalog, run.id, name or "feed", written)


def _of(catalog: str, name: str) -> sa.Update:
    return sources.update().filter_by(catalog=catalog, name=name)
