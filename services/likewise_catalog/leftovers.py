"""The files that a killed ingest or upload wrote, and that no row names."""

import time

import sqlalchemy as sa

from likewise_catalog import images, tables
from likewise_runtime.context import Context
from likewise_runtime.operations.run import Run
from likewise_runtime.operations.tidying import UNCLAIMED_S
from likewise_runtime.storage.records import chunks

_NAMES = {
    "originals": tables.images.c.hash,
    "previews": tables.images.c.hash,
    "uploads": tables.uploads.c.id,
}


def tidy(context: Context, run: Run) -> None:
    """It lists every photo, which is too slow for the regular sweep."""
    images.forget_unused(context, at_once=True)
    with context.read() as sql:
        catalogs = sql.scalars(sa.select(tables.catalogs.c.name)).all()
    for catalog in catalogs:
        for folder in _NAMES:
            _remove_unnamed(context, run, catalog, folder)


def _remove_unnamed(context: Context, run: Run, catalog: str, folder: str) -> None:
    column = _NAMES[folder]
    for listed in chunks(context.blobs.list(f"{context.blob_prefix(catalog)}/{folder}")):
        run.progress(0, 0, "Looking for leftover files")
        due = time.time() - UNCLAIMED_S
        keys = {key.rpartition("/")[2]: key for key, written in listed if written < due}
        with context.read() as sql:
            named = sa.select(column).filter_by(catalog=catalog).where(column.in_(list(keys)))
            unnamed = keys.keys() - set(sql.scalars(named))
        for name in unnamed:
            context.blobs.delete(keys[name])
