"""What people and the feed have said about where items belong. Predictions are never labels."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from likewise_core.arrays import Floats, Ints

NOWHERE = -1
"""In place of a leaf's number: no settled leaf."""

TRUST = 0.95
"""The chance that a feed's category, or one person's answer, is right."""
CERTAIN = 1.0
"""The trust in a place that was asked about again and upheld. It is not asked a third time."""
MOST_REFUSALS = 1000
"""The placer learns from this many. It keeps to all."""


def _no_pairs() -> Ints:
    return np.empty((0, 2), np.int64)


@dataclass(frozen=True)
class Labels:
    """Settled leaves are numbered from 0."""

    leaves: Ints
    """For each row, the leaf that it is confirmed or given at, or `NOWHERE`."""
    trust: Floats
    """For each row, the chance that this leaf is right, before a look at the item."""
    refusals: Ints = field(default_factory=_no_pairs)
    """Rows of (row, leaf): someone said that the item does not belong there."""

    @classmethod
    def of(cls, leaves: Ints) -> Self:
        return cls(np.asarray(leaves, np.int64), np.full(len(leaves), TRUST))

    def subset(self, rows: Ints) -> Self:
        new_rows = np.full(len(self.leaves), -1)
        new_rows[rows] = np.arange(len(rows))
        refusals = np.column_stack([new_rows[self.refusals[:, 0]], self.refusals[:, 1]])
        return type(self)(self.leaves[rows], self.trust[rows], refusals[refusals[:, 0] >= 0])

    def part(self, start: int, stop: int) -> Self:
        rows = self.refusals[:, 0]
        refusals = self.refusals[(start <= rows) & (rows < stop)] - np.array([start, 0])
        return type(self)(self.leaves[start:stop], self.trust[start:stop], refusals)
