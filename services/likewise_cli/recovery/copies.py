"""Copies every owner's rows, and blobs, from one store to another of any kind."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from likewise_runtime.errors import InvalidArgument
from likewise_runtime.storage.blobs import PARTIAL, BlobMissing, Blobs
from likewise_runtime.storage.records import chunks, upsert
from likewise_runtime.storage.schema import OWNERS, tables_of

_ROWS_AT_ONCE = 2000
_BLOBS_AT_ONCE = 8


def copy_rows(source: sa.Connection, target: sa.Connection) -> int:
    """Both must be in the current format. A row that the target has already stays as it is."""
    count = 0
    for table in (table for owner in OWNERS for table in tables_of(owner)):
        found = source.execute(sa.select(table), execution_options={"yield_per": _ROWS_AT_ONCE})
        for rows in found.mappings().partitions():
            try:
                upsert(target, table, [dict(row) for row in rows], keep=True)
            except sa.exc.DataError as error:
                raise InvalidArgument(f"{table.name} cannot be copied: {error.orig}") from None
            count += len(rows)
        _continue_numbering(target, table)
    return count


def _continue_numbering(sql: sa.Connection, table: sa.Table) -> None:
    """PostgreSQL would give out the copied ids again."""
    if sql.dialect.name == "postgresql" and (column := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
        last = sa.func.greatest(sa.func.max(column), sa.func.nextval(sequence))
        sql.execute(sa.select(sa.func.setval(sequence, last)))


def keys_of(blobs: Blobs) -> Iterator[str]:
    return (key for key, _ in blobs.list("") if not key.rpartition("/")[2].startswith(PARTIAL))


def holdings(blobs: Blobs) -> Callable[[str], bool]:
    """Says which keys are stored now, from a set that takes less memory than they would."""
    stored = set(map(hash, keys_of(blobs)))
    return lambda key: hash(key) in stored


def copy_blobs(
    source: Blobs, target: Blobs, keys: Iterable[str], scratch: Path | None = None
) -> int:
    """Skips those that the target has, as blobs never change. Local copies in `scratch` go."""
    has = holdings(target)
    copy = partial(_copy_blob, source, target, scratch)
    with ThreadPoolExecutor(_BLOBS_AT_ONCE) as pool:
        return sum(sum(pool.map(copy, some)) for some in chunks(k for k in keys if not has(k)))


def _copy_blob(source: Blobs, target: Blobs, scratch: Path | None, key: str) -> bool:
    try:
        file = source.path(key)
    except BlobMissing:
        return False
    try:
        target.put_file(key, file)
    except FileNotFoundError:
        if file.exists():
            raise
        return False
    if scratch and file.is_relative_to(scratch):
        file.unlink()
    return True
