"""An approximate dendrogram in near-linear time, for catalogs too large for the exact one.

Low merges join near neighbours, so they can be found inside shards of nearby items. Each stage
keeps only the lowest merges of all its shards, then draws new shards over the clusters that are
left, so no border lasts. The top of the tree is merged exactly.
"""

from typing import NamedTuple

import numpy as np

from likewise_core.arrays import Floats, Ints, Progress, no_progress
from likewise_core.hierarchy._exact import merge_clusters
from likewise_core.hierarchy._merges import Merges, joined, to_linkage
from likewise_core.hierarchy.groups import group_centres, group_rows, nearest_group
from likewise_core.teams import executor

_SHRINK = 3
_FAN_OUT = 32
_SAMPLE_PER_CENTRE = 64
_LLOYD_STEPS = 6


class Shard(NamedTuple):
    """All that one independent call needs."""

    centres: Floats
    sizes: Floats
    method: str


def sharded_linkage(
    vectors: Floats,
    method: str = "ward",
    *,
    shard_size: int = 4_096,
    top_size: int = 12_000,
    progress: Progress = no_progress,
) -> Floats:
    """A linkage matrix whose last `top_size` clusters are merged exactly."""
    rng = np.random.default_rng(0)
    centres, sizes, members = vectors, np.ones(len(vectors)), np.arange(len(vectors))
    stages, done, total = [], 0, len(vectors) * _SHRINK // (_SHRINK - 1) + top_size
    while len(centres) > top_size:
        shards = _partition(centres, np.arange(len(centres)), shard_size, rng)
        calls = (Shard(centres[rows], sizes[rows], method) for rows in shards)
        found = []
        for rows, merges in zip(shards, executor().map(_merge_shard, calls), strict=True):
            found.append(merges.among(rows))
            done += len(rows)
            progress(min(done, total - 1), total)
        kept = _lowest(joined(found), len(centres) - max(top_size, len(centres) // _SHRINK))
        stages.append(kept.among(members))
        labels = _components(kept, len(centres))
        centres = group_centres(centres, labels, weights=sizes)[1]
        sizes = np.asarray(np.bincount(labels, sizes), float)
        members = members[np.unique(labels, return_index=True)[1]]
    stages.append(merge_clusters(centres, sizes, method).among(members))
    progress(total, total)
    return to_linkage(joined(stages))


def _merge_shard(shard: Shard) -> Merges:
    return merge_clusters(*shard)


def _lowest(merges: Merges, count: int) -> Merges:
    rows = np.argsort(merges.heights, kind="stable")[:count]
    return Merges(merges.pairs[rows], merges.heights[rows])


def _components(merges: Merges, count: int) -> Ints:
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    graph = sparse.coo_array((np.ones(len(merges.pairs)), merges.pairs.T), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _partition(points: Floats, rows: Ints, limit: int, rng: np.random.Generator) -> list[Ints]:
    """Splits `rows` by nested k-means into shards of at most `limit`."""
    if len(rows) <= limit:
        return [rows]
    count = min(_FAN_OUT, len(rows) // limit + 1)
    sample = rng.choice(rows, count * _SAMPLE_PER_CENTRE)
    groups: tuple[Ints, Floats] = np.arange(count), points[sample[:count]]
    for _ in range(_LLOYD_STEPS):
        groups = group_centres(points, nearest_group(points, sample, *groups), rows=sample)
    labels = nearest_group(points, rows, *groups)
    parts = [rows[part] for part in group_rows(labels).values()]
    if max(map(len, parts)) > 0.98 * len(rows):
        # Copies of one vector cannot be told apart, and must still fit in shards.
        parts = np.array_split(np.concatenate(parts), 2)
    return [shard for part in parts for shard in _partition(points, part, limit, rng)]
