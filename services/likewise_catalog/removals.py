"""Deletes what a source no longer lists."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import catalogs, imports, items, tables
from likewise_catalog.tables import listings
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.transaction import Transaction

Write = Callable[[], AbstractContextManager[Transaction]]


def prune(write: Write, catalog: str, import_id: int, confirm: bool) -> pb.Import:
    """In many short transactions. If it is interrupted, asking again finishes it."""
    this_import = tables.imports.update().filter_by(id=import_id)
    with write() as tx:
        run = imports.require(tx.sql, catalog, import_id)
        if run.retry or imports.processed(run) < run.total:
            raise FailedPrecondition("only an import that read its whole source can prune")
        refusal = "" if confirm else _refusal(tx.sql, catalog, run)
        tx.sql.execute(this_import.values(prune_refusal=refusal))
    while True:
        with write() as tx:
            rows = (
                []
                if refusal
                else tx.sql.execute(_dropped(catalog, run).limit(items.MOST_IDS)).all()
            )
            if not rows:
                return imports.require(tx.sql, catalog, import_id)
            these = listings.c.item_id.in_([row.item_id for row in rows])
            tx.sql.execute(
                listings.delete().filter_by(catalog=catalog, source=run.source).where(these)
            )
            count = items.delete(tx, catalog, [row.item_id for row in rows if not row.elsewhere])
            tx.sql.execute(this_import.values(removed=tables.imports.c.removed + count))


def _dropped(catalog: str, run: pb.Import) -> sa.Select[str, bool]:
    other = listings.alias()
    elsewhere = sa.exists().where(
        other.c.catalog == catalog,
        other.c.item_id == listings.c.item_id,
        other.c.source != run.source,
    )
    return sa.select(listings.c.item_id, elsewhere.label("elsewhere")).where(
        listings.c.catalog == catalog,
        listings.c.source == run.source,
        listings.c.import_id < run.id,
    )


def _refusal(sql: sa.Connection, catalog: str, run: pb.Import) -> str:
    dropped = _dropped(catalog, run).subquery()
    doomed = sql.scalar(sa.select(sa.func.count()).where(~dropped.c.elsewhere)) or 0
    # Without the new items: a feed whose ids all changed adds as many as it drops.
    earlier = catalogs.require(sql, catalog).item_count - run.added
    if 2 * doomed > earlier > 0 or (doomed and not run.total):
        return (
            f"pruning would delete {doomed:,} of the catalog's {earlier:,} items, "
            f"since the source now lists {run.total:,}"
        )
    return ""
