"""A dendrogram as a row of items with a merge in every gap, which any subset of items can read."""

from typing import NamedTuple

import numpy as np

from likewise_core.arrays import Floats, Ints


class Join(NamedTuple):
    """A merge as it is drawn. Tip i lies at position i and height 0."""

    height: float
    first_position: float
    first_height: float
    second_position: float
    second_height: float


class Dendrogram(NamedTuple):
    """Two items join at the highest merge in the gaps between their positions."""

    positions: Ints
    gaps: Ints
    """The row of the linkage matrix that joins each position to the next, and a closing -1."""
    heights: Floats

    @classmethod
    def of(cls, linkage: Floats) -> "Dendrogram":
        count = len(linkage) + 1
        sizes = [1] * count + linkage[:, 3].astype(np.int64).tolist()
        lefts, rights = linkage[:, :2].astype(np.int64).T.tolist()
        starts, gaps = [0] * len(sizes), [-1] * count
        for row in reversed(range(count - 1)):
            left, right = lefts[row], rights[row]
            starts[left] = starts[count + row]
            starts[right] = starts[left] + sizes[left]
            gaps[starts[right] - 1] = row
        return cls(np.array(starts[:count]), np.array(gaps), linkage[:, 2].copy())

    def highest_gaps(self, rows: Ints, count: int) -> tuple[Ints, Ints, Floats]:
        """The top of the dendrogram over `rows` alone.

        Gives the order that lines `rows` up, then up to `count` places in that line where a branch
        begins, the highest merge first, and the heights of those merges. Equal items never part.
        """
        order = np.argsort(self.positions[rows])
        places = self.positions[rows[order]]
        merges = np.maximum.reduceat(self.gaps[: places[-1] + 1], places)[:-1]
        top = np.argsort(-merges)[:count]
        top = top[self.heights[merges[top]] > 0]
        return order, top + 1, self.heights[merges[top]]

    def layout(self, rows: Ints, max_tips: int) -> tuple[Ints, list[Join]]:
        """The tip of each of `rows` in a drawing with at most `max_tips`, and the joins above."""
        order, starts, heights = self.highest_gaps(rows, max_tips - 1)
        borders = np.sort(starts)
        tips = np.empty(len(rows), np.int64)
        tips[order] = np.searchsorted(borders, np.arange(len(rows)), side="right")
        # Both ends of a branch name its other end and the point that it hangs from.
        branch = {tip: (tip, float(tip), 0.0) for tip in range(len(starts) + 1)}
        joins = []
        for gap, height in zip(np.searchsorted(borders, starts[::-1]), heights[::-1], strict=True):
            first, *first_point = branch[gap]
            last, *last_point = branch[gap + 1]
            joins.append(Join(float(height), *first_point, *last_point))
            middle = (first_point[0] + last_point[0]) / 2
            branch[first], branch[last] = (last, middle, height), (first, middle, height)
        return tips, joins
