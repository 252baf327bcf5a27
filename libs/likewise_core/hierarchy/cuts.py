"""Flat clusterings read from a linkage matrix, and their agreement with true labels."""

import numpy as np
from numpy.typing import ArrayLike

from likewise_core.arrays import Floats, Ints


def cut(linkage: Floats, clusters: int) -> Ints:
    """Each item's cluster, numbered from 0, once the last `clusters - 1` merges are undone."""
    if clusters < 1:
        raise ValueError(f"a cut needs at least one cluster, got {clusters}")
    return _labels(linkage, np.arange(max(0, len(linkage) + 1 - clusters)))


def level(linkage: Floats, depth: int) -> Ints:
    """Each item's node at `depth`: the 2019 paper's level, with up to 2^depth nodes.

    An item that hangs above that depth is a node of its own.
    """
    if depth < 0:
        raise ValueError(f"a level must not be negative, got {depth}")
    count = len(linkage) + 1
    kept = np.ones(len(linkage), bool)
    nodes = np.array([2 * count - 2])
    for _ in range(depth):
        rows = nodes[nodes >= count] - count
        kept[rows] = False
        nodes = linkage[rows, :2].astype(np.int64).ravel()
    return _labels(linkage, np.flatnonzero(kept))


def nmi(first: ArrayLike, second: ArrayLike) -> float:
    """Mutual information of two labellings over the arithmetic mean of their entropies."""
    a = np.unique(np.asarray(first), return_inverse=True)[1]
    b = np.unique(np.asarray(second), return_inverse=True)[1]
    if a.shape != b.shape:
        raise ValueError(f"the labellings have {a.size} and {b.size} items")
    apart = _entropy(a) + _entropy(b)
    if apart == 0:
        return 1.0
    return max(0.0, 2 * (apart - _entropy(a * len(b) + b)) / apart)


def _entropy(labels: Ints) -> float:
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return float(-(shares * np.log(shares)).sum())


def _labels(linkage: Floats, rows: Ints) -> Ints:
    """The clusters that the merges in `rows` make, by pointer doubling."""
    count = len(linkage) + 1
    top = np.arange(2 * count - 1)
    top[linkage[rows, :2].astype(np.int64)] = (rows + count)[:, None]
    while not np.array_equal(higher := top[top], top):
        top = higher
    return np.unique(top[:count], return_inverse=True)[1]
