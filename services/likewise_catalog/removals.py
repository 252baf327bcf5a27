"""Deletes what a source no longer lists."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import catalogs, imports, items, tables
from likewise_catalog.sources import drops
from likewise_catalog.tables import listings
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.transaction import Transaction

Write = Callable[[], AbstractContextManager[Transaction]]


def prune(write: Write, catalog: str, import_id: int, confirm: bool) -> pb.Import:
    """In many short transactions. If it is interrupted, asking again finishes it."""
    this_import = tables.imports.update().filter_by(id=import_id)
    with write() as tx:
        run = imports.require(tx.sql, catalog, import_id)
        if not imports.is_whole(run):
            raise FailedPrecondition("only an import that read its whole source can prune")
        refusal = "" if confirm else _refusal(tx.sql, catalog, run)
        tx.sql.execute(this_import.values(prune_refusal=refusal))
    if not refusal:
        delete_listed(write, catalog, run.source, run.id)
    with write() as tx:
        return imports.require(tx.sql, catalog, import_id)


def delete_listed(write: Write, catalog: str, source: str, before: int | None) -> int:
    """Unlists what a source listed before an import, or ever, and deletes what no other lists."""
    deleted = 0
    while True:
        with write() as tx:
            query = drops.before(catalog, source, before).limit(items.MOST_IDS)
            if not (rows := tx.sql.execute(query).all()):
                return deleted
            these = listings.c.item_id.in_([row.item_id for row in rows])
            tx.sql.execute(listings.delete().filter_by(catalog=catalog, source=source).where(these))
            count = items.delete(tx, catalog, [row.item_id for row in rows if not row.elsewhere])
            removed = tables.imports.c.removed + count
            tx.sql.execute(tables.imports.update().filter_by(id=before).values(removed=removed))
        deleted += count


def _refusal(sql: sa.Connection, catalog: str, run: pb.Import) -> str:
    doomed = drops.deletable_count(sql, catalog, run.source, run.id)
    # Without the new items: a feed whose ids all changed adds as many as it drops.
    earlier = {"catalog": catalogs.require(sql, catalog).item_count - run.added}
    if sql.scalar(sa.select(tables.imports.c.guard_source).filter_by(id=run.id)):
        earlier["source"] = run.stored - run.added + run.dropped
    for whose, count in earlier.items():
        if 2 * doomed > count > 0 or (doomed and not run.total):
            return (
                f"pruning would delete {doomed:,} of the {whose}'s {count:,} items, "
                f"since the source now lists {run.total:,}"
            )
    return ""
