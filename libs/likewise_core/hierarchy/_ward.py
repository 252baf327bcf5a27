"""Exact Ward clustering in linear memory, by rounds of reciprocal nearest neighbours.

Merging clusters a and b costs |centre_a - centre_b|^2 / (1/size_a + 1/size_b), and SciPy's height
is the root of twice that. A merged cluster is never nearer to a third than both its parts were.
So all pairs that are each other's nearest can merge at once, and a nearest neighbour stays valid
until it merges itself.
"""

from typing import NamedTuple

import numpy as np

from likewise_core.arrays import Bools, Floats, Ints, Progress, no_progress
from likewise_core.hierarchy._merges import Merges, joined

_UNKNOWN = -1
_BATCH = 192
_TIE = 1e-9


class WardResult(NamedTuple):
    merges: Merges
    tied: bool
    """Whether a cluster had two equally near neighbours, so that other trees are as right."""


def ward(centres: Floats, sizes: Floats, progress: Progress = no_progress) -> WardResult:
    """Merges clusters of the given centres and sizes until one is left."""
    rows, sizes, duplicates = _without_duplicates(centres, sizes)
    clusters = _Clusters(centres[rows], sizes)
    rounds = []
    while clusters.count > 1:
        clusters.find_neighbours(clusters.worth_asking())
        rounds.append(clusters.merge_reciprocal())
        progress(len(rows) - clusters.count, len(rows) - 1)
    return WardResult(joined([duplicates, joined(rounds).among(rows)]), clusters.tied)


def _without_duplicates(centres: Floats, sizes: Floats) -> tuple[Ints, Floats, Merges]:
    """Equal rows merge first, at height 0; left in, each would tie with all the others."""
    # Adding zero turns -0.0 into 0.0, so that equal numbers have equal bytes.
    content = np.ascontiguousarray(centres + 0.0)
    keys = content.view(np.dtype((np.void, content.shape[1] * content.itemsize))).ravel()
    _, firsts, group = np.unique(keys, return_index=True, return_inverse=True)
    repeats = np.flatnonzero(firsts[group] != np.arange(len(centres)))
    merges = Merges(np.column_stack([firsts[group[repeats]], repeats]), np.zeros(len(repeats)))
    order = np.argsort(firsts)
    return firsts[order], np.asarray(np.bincount(group, sizes), float)[order], merges


class _Clusters:
    """The clusters that are left, packed into the first `count` slots of each array.

    Neighbours are screened with float32 products that bound each cost from below, and only costs
    worked out in float64 from differences decide. That is as fast as the one and as exact as the
    other.
    """

    def __init__(self, centres: Floats, sizes: Floats) -> None:
        self.count, width = centres.shape
        self.tied = False
        # The screen is sharpest near the origin. Unlike the mean, the median ignores outliers.
        middle = np.median(centres[:: 1 + self.count // 256], axis=0)
        self._centres = np.subtract(centres, middle, dtype=np.float64)
        # A power of two scales without rounding, and keeps squares inside float32's range.
        self._scale = 2.0 ** np.frexp(np.abs(self._centres).max())[1]
        self._centres /= self._scale
        self._sizes = sizes.astype(np.float64)
        self._member = np.arange(self.count)
        self._neighbour = np.full(self.count, _UNKNOWN)
        self._cost = np.zeros(self.count)
        self._screen = np.ones((self.count, width + 2), np.float32)
        self._slack = (width + 8) * np.finfo(np.float32).eps
        self._refresh_screen(self._member)

    def worth_asking(self) -> Ints:
        """The clusters whose nearest neighbour to look up next.

        A cluster can only merge with one that points at it, so those come first. The rest wait,
        but for enough to fill a batch: by then there are fewer clusters to compare them with.
        """
        neighbour = self._neighbour[: self.count]
        unknown = neighbour == _UNKNOWN
        wanted = np.zeros(self.count, bool)
        wanted[neighbour[~unknown]] = True
        asked = np.flatnonzero(unknown & wanted)
        waiting = np.flatnonzero(unknown & ~wanted)
        room = max(0, max(_BATCH, self.count // 32) - len(asked))
        if room < len(waiting):
            waiting = waiting[np.argpartition(self._cost[waiting], room)[:room]]
        return np.concatenate([asked, waiting])

    def find_neighbours(self, slots: Ints) -> None:
        slots = slots[np.argsort(self._sizes[slots], kind="stable")]
        for start in range(0, len(slots), _BATCH):
            batch = slots[start : start + _BATCH]
            bounds = self._lower_bounds(batch)
            rows = np.arange(len(batch))
            best = bounds.argmin(axis=1)
            costs = self._costs(batch, best)
            self._neighbour[batch], self._cost[batch] = best, costs
            bounds[rows, best] = np.inf
            for row in np.flatnonzero(bounds.min(axis=1) <= costs):
                rivals = np.flatnonzero(bounds[row] <= costs[row])
                self._settle(batch[row], np.append(rivals, best[row]))

    def merge_reciprocal(self) -> Merges:
        neighbour = self._neighbour[: self.count]
        known = np.flatnonzero(neighbour != _UNKNOWN)
        other = neighbour[known]
        first = known[(neighbour[other] == known) & (known < other)]
        if not len(first) and len(known) == self.count:
            # Ties can point round in a circle; the cheapest merge of all is always right.
            first = self._cost[: self.count].argmin(axis=0, keepdims=True)
        second = neighbour[first]
        merges = Merges(
            np.column_stack([self._member[first], self._member[second]]),
            np.sqrt(2 * self._cost[first]) * self._scale,
        )
        self._sizes[first] += self._sizes[second]
        share = (self._sizes[second] / self._sizes[first])[:, None]
        self._centres[first] += share * (self._centres[second] - self._centres[first])
        self._refresh_screen(first)
        changed = np.zeros(self.count, bool)
        changed[first] = changed[second] = True
        neighbour[changed | changed[neighbour]] = _UNKNOWN
        self._remove(second)
        return merges

    def _lower_bounds(self, batch: Ints) -> Floats:
        """At most the cost of merging each of `batch`, sorted by size, with every cluster."""
        queries = self._screen[batch]
        queries[:, :-2] *= -2
        queries[:, -2:] = queries[:, :-3:-1].copy()
        bounds: Floats = queries @ self._screen[: self.count].T
        inverse = (1 / self._sizes[: self.count]).astype(np.float32)
        starts = np.unique(self._sizes[batch], return_index=True)[1]
        for start, rows in zip(starts, np.split(bounds, starts[1:]), strict=True):
            rows *= 1 / (inverse + inverse[batch[start]])
        bounds[np.arange(len(batch)), batch] = np.inf
        return bounds

    def _costs(self, first: Ints, second: Ints) -> Floats:
        gaps = self._centres[first] - self._centres[second]
        squared: Floats = np.einsum("ij,ij->i", gaps, gaps)
        return squared / (1 / self._sizes[first] + 1 / self._sizes[second])

    def _settle(self, slot: int, candidates: Ints) -> None:
        """Chooses among neighbours that float32 could not tell apart."""
        costs = self._costs(np.array([slot]), candidates)
        best = costs.argmin()
        self._neighbour[slot], self._cost[slot] = candidates[best], costs[best]
        self.tied |= bool(np.count_nonzero(costs <= costs[best] * (1 + _TIE)) > 1)

    def _refresh_screen(self, slots: Ints) -> None:
        """A row is (centre, |centre|^2 less the most that rounding can add, 1)."""
        centres = self._centres[slots]
        self._screen[slots, :-2] = centres
        self._screen[slots, -2] = np.einsum("ij,ij->i", centres, centres) * (1 - 2 * self._slack)

    def _remove(self, slots: Ints) -> None:
        """Fills the emptied slots from the end, so that removal costs only what it removes."""
        gone: Bools = np.zeros(self.count, bool)
        gone[slots] = True
        new_slot = np.append(np.arange(self.count), _UNKNOWN)
        self.count -= len(slots)
        holes = np.flatnonzero(gone[: self.count])
        movers = self.count + np.flatnonzero(~gone[self.count :])
        arrays = self._centres, self._sizes, self._member, self._neighbour, self._cost, self._screen
        for array in arrays:
            array[holes] = array[movers]
        new_slot[movers] = holes
        self._neighbour[: self.count] = new_slot[self._neighbour[: self.count]]
