"""Merges in the order they were found, and their conversion to SciPy's linkage matrix."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from likewise_core.arrays import Floats, Ints


class Merges(NamedTuple):
    """Each row joins the clusters that hold two given rows of the input, children first."""

    pairs: Ints
    heights: Floats

    def among(self, rows: Ints) -> "Merges":
        """The same merges for an input that was itself `rows` of a larger one."""
        return Merges(rows[self.pairs], self.heights)


def joined(parts: Sequence[Merges]) -> Merges:
    """All the merges of `parts`, in their order."""
    return Merges(
        np.concatenate([np.empty((0, 2), np.int64), *(part.pairs for part in parts)]),
        np.concatenate([np.empty(0), *(part.heights for part in parts)]),
    )


def from_linkage(linkage: Floats) -> Merges:
    """The merges of a linkage matrix."""
    count = len(linkage) + 1
    children = linkage[:, :2].astype(np.int64)
    member = np.concatenate([np.arange(count), children[:, 0]])
    while (member >= count).any():
        member = member[member]
    return Merges(member[children], linkage[:, 2])


def to_linkage(merges: Merges) -> Floats:
    """The linkage matrix of a complete set of merges.

    A merge found below one of its children, by rounding or across two shards, is raised to that
    child's height, so that sorting by height keeps children first.
    """
    count = len(merges.pairs) + 1
    leader, node = list(range(count)), list(range(count))
    sizes, heights = [1] * count, [0.0] * count
    children: list[int] = []
    firsts, seconds = merges.pairs.T.tolist()
    for a, b, height in zip(firsts, seconds, merges.heights.tolist(), strict=True):
        while leader[a] != a:
            leader[a] = leader[leader[a]]
            a = leader[a]
        while leader[b] != b:
            leader[b] = leader[leader[b]]
            b = leader[b]
        left, right = node[a], node[b]
        leader[b], node[a] = a, len(sizes)
        children += (left, right)
        sizes.append(sizes[left] + sizes[right])
        heights.append(max(height, heights[left], heights[right]))
    order = np.argsort(heights[count:], kind="stable")
    renumbered = np.arange(2 * count - 1)
    renumbered[order + count] = np.arange(count, 2 * count - 1)
    pairs = np.sort(renumbered[np.array(children, np.int64).reshape(-1, 2)], axis=1)
    return np.column_stack([pairs, heights[count:], sizes[count:]])[order]
