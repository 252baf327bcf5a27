"""The blobs that the records name."""

from collections.abc import Iterator

import sqlalchemy as sa

from likewise.v1.training_pb2 import TrainingResult
from likewise_catalog.tables import images
from likewise_domain.image_keys import original_key, preview_key
from likewise_runtime.storage.schema import OWNERS, tables_of
from likewise_runtime.tables import outbox
from likewise_training.tables import metrics


def referenced_blobs(sql: sa.Connection) -> Iterator[str]:
    """By convention a text column holds blob keys if it is `shard` or ends in `_key`."""
    going = sa.select(outbox.c.catalog).filter_by(topic="catalog.deleted")
    deleted = tuple(f"catalogs/{catalog}/" for catalog in sql.scalars(going))
    return (key for key in _named(sql) if key and not key.startswith(deleted))


def _named(sql: sa.Connection) -> Iterator[str]:
    streamed = {"yield_per": 10_000}
    for column in (c for owner in OWNERS for table in tables_of(owner) for c in table.columns):
        if isinstance(column.type, sa.Text) and column.name.endswith(("shard", "_key")):
            yield from sql.scalars(sa.select(column).distinct(), execution_options=streamed)
    for image in sql.execute(sa.select(images), execution_options=streamed):
        yield original_key(image.catalog, image.hash)
        yield preview_key(image.catalog, image.hash)
    for metric in sql.execute(sa.select(metrics), execution_options=streamed):
        yield TrainingResult.FromString(metric.result).metric.weights_key
        yield from metric.fold_keys
