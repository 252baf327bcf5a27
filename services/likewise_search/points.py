"""An index's points. `fill` runs in a worker process, away from the one that answers searches."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from likewise.v1 import catalog_pb2
from likewise_core.arrays import Floats, Progress
from likewise_core.keywords import item_keywords
from likewise_core.tagging.terms import CATEGORY
from likewise_formats.tags import tag_key
from likewise_runtime.context import Context
from likewise_runtime.storage.features import FeatureRows
from likewise_runtime.storage.shards import write_shard
from likewise_search.spaces import WORDS, Space, is_lens
from likewise_search.vector_store import Builder, Points

SHARD_ROWS = 4096

Tags = Mapping[str, Sequence[str]]
Texts = Mapping[str, Sequence[str]]
"""For the index of words: each item's title, description and first image."""


def tags_of(items: Iterable[catalog_pb2.Item]) -> Tags:
    """The tags that searches filter by. A category brings all those above it."""
    return {item.id: _tags(item) for item in items}


def _tags(item: catalog_pb2.Item) -> list[str]:
    paths = (path.levels[:n] for path in item.categories for n in range(1, len(path.levels) + 1))
    held = {tag_key(f"{CATEGORY}:{' > '.join(levels)}"): True for levels in paths}
    held |= {tag.tag: tag.state != catalog_pb2.TAG_STATE_REJECTED for tag in item.tags}
    return [tag for tag, holds in held.items() if holds]


def texts_of(items: Iterable[catalog_pb2.Item]) -> Texts:
    return {i.id: (i.title, i.description, next(iter(i.image_hashes), "")) for i in items}


def points_of(features: FeatureRows, vectors: Floats, tags: Tags, texts: Texts | None) -> Points:
    ids, positions = features.ids, features.positions.tolist()
    if texts is None:
        return Points(ids, positions, features.hashes, vectors, tags)
    # An item that was deleted a moment ago still has features.
    rows = [(item, *texts.get(item, ("", "", ""))) for item in ids]
    keywords = [item_keywords(item, title, description) for item, title, description, _ in rows]
    return Points(ids, positions, [row[-1] for row in rows], vectors, tags, keywords)


def keep_vectors(space: Space, prefix: str, vectors: Floats) -> str:
    """The key of their shard. Other services read only a lens's, so the rest get none."""
    return write_shard(space.blobs, prefix, {"vectors": vectors}) if is_lens(space.lens) else ""


def stage_texts(context: Context, catalog: str, features: FeatureRows, prefix: str) -> None:
    """Puts what `fill` needs in blobs, since a whole catalog's descriptions are large."""
    for number, batch in enumerate(features.batches(SHARD_ROWS)):
        texts = texts_of(context.items(catalog, batch.ids, descriptions=True))
        context.blobs.put(f"{prefix}/{number}.json", json.dumps(texts).encode())


def fill(
    progress: Progress,
    builder: Builder,
    name: str,
    space: Space,
    features: FeatureRows,
    tags: Tags,
    prefix: str,
) -> tuple[int, list[str]]:
    """Returns the dimension, and a shard for each of `features.batches(SHARD_ROWS)`."""
    shards: list[str] = []
    of_words = space.lens == WORDS

    def batches() -> Iterator[Points]:
        for number, batch in enumerate(features.batches(SHARD_ROWS)):
            progress(number * SHARD_ROWS, len(features))
            vectors = space.vectors(batch)
            shards.append(keep_vectors(space, prefix, vectors))
            texts = json.loads(space.blobs.get(f"{prefix}/{number}.json")) if of_words else None
            yield points_of(batch, vectors, tags, texts)

    rest = batches()
    first = next(rest)
    dimension = first.vectors.shape[1]
    builder.build(name, dimension, chain([first], rest), keywords=of_words)
    return dimension, shards
