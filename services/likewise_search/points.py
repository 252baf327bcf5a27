"""An index's points. `fill` runs in a worker process, away from the one that answers searches."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from likewise_core.arrays import Floats, Progress
from likewise_runtime.storage.features import FeatureRows
from likewise_runtime.storage.shards import ArraySet, write_shard
from likewise_search.spaces import Space
from likewise_search.vector_store import Builder, Points

SHARD_ROWS = 4096


def points_of(features: ArraySet, vectors: Floats, tags: Mapping[str, Sequence[str]]) -> Points:
    return Points(features.ids, features.positions.tolist(), features.hashes, vectors, tags)


def fill(
    progress: Progress,
    builder: Builder,
    name: str,
    space: Space,
    features: FeatureRows,
    tags: Mapping[str, Sequence[str]],
    prefix: str,
) -> tuple[int, list[str]]:
    """Returns the dimension, and a shard for each of `features.batches(SHARD_ROWS)`."""
    shards: list[str] = []

    def batches() -> Iterator[Points]:
        for batch in features.batches(SHARD_ROWS):
            progress(len(shards) * SHARD_ROWS, len(features))
            vectors = space.vectors(batch)
            shards.append(write_shard(space.blobs, prefix, {"vectors": vectors}))
            yield points_of(batch, vectors, tags)

    rest = batches()
    first = next(rest)
    dimension = first.vectors.shape[1]
    builder.build(name, dimension, chain([first], rest))
    return dimension, shards
