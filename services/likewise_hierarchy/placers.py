"""A tree's placer as it is stored: its names, its file, and its guesses for new items."""

import uuid
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import safetensors.numpy
import sqlalchemy as sa
from cachetools import LRUCache

from likewise.v1.embedding_pb2 import Query
from likewise_core.arrays import Features, Ints
from likewise_core.encoders import Encoders
from likewise_core.hierarchy.outline import Outline
from likewise_core.sorting.labels import NOWHERE
from likewise_hierarchy.sorting.judgments import Judgments
from likewise_hierarchy.trees import Lens
from likewise_runtime.context import Context
from likewise_runtime.storage.blobs import Blobs

if TYPE_CHECKING:
    from likewise_core.sorting.placer import Placer

DOUBTFUL = 0.5
"""A label with less confidence is probably a mistake."""

_embedded_names: LRUCache[tuple[Encoders, str], Features] = LRUCache(12_000)
_names_lock = Lock()


class Guess(NamedTuple):
    leaf: int | None
    """None for an item without a label that fits no leaf."""
    confidence: float
    options: list[int]
    """The likeliest settled leaves."""


def folder_of(context: Context, lens: Lens) -> str:
    return f"{context.blob_prefix(lens.catalog)}/placers.{lens.lens}"


def new_key(context: Context, lens: Lens) -> str:
    return f"{folder_of(context, lens)}/{uuid.uuid4().hex}.safetensors"


def drop_others(context: Context, lens: Lens, kept: str) -> None:
    """Only while no other job can be fitting one."""
    with context.lock(*lens):
        for key, _ in list(context.blobs.list(folder_of(context, lens))):
            if key != kept:
                context.blobs.delete(key)


def store(blobs: Blobs, key: str, placer: "Placer", leaves: Ints) -> None:
    arrays = {"leaves": leaves, "placer": np.frombuffer(placer.dump(), np.uint8)}
    blobs.put(key, safetensors.numpy.save(arrays))


def load(blobs: Blobs, key: str) -> tuple["Placer", Ints]:
    """With the leaves that its numbers stand for."""
    return _load(blobs.path(key))


def leaf_names(outline: Outline) -> list[str]:
    """Of the settled leaves. Namesakes are told apart as "Men Shirts" and "Women Shirts"."""
    # A leaf that a build has just made has no name yet, and stands for its parent.
    paths = [list(filter(None, outline.names(leaf))) for leaf in outline.settled_leaves()]
    uses = Counter(path[-1].casefold() for path in paths)
    return [" ".join(path) if uses[path[-1].casefold()] > 1 else path[-1] for path in paths]


def name_features(
    context: Context, catalog: str, encoders: Encoders, names: list[str]
) -> Features | None:
    """A row for each name, if the catalog reads words."""
    if not names or not any(encoder.reads == "words" for encoder in encoders):
        return None
    with _names_lock:
        known = {n: row for n in names if (row := _embedded_names.get((encoders, n))) is not None}
    if new := sorted(set(names) - known.keys()):
        found = context.embed(catalog, encoders, (Query(title=name) for name in new))
        for at, name in enumerate(new):
            known[name] = {block: rows[at].copy() for block, rows in found.items()}
        with _names_lock:
            _embedded_names.update({(encoders, name): known[name] for name in new})
    return {block: np.array([known[name][block] for name in names]) for block in known[names[0]]}


def guess(
    context: Context, sql: sa.Connection, lens: Lens, key: str, labelled: Mapping[str, int]
) -> dict[str, Guess]:
    """For items that the placer was not fitted to, each with its label or 0. None without `key`."""
    if not (key and labelled):
        return {}
    placer, numbered = load(context.blobs, key)
    features = context.features(lens.catalog, labelled, encoders=placer.encoders)
    if not len(features):
        return {}
    leaves, ids = numbered.tolist(), features.ids
    labels = Judgments.read(sql, lens).labels(ids, [labelled[item] for item in ids], leaves)
    found = placer.guess(features.blocks(placer.inputs), labels)
    return {
        item: Guess(
            None if leaf == NOWHERE else leaves[leaf], float(sure), numbered[options].tolist()
        )
        for item, leaf, sure, options in zip(
            ids, found.leaves, found.confidence, found.options, strict=True
        )
    }


@lru_cache(2)
def _load(path: Path) -> tuple["Placer", Ints]:
    from likewise_core.sorting.placer import Placer

    arrays = safetensors.numpy.load_file(path)
    return Placer.load(arrays["placer"].tobytes()), arrays["leaves"]
