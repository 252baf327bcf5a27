"""Imports: what each reading of a named source listed, stored and failed on."""

import time
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import catalogs
from likewise_catalog.sources import drops
from likewise_catalog.tables import (
    import_drops,
    import_failures,
    imports,
    listings,
    sources,
    uploads,
)
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument, NotFound
from likewise_runtime.events.change_types import ChangeType
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.rpc.pages import page
from likewise_runtime.storage.records import upsert
from likewise_runtime.transaction import Transaction

_LONGEST_NAME = 512
_LARGEST_OPTIONS = 1 << 20
WARNINGS_KEPT = 20
_LONGEST_WARNING = 300
FAILURES_KEPT_S = 7 * 24 * 3600
_COUNTED = {
    pb.INGEST_OUTCOME_ADDED: "added",
    pb.INGEST_OUTCOME_CHANGED: "changed",
    pb.INGEST_OUTCOME_UNCHANGED: "unchanged",
    pb.INGEST_OUTCOME_FAILED: "failed",
}
FINISHED = sum((imports.c[name] for name in _COUNTED.values()), sa.literal(0)) >= imports.c.total


def processed(run: pb.Import) -> int:
    return run.added + run.changed + run.unchanged + run.failed


def is_whole(run: pb.Import) -> bool:
    return not run.retry and processed(run) >= run.total


def latest_whole(sql: sa.Connection, catalog: str, source: str) -> int:
    """The id of the source's latest import that read all of it, or 0."""
    query = sa.select(sa.func.max(imports.c.id)).filter_by(catalog=catalog, source=source)
    return sql.scalar(query.where(FINISHED, ~imports.c.retry)) or 0


def upload_of(sql: sa.Connection, catalog: str, run: pb.Import) -> str:
    """The upload that an import read, unless it is gone or would now undo a later import."""
    if latest_whole(sql, catalog, run.source) > run.id:
        return ""
    query = sa.select(uploads.c.id).where(uploads.c.catalog == catalog, imports.c.id == run.id)
    return sql.scalar(query.where(uploads.c.id == imports.c.upload_id)) or ""


def kept_facets(sql: sa.Connection, import_id: int) -> list[str]:
    return sql.scalar(sa.select(imports.c.kept_facets).filter_by(id=import_id)) or []


def stored_options(options: pb.SourceOptions) -> bytes:
    if options.ByteSize() > _LARGEST_OPTIONS:
        raise InvalidArgument("the options are far too long")
    return options.SerializeToString()


def check_source_name(name: str) -> None:
    if not name.strip() or len(name) > _LONGEST_NAME or "\0" in name:
        raise InvalidArgument(f"a source's name has from 1 to {_LONGEST_NAME} characters")


def feed_time(request: pb.CreateImportRequest | pb.UploadFeedRequest) -> float:
    """Never in the future, where a wrong clock would hide a feed's age."""
    now = time.time()
    return max(0, min(request.feed_time.seconds, now)) if request.HasField("feed_time") else now


def create(
    tx: Transaction, request: pb.CreateImportRequest, operation_id: str = "", upload_id: str = ""
) -> pb.Import:
    sql = tx.sql
    catalogs.require(sql, request.catalog)
    check_source_name(request.source)
    if request.total < 0 or len(request.format) > _LONGEST_NAME:
        raise InvalidArgument("total is a number of items, and format a format's name")
    source = {"catalog": request.catalog, "name": request.source}
    upsert(sql, sources, [source], keep=True)
    if request.HasField("options"):
        remembered = stored_options(request.options)
        sql.execute(sources.update().filter_by(**source).values(options=remembered))
    earlier = sa.select(imports.c.stored).filter_by(catalog=request.catalog, source=request.source)
    stored = sql.scalar(earlier.order_by(imports.c.id.desc()).limit(1)) if request.retry else 0
    insert = imports.insert().values(
        stored=stored or 0,
        catalog=request.catalog,
        source=request.source,
        format=request.format,
        operation_id=operation_id,
        retry=request.retry,
        total=request.total,
        feed_time=feed_time(request),
        created=time.time(),
        file_name=request.file_name[-_LONGEST_NAME:].replace("\0", ""),
        upload_id=upload_id,
        kept_facets=list(request.kept_facets),
        guard_source=request.guard_source,
    )
    run = as_message(sql.execute(insert.returning(imports)).one())
    if not run.total:
        _record_finish(tx, request.catalog, run)
    return require(sql, request.catalog, run.id)


def get(sql: sa.Connection, catalog: str, import_id: int) -> pb.Import:
    run = require(sql, catalog, import_id)
    run.replaced = latest_whole(sql, catalog, run.source) > run.id
    run.can_retry = bool(run.failure_count and upload_of(sql, catalog, run))
    return run


def require(sql: sa.Connection, catalog: str, import_id: int) -> pb.Import:
    catalogs.require(sql, catalog)
    row = sql.execute(sa.select(imports).filter_by(catalog=catalog, id=import_id)).first()
    if row is None:
        raise NotFound(f"the catalog {catalog!r} has no import {import_id}")
    return as_message(row)


def list_page(sql: sa.Connection, request: pb.ListImportsRequest) -> pb.ListImportsResponse:
    catalogs.require(sql, request.catalog)
    query = sa.select(imports).filter_by(catalog=request.catalog)
    if request.source:
        query = query.filter_by(source=request.source)
    rows, token = page(sql, query, request, [imports.c.id], descending=True)
    return pb.ListImportsResponse(imports=map(as_message, rows), next_page_token=token)


def list_failures(
    sql: sa.Connection, request: pb.ListImportFailuresRequest
) -> pb.ListImportFailuresResponse:
    require(sql, request.catalog, request.import_id)
    query = sa.select(import_failures).filter_by(import_id=request.import_id)
    rows, token = page(sql, query, request, [import_failures.c.id])
    failures = [
        pb.ImportFailure(
            item_id=row.item_id, source=row.source, reason=row.reason, item_stored=row.item_stored
        )
        for row in rows
    ]
    return pb.ListImportFailuresResponse(failures=failures, next_page_token=token)


def failed_ids(sql: sa.Connection, import_id: int) -> set[str]:
    return set(sql.scalars(sa.select(import_failures.c.item_id).filter_by(import_id=import_id)))


def record_batch(
    tx: Transaction,
    request: pb.IngestItemsRequest,
    results: Sequence[pb.IngestResult],
    stored: Collection[str],
) -> None:
    """Counts a batch, and notes that the source still lists its items, failed or not."""
    sql = tx.sql
    run = require(sql, request.catalog, request.import_id)
    key = {"catalog": request.catalog, "import_id": run.id}
    failures = [
        {
            **key,
            "item_id": result.item_id.replace("\0", ""),
            "source": failure.source.replace("\0", ""),
            "reason": failure.reason.replace("\0", ""),
            "item_stored": result.outcome != pb.INGEST_OUTCOME_FAILED,
        }
        for result in results
        for failure in result.failures
    ]
    if failures:
        sql.execute(import_failures.insert(), failures)
    counts = Counter(_COUNTED[result.outcome] for result in results)
    counts["failure_count"] = len(failures)
    records = {item.id: item.store_record for item in request.items if item.id in stored}
    counts["stored"] = _list(sql, request.catalog, run, records)
    warnings = [
        {"source": item.id, "reason": warning[:_LONGEST_WARNING].replace("\0", "")}
        for item, result in zip(request.items, results, strict=True)
        if result.outcome != pb.INGEST_OUTCOME_FAILED
        for warning in item.warnings
    ]
    counts["warning_count"] = len(warnings)
    changes: dict[str, Any] = {name: imports.c[name] + count for name, count in counts.items()}
    if warnings and len(run.warnings) < WARNINGS_KEPT:
        earlier = [{"source": kept.source, "reason": kept.reason} for kept in run.warnings]
        changes["warnings"] = (earlier + warnings)[:WARNINGS_KEPT]
    sql.execute(imports.update().filter_by(id=run.id).values(changes))
    if processed(run) < run.total <= processed(run) + len(results):
        tx.hasten(request.catalog)
        _record_finish(tx, request.catalog, require(sql, request.catalog, run.id))


def _record_finish(tx: Transaction, catalog: str, run: pb.Import) -> None:
    if not run.retry:
        drops.record(tx.sql, catalog, run.source, run.id)
    summary = {name: getattr(run, name) for name in ("id", "source", *_COUNTED.values())}
    tx.record(ChangeType.IMPORT_FINISHED, catalog, import_run=summary)


def _list(
    sql: sa.Connection, catalog: str, run: pb.Import, records: dict[str, pb.StoreRecord]
) -> int:
    """Marks these items as listed by `run`, and returns how many it had not counted yet."""
    key, c = {"catalog": catalog, "source": run.source}, listings.c
    query = sa.select(c.item_id, c.import_id, c.store_record).filter_by(**key)
    earlier = sql.execute(query.where(c.item_id.in_(records))).all()
    last, kept = ({row[0]: row[column] for row in earlier} for column in (1, 2))
    # A slower import that began earlier must not make an item look dropped to a later one.
    due = {i: one.SerializeToString() for i, one in records.items() if last.get(i, 0) <= run.id}
    if same := [item for item, record in due.items() if kept.get(item) == record]:
        again = listings.update().filter_by(**key).where(c.item_id.in_(same))
        sql.execute(again.values(import_id=run.id))
    rows = [
        {**key, "item_id": item, "import_id": run.id, "store_record": record}
        for item, record in due.items()
        if kept.get(item) != record
    ]
    upsert(sql, listings, rows)
    return sum(item not in last if run.retry else last.get(item) != run.id for item in records)


def forget_old_details(context: Context) -> None:
    """A source's latest import keeps its failures, and its latest whole one what it dropped."""
    latest = sa.select(sa.func.max(imports.c.id)).group_by(imports.c.catalog, imports.c.source)
    old = sa.select(imports.c.id).where(imports.c.created < time.time() - FAILURES_KEPT_S)
    spared = {import_failures: latest, import_drops: latest.where(FINISHED, ~imports.c.retry)}
    with context.write() as tx:
        for table, kept in spared.items():
            due = table.c.import_id.in_(old.where(imports.c.id.not_in(kept)))
            tx.sql.execute(table.delete().where(due))


def as_message(row: sa.Row[Any]) -> pb.Import:
    times: dict[str, Any] = {
        "feed_time": timestamp(row.feed_time),
        "create_time": timestamp(row.created),
    }
    same = {
        name: v for name, v in row._mapping.items() if name in pb.Import.DESCRIPTOR.fields_by_name
    }
    return pb.Import(**same | times)
