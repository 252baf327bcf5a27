"""An index's points. `fill` runs in a worker process, away from the one that answers searches."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, product

import numpy as np

from likewise.v1 import catalog_pb2
from likewise_core.arrays import Floats, Progress
from likewise_core.keywords import item_keywords
from likewise_runtime.context import Context
from likewise_runtime.storage.features import FeatureRows
from likewise_runtime.storage.shards import ArraySet, write_shard
from likewise_search.payloads import Payloads, Types, payloads_of
from likewise_search.spaces import WORDS, Space, is_lens
from likewise_search.vector_store import Builder, Points

SHARD_ROWS = 4096
STAGED = "staged"

Texts = Mapping[str, Sequence[str]]
"""For the index of words: each item's title, description and first image."""


def texts_of(items: Iterable[catalog_pb2.Item]) -> Texts:
    return {i.id: (i.title, i.description, next(iter(i.image_hashes), "")) for i in items}


def points_of(
    features: ArraySet, vectors: Floats, payloads: Payloads, texts: Texts | None
) -> Points:
    ids, positions = features.ids, features.positions.tolist()
    if texts is None:
        return Points(ids, positions, features.hashes, vectors, payloads)
    # An item that was deleted a moment ago still has features.
    rows = [(item, *texts.get(item, ("", "", ""))) for item in ids]
    keywords = [item_keywords(item, title, description) for item, title, description, _ in rows]
    return Points(ids, positions, [row[-1] for row in rows], vectors, payloads, keywords)


def keep_vectors(space: Space, prefix: str, vectors: Floats) -> str:
    """The key of their shard. Other services read only a lens's, so the rest get none."""
    if not is_lens(space.lens):
        return ""
    kept = vectors.astype(np.float16) if space.halves else vectors
    return write_shard(space.blobs, prefix, {"vectors": kept})


def read_items(
    context: Context, space: Space, ids: Iterable[str]
) -> tuple[list[catalog_pb2.Item], Texts | None]:
    """With what their points need."""
    of_words = space.lens == WORDS
    items = list(context.items(space.catalog, ids, descriptions=of_words, attributes=True))
    return items, texts_of(items) if of_words else None


def stage_items(context: Context, space: Space, source: ArraySet, prefix: str) -> None:
    """Puts what `fill` needs in blobs, since a whole catalog's words and attributes are large."""
    for number, batch in enumerate(source.batches(SHARD_ROWS)):
        items, texts = read_items(context, space, dict.fromkeys(batch.ids))
        staged = json.dumps([payloads_of(items), texts])
        context.blobs.put(f"{prefix}/{STAGED}/{number}.json", staged.encode())


def build(
    builder: Builder, name: str, space: Space, width: int, batches: Iterable[Points], types: Types
) -> None:
    builder.build(name, width, batches, types, keywords=space.lens == WORDS, halves=space.halves)


def fill(
    progress: Progress,
    builder: Builder,
    name: str,
    space: Space,
    source: ArraySet,
    types: Types,
    prefix: str,
) -> tuple[int, list[tuple[str, int]]]:
    """From features, or from vectors that are stored already.

    Returns the dimension, and each vector's shard and row, in the storage order of `source`.
    """
    places: list[tuple[str, int]] = []

    def batches() -> Iterator[Points]:
        for number, batch in enumerate(source.batches(SHARD_ROWS)):
            progress(number * SHARD_ROWS, len(source))
            if isinstance(batch, FeatureRows):
                vectors = space.vectors(batch)
                places.extend(product([keep_vectors(space, prefix, vectors)], range(len(batch))))
            else:
                vectors, shards = batch.read(), (batch.shards[n] for n in batch.shard_indexes)
                places.extend(zip(shards, batch.rows.tolist(), strict=True))
            payloads, texts = json.loads(space.blobs.get(f"{prefix}/{STAGED}/{number}.json"))
            yield points_of(batch, vectors, payloads, texts)

    rest = batches()
    first = next(rest)
    dimension = first.vectors.shape[1]
    build(builder, name, space, dimension, chain([first], rest), types)
    return dimension, places
