"""Ways to divide one node's items among its children. A division is a label for each row."""

from bisect import insort
from itertools import pairwise

import numpy as np

from likewise_core.arrays import Bools, Floats, Ints
from likewise_core.hierarchy.dendrogram import Dendrogram
from likewise_core.hierarchy.groups import group_centres, nearest_group

UNASSIGNED = -1

_CLEAR_DROP = 2.0
_SMALLEST_SHARE = 1 / 12
_GAPS_PER_PART = 12


def by_dendrogram(
    vectors: Floats, dendrogram: Dendrogram, rows: Ints, parts: int, *, exactly: bool = False
) -> Ints:
    """Cuts the dendrogram over `rows` into at most `parts` branches.

    Strays, too few to be a child, do not count and join the nearest branch. Unless `exactly`, the
    cut stops early where the merges below are far lower than those above.
    """
    order, starts, heights = dendrogram.highest_gaps(rows, parts * _GAPS_PER_PART)
    smallest = max(1 if exactly else 2, len(rows) / parts * _SMALLEST_SHARE)
    borders = [0, len(rows)]
    cuts = [(list(borders), np.inf)]
    for start, height in zip(starts.tolist(), heights.tolist(), strict=True):
        insort(borders, start)
        if np.count_nonzero(np.diff(borders) >= smallest) > len(cuts):
            cuts.append((list(borders), height))
            if len(cuts) > parts:
                break
    count = min(parts, len(cuts))
    if not exactly:
        clear = (k for k in range(2, len(cuts)) if cuts[k - 1][1] >= _CLEAR_DROP * cuts[k][1])
        count = max(clear, default=count)
    labels = np.full(len(rows), UNASSIGNED)
    for label, (start, stop) in enumerate(pairwise(cuts[count - 1][0])):
        if stop - start >= smallest or count == 1:
            labels[order[start:stop]] = label
    return reassigned(vectors, rows, labels, labels != UNASSIGNED)


def reassigned(vectors: Floats, rows: Ints, labels: Ints, fixed: Bools) -> Ints:
    """One of Lloyd's steps: rows that are not `fixed` go to the nearest group's centre."""
    labels = labels.copy()
    if not fixed.all():
        known = labels != UNASSIGNED
        groups = group_centres(vectors, labels[known], rows=rows[known])
        labels[~fixed] = nearest_group(vectors, rows[~fixed], *groups)
    return labels


def explained(vectors: Floats, rows: Ints, labels: Ints) -> float:
    """The sum of squares between the groups: the more, the better they are told apart."""
    sizes = np.unique(labels, return_counts=True)[1]
    centres = group_centres(vectors, labels, rows=rows)[1].astype(np.float64)
    return float(sizes @ ((centres - sizes @ centres / len(rows)) ** 2).sum(axis=1))
