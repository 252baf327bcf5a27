"""Where several encoders' rows of the same items lie."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import sqlalchemy as sa

from likewise.v1 import embedding_pb2 as pb
from likewise.v1.common_pb2 import RowLocations, RowSelection
from likewise_embedding.tables import feature_rows
from likewise_runtime.storage.locations import Source, placed, selected


def locate_joined(
    sql: sa.Connection, catalog: str, labels: Sequence[str], selection: RowSelection
) -> Iterator[pb.LocateFeaturesResponse]:
    sources = [_led_by(catalog, tuple(labels), leader) for leader in range(len(labels))]
    for rows in selected(sql, sources, selection):
        ids, positions, *columns = zip(*rows, strict=True)
        first, *others = (
            RowLocations(positions=positions, **placed(*columns[3 * n : 3 * n + 3]))
            for n in range(len(labels))
        )
        first.item_ids.extend(ids)
        yield pb.LocateFeaturesResponse(locations=first, joined=others)


@lru_cache(maxsize=256)
def _led_by(catalog: str, labels: tuple[str, ...], leader: int) -> Source:
    """The rows that one encoder has and no earlier one does, so that each item comes once."""
    tables = [feature_rows.alias() for _ in labels]
    own = tables[leader]
    places = (t.c[name] for t in tables for name in ("hash", "shard", "row"))
    query = sa.select(own.c.item_id, own.c.position, *places).select_from(own)
    query = query.where(own.c.catalog == catalog, own.c.kind == labels[leader])
    for number, (table, label) in enumerate(zip(tables, labels, strict=True)):
        if number != leader:
            c = table.c
            same = (c.catalog == catalog, c.kind == label, c.item_id == own.c.item_id)
            query = query.outerjoin(table, sa.and_(*same, c.position == 0))
        if number < leader:
            query = query.where(table.c.item_id.is_(None))
    return own, query
