"""The SQL side of bulk arrays: where each item's rows lie. For the services that write shards."""

import zlib
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from likewise.v1.common_pb2 import RowLocations, RowSelection
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.storage.records import chunks
from likewise_runtime.storage.shards import ABSENT

MOST_IDS = 10_000
_PER_MESSAGE = 10_000
_KEYS = 2**31

Source = tuple[sa.FromClause, sa.Select[Any]]
"""A query, and the table of `location_columns` that gives it its rows."""


def location_columns() -> list[sa.Column[Any]]:
    """Put these after the columns that name the set of rows, and index those with `sample_key`."""
    return [
        sa.Column("item_id", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("shard", sa.Text, nullable=False),
        sa.Column("row", sa.Integer, nullable=False),
        sa.Column("sample_key", sa.Integer, nullable=False),
    ]


def location(item_id: str, position: int, image_hash: str, shard: str, row: int) -> dict[str, Any]:
    """Values for `location_columns`."""
    return {
        "item_id": item_id,
        "position": position,
        "hash": image_hash,
        "shard": shard,
        "row": row,
        "sample_key": zlib.crc32(f"{image_hash}{item_id}".encode()) % _KEYS,
    }


def locate(
    sql: sa.Connection, table: sa.Table, scope: sa.ColumnElement[bool], selection: RowSelection
) -> Iterator[RowLocations]:
    """The selected rows within `scope`: by id, or in a sample's own order."""
    c = table.c
    query = sa.select(c.item_id, c.position, c.hash, c.shard, c.row).where(scope)
    for rows in selected(sql, [(table, query)], selection):
        ids, positions, *places = zip(*rows, strict=True)
        yield RowLocations(item_ids=ids, positions=positions, **placed(*places))


def selected(
    sql: sa.Connection, sources: Sequence[Source], selection: RowSelection
) -> Iterator[Sequence[Sequence[Any]]]:
    """The selected rows of some queries, a message's worth at a time."""
    if len(selection.item_ids) > MOST_IDS:
        raise InvalidArgument(f"at most {MOST_IDS:,} items can be located at once")
    narrowed = []
    for table, query in sources:
        if not selection.all_images:
            query = query.where(table.c.position == 0)
        if selection.item_ids:
            query = query.where(table.c.item_id.in_(list(selection.item_ids)))
        narrowed.append((table, query))
    if selection.sample_size > 0:
        yield from chunks(_sample(sql, narrowed, selection), _PER_MESSAGE)
        return
    for table, query in narrowed:
        query = query.order_by(table.c.item_id, table.c.position)
        yield from sql.execute(query.execution_options(yield_per=_PER_MESSAGE)).partitions()


def placed(
    hashes: Sequence[str | None], keys: Sequence[str | None], numbers: Sequence[int | None]
) -> dict[str, Any]:
    """The fields of `RowLocations` that say where rows lie. A row without a key lies nowhere."""
    shards = {key: index for index, key in enumerate(filter(None, dict.fromkeys(keys)))}
    return {
        "shards": shards,
        "image_hashes": [digest or "" for digest in hashes],
        "shard_indexes": [shards[key] if key else ABSENT for key in keys],
        "rows": [number or 0 for number in numbers],
    }


def _sample(
    sql: sa.Connection, sources: Sequence[Source], selection: RowSelection
) -> list[Sequence[Any]]:
    # The keys form a ring; the seed chooses where on it the sample starts.
    start = selection.sample_seed * 1_327_217_885 % _KEYS
    rows: list[Sequence[Any]] = []
    for low, high in ((start, _KEYS - 1), (0, start - 1)):
        arc: list[Sequence[Any]] = []
        missing = selection.sample_size - len(rows)
        for table, query in sources if missing else ():
            key = table.c.sample_key
            query = query.add_columns(key).where(key.between(low, high))
            arc += sql.execute(query.order_by(key).limit(missing))
            arc = sorted(arc, key=itemgetter(-1))[:missing]
            # A later source may have no rows to give, and must not be read to its end for them.
            high = arc[-1][-1] if len(arc) == missing else high
        rows += (row[:-1] for row in arc)
    return rows
