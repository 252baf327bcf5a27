"""Moving each item towards its neighbours, which removes what is peculiar to one photo."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from likewise_core.arrays import Floats
from likewise_core.neighbours import nearest

POOL_SAMPLE = 3000
"""How many items, beside the answered ones, a fit should be given; also the most it freezes."""

_MOST_NEIGHBOURS = 12
_FEWEST_NEIGHBOURS = 3
_ITEMS_PER_NEIGHBOUR = 120
_REACH = 2.0
_HOPS = 2


@dataclass(frozen=True)
class Smoother:
    """Frozen reference items. A small pool has no neighbourhoods to trust, and so has none."""

    keys: Floats
    """The references' leading coordinates, by which neighbours are found."""
    values: Floats
    """Their coordinates, already smoothed among themselves."""
    reach: float
    """The squared distance to its neighbours at which an item moves half of `strength`."""
    strength: float

    @classmethod
    def of(cls, coordinates: Floats, key_width: int, strength: float) -> Self:
        count = min(len(coordinates), POOL_SAMPLE)
        own = coordinates[np.arange(count) * len(coordinates) // count]
        if count < _FEWEST_NEIGHBOURS * _ITEMS_PER_NEIGHBOUR or strength == 0:
            return cls(own[:0, :key_width], own[:0], 1.0, 0.0)
        keys = own[:, :key_width]
        means, spreads = neighbour_means(keys, keys, _neighbour_count(keys))
        reach = _REACH * float(np.median(spreads)) + 1e-6
        pull = _pull(spreads, reach, strength)
        values = own
        for _ in range(_HOPS - 1):
            values = own + pull * (means @ values - own)
        return cls(keys.astype(np.float16), values.astype(np.float16), reach, strength)

    def __call__(self, coordinates: Floats) -> Floats:
        if not len(self.keys) or not len(coordinates):
            return coordinates
        keys = self.keys.astype(np.float32)
        means, spreads = neighbour_means(
            coordinates[:, : keys.shape[1]], keys, _neighbour_count(keys)
        )
        step: Floats = means @ self.values.astype(np.float32) - coordinates
        return coordinates + _pull(spreads, self.reach, self.strength) * step


def _neighbour_count(keys: Floats) -> int:
    return min(_MOST_NEIGHBOURS, len(keys) // _ITEMS_PER_NEIGHBOUR)


def neighbour_means(queries: Floats, keys: Floats, count: int) -> tuple[sparse.csr_array, Floats]:
    """A matrix that averages over each query's neighbours, and their mean squared distance."""
    rows, distances = nearest(queries, keys, count + 1)
    # The nearest counts as the second nearest, so that a reference does not mostly find itself.
    inner = np.maximum(distances[:, :-1], distances[:, 1:2])
    # Weights fade to nothing at the edge, so that near-duplicates get nearly the same vector.
    weights = (distances[:, -1:] - inner + 1e-7).astype(np.float32)
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(len(queries) + 1) * count
    means = sparse.csr_array(
        (weights.ravel(), rows[:, :-1].ravel(), starts), shape=(len(queries), len(keys))
    )
    return means, (weights * inner).sum(axis=1, keepdims=True, dtype=np.float32)


def _pull(spreads: Floats, reach: float, strength: float) -> Floats:
    """An item unlike every reference, such as a new kind of product, stays where it is."""
    pull: Floats = strength / (1 + (spreads / reach) ** 3)
    return pull
