"""The SQL side of bulk arrays: where each item's rows lie. For the services that write shards."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from likewise.v1.common_pb2 import RowLocations, RowSelection
from likewise_runtime.errors import InvalidArgument

MOST_IDS = 10_000
_PER_MESSAGE = 10_000
_KEYS = 2**31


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
    if len(selection.item_ids) > MOST_IDS:
        raise InvalidArgument(f"at most {MOST_IDS:,} items can be located at once")
    c = table.c
    query = sa.select(c.item_id, c.position, c.hash, c.shard, c.row).where(scope)
    if not selection.all_images:
        query = query.where(c.position == 0)
    if selection.item_ids:
        query = query.where(c.item_id.in_(list(selection.item_ids)))
    if selection.sample_size > 0:
        # The keys form a ring; the seed chooses where on it the sample starts.
        start = selection.sample_seed * 1_327_217_885 % _KEYS
        rows: list[Sequence[Any]] = []
        for arc in (c.sample_key >= start, c.sample_key < start):
            missing = selection.sample_size - len(rows)
            rows += sql.execute(query.where(arc).order_by(c.sample_key).limit(missing))
        for first in range(0, len(rows), _PER_MESSAGE):
            yield _message(rows[first : first + _PER_MESSAGE])
    else:
        query = query.order_by(c.item_id, c.position).execution_options(yield_per=_PER_MESSAGE)
        yield from map(_message, sql.execute(query).partitions())


def _message(rows: Sequence[Sequence[Any]]) -> RowLocations:
    ids, positions, hashes, keys, numbers = zip(*rows, strict=True)
    shards = {key: index for index, key in enumerate(dict.fromkeys(keys))}
    return RowLocations(
        shards=shards,
        item_ids=ids,
        positions=positions,
        image_hashes=hashes,
        shard_indexes=[shards[key] for key in keys],
        rows=numbers,
    )
