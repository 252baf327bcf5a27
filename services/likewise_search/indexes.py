"""The records of indexes and of their rows."""

import secrets
import time
from collections.abc import Iterable, Iterator
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2
from likewise.v1 import search_pb2 as pb
from likewise.v1.common_pb2 import RowSelection
from likewise_core.encoders import IMAGE_TEXT, Encoders, dump_encoders, load_encoders
from likewise_runtime.context import Context
from likewise_runtime.rpc.encoders import encoders_of
from likewise_runtime.storage.blobs import Blobs
from likewise_runtime.storage.locations import locate, location
from likewise_runtime.storage.records import chunks
from likewise_runtime.storage.shards import ArraySet
from likewise_search.live_metrics import LiveMetric
from likewise_search.payloads import Types
from likewise_search.spaces import TEXT, Space
from likewise_search.tables import indexes, vector_rows

IndexRow = sa.Row[Any]

BUILDING, LIVE, RETIRED = "building", "live", "retired"

# Every search asks this, and building a query takes longer than running it.
_LIVE_INDEX = sa.select(indexes).filter_by(
    catalog=sa.bindparam("catalog"), lens=sa.bindparam("lens"), state=LIVE
)


def find(sql: sa.Connection, **values: str) -> list[IndexRow]:
    return list(sql.execute(sa.select(indexes).filter_by(**values)))


def live(sql: sa.Connection, catalog: str, lens: str) -> IndexRow | None:
    return sql.execute(_LIVE_INDEX, {"catalog": catalog, "lens": lens}).first()


def create(sql: sa.Connection, catalog: str, lens: str, metric: LiveMetric, state: str) -> IndexRow:
    insert = indexes.insert().values(
        id=secrets.token_hex(8),
        catalog=catalog,
        lens=lens,
        state=state,
        metric_version=metric.metric_version,
        weights_key=metric.weights_key,
        encoders=_recorded(metric),
        changed=time.time(),
    )
    return sql.execute(insert.returning(indexes)).one()


def update(sql: sa.Connection, index: IndexRow, **values: Any) -> IndexRow:
    change = indexes.update().filter_by(id=index.id).values(values)
    return sql.execute(change.returning(indexes)).one()


def as_message(index: IndexRow | None) -> pb.Index:
    if index is None:
        return pb.Index()
    sizes = {"dimension": index.dimension, "item_count": index.item_count}
    return pb.Index(metric_version=index.metric_version, **sizes)


def attribute_types(context: Context, catalog: str) -> Types:
    """The catalog's, which an index follows a moment later."""
    listed = context.peers.catalog.ListAttributes(
        catalog_pb2.ListAttributesRequest(catalog=catalog)
    )
    named = catalog_pb2.AttributeType.Name
    return {a.name: named(a.type).rpartition("_")[2].lower() for a in listed.attributes}


def space_of(context: Context, index: IndexRow) -> Space:
    encoders = _encoders(context, index, index.encoders)
    metric = index.weights_key, encoders
    return Space(context.blobs, index.catalog, index.lens, *metric, has_halves(index))


def has_halves(index: IndexRow) -> bool:
    """A metric that the first release learned keeps the very vectors that it gave there."""
    return bool(index.encoders) or not index.weights_key


def follows(context: Context, index: IndexRow, metric: LiveMetric) -> bool:
    if (index.metric_version, index.weights_key) != (metric.metric_version, metric.weights_key):
        return False
    return _encoders(context, index, index.encoders) == _encoders(context, index, _recorded(metric))


def _recorded(metric: LiveMetric) -> str:
    return dump_encoders(encoders_of(metric.encoders)) if metric.encoders else ""


def _encoders(context: Context, index: IndexRow, recorded: str) -> Encoders:
    if index.lens == TEXT:
        return IMAGE_TEXT
    return load_encoders(recorded) if recorded else context.encoders(index.catalog, first=True)


def own_prefix(context: Context, index: IndexRow) -> str:
    return f"{context.blob_prefix(index.catalog)}/{index.id}"


def shard_prefix(context: Context, index: IndexRow) -> str:
    return f"{context.blob_prefix(index.catalog)}/{index.shards_of or index.id}"


def stored_vectors(sql: sa.Connection, blobs: Blobs, index: IndexRow) -> ArraySet:
    """Those of all its images."""
    parts = located(sql, index, RowSelection(all_images=True))
    return ArraySet.of(blobs, (part.locations for part in parts))


def held_count(sql: sa.Connection, index: IndexRow, ids: Iterable[str]) -> int:
    """How many of these items it has."""
    count = sa.select(sa.func.count()).select_from(vector_rows)
    count = count.filter_by(index_id=index.id, position=0)
    return sum(
        sql.execute(count.where(vector_rows.c.item_id.in_(i))).scalar_one() for i in chunks(ids)
    )


def rows_for(
    index: IndexRow, features: ArraySet, places: Iterable[tuple[str, int]]
) -> Iterator[dict[str, Any]]:
    """`places` has the shard and the row that hold the vector of each of `features`."""
    images = zip(features.ids, features.positions.tolist(), features.hashes, strict=True)
    for image, place in zip(images, places, strict=True):
        yield {"index_id": index.id, **location(*image, *place)}


def located(
    sql: sa.Connection, index: IndexRow | None, selection: RowSelection
) -> Iterator[pb.LocateVectorsResponse]:
    yield pb.LocateVectorsResponse(index=(described := as_message(index)))
    if index is not None:
        for part in locate(sql, vector_rows, vector_rows.c.index_id == index.id, selection):
            yield pb.LocateVectorsResponse(index=described, locations=part)
