"""What a rebuild takes over from the taxonomy before it: ids, and what people decided."""

from collections import Counter

import numpy as np

from likewise_core.arrays import Floats, Ints
from likewise_core.hierarchy._division import UNASSIGNED, reassigned
from likewise_core.hierarchy.outline import ROOT, Outline

_SAME_GROUP = 0.4
"""The Jaccard overlap from which a new group is taken to be an old node."""


class PreviousTaxonomy:
    """The earlier taxonomy, seen from the rows of the present vectors."""

    def __init__(self, vectors: Floats, outline: Outline, leaves: Ints) -> None:
        self.outline = outline
        known = leaves != UNASSIGNED
        if known.any():
            leaves = reassigned(vectors, np.arange(len(vectors)), leaves, known)
        else:
            leaves = np.full(len(vectors), ROOT)
        ids, self._leaf, counts = np.unique(leaves, return_inverse=True, return_counts=True)
        paths = [outline.path(leaf) for leaf in ids.tolist()]
        self._paths = np.full((len(paths), max(map(len, paths)) + 1), UNASSIGNED)
        for row, path in zip(self._paths, paths, strict=True):
            row[: len(path)] = path
        self._sizes = outline.sizes(dict(zip(ids.tolist(), counts.tolist(), strict=True)))

        self.settled, self.protected = outline.settled(), outline.protected()
        self._taken = set(self.protected)

        depths = np.isin(self._paths, list(self.settled)) * np.arange(self._paths.shape[1])
        self.anchor_depth: Ints = depths.max(axis=1)[self._leaf]
        """Down to this depth, a row must stay on its old path."""

    def children_of(self, node: int, rows: Ints) -> Ints:
        """The child of `node` that each row lay under, if it did."""
        if node not in self.outline.nodes or not self._sizes[node]:
            return np.full(len(rows), UNASSIGNED)
        depth = len(self.outline.path(node)) - 1
        paths = self._paths[self._leaf[rows], depth : depth + 2]
        return np.where(paths[:, 0] == node, paths[:, 1], UNASSIGNED)

    def claim(self, rows: Ints) -> int | None:
        """The id of the old node that `rows` are most like, unless none is or it is taken."""
        shared: Counter[int] = Counter()
        for leaf, count in zip(*np.unique(self._leaf[rows], return_counts=True), strict=True):
            shared.update(dict.fromkeys(self._paths[leaf].tolist(), int(count)))
        overlaps = {
            node: count / (len(rows) + self._sizes[node] - count)
            for node, count in shared.items()
            if node != UNASSIGNED and node not in self._taken
        }
        best = max(overlaps, key=overlaps.__getitem__, default=None)
        if best is None or overlaps[best] < _SAME_GROUP:
            return None
        self._taken.add(best)
        return best
