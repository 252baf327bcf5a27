"""The arithmetic of a build, which runs in a child process, and the dendrogram files."""

import json
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from likewise_core.arrays import Floats, Progress
from likewise_core.hierarchy import linkage
from likewise_core.hierarchy.dendrogram import Dendrogram
from likewise_core.hierarchy.groups import centre_distances
from likewise_core.hierarchy.taxonomy import Inertia, Shape, Taxonomy, collapse, completed
from likewise_runtime.storage.blobs import Blobs
from likewise_runtime.storage.shards import ArraySet


class StoredDendrogram(NamedTuple):
    ids: list[str]
    linkage: Floats
    dendrogram: Dendrogram

    @classmethod
    def read(cls, blobs: Blobs, key: str) -> "StoredDendrogram":
        arrays = safetensors.numpy.load_file(blobs.path(key))
        dendrogram = Dendrogram(arrays["positions"], arrays["gaps"], arrays["linkage"][:, 2])
        return cls(json.loads(arrays["ids"].tobytes()), arrays["linkage"], dendrogram)


def write_dendrogram(progress: Progress, vectors: ArraySet, method: str, key: str) -> None:
    matrix = linkage(vectors.read(), method, progress=progress)
    positions, gaps, _ = Dendrogram.of(matrix)
    ids = np.frombuffer(json.dumps(vectors.ids).encode(), np.uint8)
    arrays = {"ids": ids, "linkage": matrix, "positions": positions, "gaps": gaps}
    vectors.blobs.put(key, safetensors.numpy.save(arrays))


def make_taxonomy(
    _progress: Progress,
    found: ArraySet,
    key: str,
    shape: Shape,
    previous: Taxonomy,
    inertia: Inertia | None,
) -> tuple[Taxonomy, Floats]:
    """The taxonomy, and each item's distance from the centre of its leaf.

    With no `inertia` it is the previous one, and only the rows that had no leaf get one.
    """
    vectors, dendrogram = found.read(), StoredDendrogram.read(found.blobs, key).dendrogram
    if inertia is None and (previous.leaves >= 0).any():
        taxonomy = completed(vectors, previous)
    else:
        taxonomy = collapse(vectors, dendrogram, shape, previous, inertia=inertia or Inertia.NONE)
    return taxonomy, centre_distances(vectors, taxonomy.leaves)
