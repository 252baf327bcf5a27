"""The distance of Verma and Jawahar 2012, Eq. 4: D = sum_i w_i sum_j v_ij d_ij."""

from dataclasses import dataclass

import numpy as np

from likewise_core.arrays import Features, Floats, Ints
from likewise_core.encoders import RELEASED, Encoders, Measure, blocks_of, row_count

# Terms are made for this many numbers at a time, so that they stay in the processor's cache.
_TILE = 1 << 17
_TINY = np.float32(1e-20)


def take(features: Features, rows: Ints | slice) -> dict[str, Floats]:
    """The same rows of every block."""
    return {name: block[rows] for name, block in features.items()}


def terms(measure: Measure, a: Floats, b: Floats) -> Floats:
    """The per-dimension terms d_AB(j), broadcasting over leading axes."""
    difference = a - b
    if measure == "l1":
        np.abs(difference, out=difference)
        return difference
    difference *= difference
    if measure == "chi2":
        difference /= (a + _TINY) + b
    return difference


@dataclass(frozen=True)
class Block:
    """One feature's share of the distance.

    `unit` puts the terms of different features on one scale before any weight is learned.
    """

    name: str
    measure: Measure
    unit: float
    w: float
    v: Floats

    @property
    def weights(self) -> Floats:
        """What multiplies each raw term."""
        return (self.w * self.unit * self.v).astype(np.float32)

    def paired(self, a: Floats, b: Floats) -> Floats:
        """The terms between each row of `a` and the same row of `b`."""
        return terms(self.measure, a, b) * self.unit


Distance = tuple[Block, ...]


class References:
    """Items to measure against, prepared once for many batches of queries."""

    def __init__(self, distance: Distance, features: Features) -> None:
        blocks = [block for block in distance if block.w > 0]
        self._features = features
        self._euclidean = [block for block in blocks if block.measure == "l2"]
        self._others = [block for block in blocks if block.measure != "l2"]
        rows, norms = self._scaled(features)
        self._rows = np.hstack([-2 * rows, norms, np.ones_like(norms)])

    def _scaled(self, features: Features) -> tuple[Floats, Floats]:
        parts = [features[block.name] * np.sqrt(block.weights) for block in self._euclidean]
        rows = np.hstack([np.empty((row_count(features), 0)), *parts], dtype=np.float32)
        return rows, np.einsum("ij,ij->i", rows, rows)[:, None]

    def distances(self, queries: Features) -> Floats:
        """D as [query, reference], in column-major order."""
        # With the norms as two more columns, one product gives all squared L2 blocks.
        rows, norms = self._scaled(queries)
        total: Floats = (self._rows @ np.hstack([rows, np.ones_like(norms), norms]).T).T
        for block in self._others:
            weights = block.weights
            step = max(1, _TILE // len(weights))
            for start in range(0, total.shape[1], step):
                tile = self._features[block.name][start : start + step]
                sums = [terms(block.measure, row, tile) @ weights for row in queries[block.name]]
                total[:, start : start + step] += np.reshape(sums, (-1, len(tile)))
        return total


def pairwise(distance: Distance, queries: Features, references: Features) -> Floats:
    """D from every query (rows) to every reference (columns)."""
    return References(distance, references).distances(queries)


def uniform_distance(
    features: Features, spread: float, rng: np.random.Generator, encoders: Encoders = RELEASED
) -> Distance:
    """The paper's start, w = 1 and v = 1/N, scaled so that D averages `spread` on random pairs."""
    measures = {b.name: b.measure for b in blocks_of(encoders) if b.measure and b.name in features}
    first, second = rng.integers(row_count(features), size=(2, 2000))
    blocks = []
    for name, measure in measures.items():
        rows = features[name]
        mean = float(terms(measure, rows[first], rows[second]).mean())
        unit = spread / (len(measures) * mean) if mean > 0 else 0.0
        v = np.full(rows.shape[1], 1 / rows.shape[1])
        blocks.append(Block(name, measure, unit, 1.0, v))
    return tuple(blocks)
