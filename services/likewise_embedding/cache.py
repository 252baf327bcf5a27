"""Features by encoder and hash of input, shared by all items and catalogs."""

import logging
from collections.abc import Iterable

import numpy as np
import sqlalchemy as sa

from likewise_core.encoders import Encoder
from likewise_domain.image_keys import preview_key
from likewise_embedding.inference import Inference
from likewise_embedding.inputs import Input, encode
from likewise_embedding.tables import computed_features
from likewise_runtime.context import Context
from likewise_runtime.storage.records import chunks, upsert
from likewise_runtime.storage.shards import write_shard

log = logging.getLogger(__name__)

LOCK = "shards"
"""Held to change which rows point at which shards, and which encoders a catalog has."""

ROWS_PER_SHARD = 256
SHARDS = "features"

Places = dict[str, tuple[str, int]]
"""Shard and row, by hash."""


class FeatureCache:
    def __init__(self, context: Context, inference: Inference) -> None:
        self._context = context
        self._inference = inference

    def places(
        self, catalog: str, encoder: Encoder, inputs: Iterable[Input], *, compute: bool = True
    ) -> Places:
        """Where the features of these inputs lie. One that cannot be read has no place."""
        by_hash = {each.hash: each for each in inputs}
        query = sa.select(computed_features).filter_by(recipe=encoder.key)
        with self._context.read() as sql:
            places = {
                row.hash: (row.shard, row.row)
                for some in chunks(by_hash)
                for row in sql.execute(query.where(computed_features.c.hash.in_(some)))
            }
        missing = [each for each in by_hash.values() if compute and each.hash not in places]
        for batch in chunks(missing, ROWS_PER_SHARD):
            places |= self._compute(catalog, encoder, batch)
        return places

    def _compute(self, catalog: str, encoder: Encoder, inputs: list[Input]) -> Places:
        blobs, of_photos = self._context.blobs, encoder.reads == "photo"
        values = [
            blobs.get(preview_key(catalog, each.hash)) if of_photos else each.value
            for each in inputs
        ]
        embedded = encode(self._inference, encoder, values)
        if of_photos:
            for place, cause in embedded.failures.items():
                log.error(
                    "the stored preview of image %s is damaged: %s", inputs[place].hash, cause
                )
        good = [each.hash for place, each in enumerate(inputs) if place not in embedded.failures]
        if not good:
            return {}
        halves = {b.stored_name: embedded.blocks[b.name].astype(np.float16) for b in encoder.blocks}
        shard = write_shard(blobs, f"{SHARDS}/{encoder.key}", halves, packed=True)
        rows = [
            {"recipe": encoder.key, "hash": digest, "shard": shard, "row": row}
            for row, digest in enumerate(good)
        ]
        with self._context.write() as tx:
            upsert(tx.sql, computed_features, rows, keep=True)
        return {digest: (shard, row) for row, digest in enumerate(good)}
