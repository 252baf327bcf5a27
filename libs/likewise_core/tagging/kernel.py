"""How alike two items are, for one group of tags: a weighted sum of distances in several views."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from likewise_core.arrays import Features, Floats
from likewise_core.encoders import Block, Encoders, blocks_of

_START_RIDGE = 0.05
_LEAST_RIDGE = 0.005
_RIDGE_STEP = 4
_MOST_WEIGHT = 1000.0
_AXES = 128
_TUNING_STEPS = (1.2, 0.6)
_FEWEST_TO_TUNE = 60


@dataclass(frozen=True)
class Views:
    """Each view is centred and scaled so that random items are a squared distance of 1 apart."""

    blocks: tuple[Block, ...]
    centres: Mapping[str, Floats]
    scales: Mapping[str, float]

    @classmethod
    def fit(cls, encoders: Encoders, features: Features) -> "Views":
        blocks = blocks_of(encoders)
        centres, scales = {}, {}
        for view in dict.fromkeys(b.view for b in blocks if b.view and b.name in features):
            rows = _joined(blocks, features, view)
            centres[view] = rows.mean(axis=0)
            scales[view] = float(max(2 * rows.var(axis=0).sum(), 1e-6) ** -0.5)
        return cls(blocks, centres, scales)

    @property
    def start(self) -> list[float]:
        """The weights at which tuning starts, with the views in name order."""
        weights = {block.view: block.view_weight for block in self.blocks}
        return [weights[view] for view in sorted(self.centres)]

    def embed(self, features: Features) -> dict[str, Floats]:
        return {
            view: (_joined(self.blocks, features, view) - centre) * self.scales[view]
            for view, centre in self.centres.items()
        }


def _joined(blocks: tuple[Block, ...], features: Features, view: str) -> Floats:
    return np.hstack(
        [b.euclidean(features) for b in blocks if b.view == view and b.name in features]
    )


def view_distances(a: Features, b: Features) -> Floats:
    """[view, a, b] squared distances, with the views in name order."""
    first = next(iter(a))
    distances = np.empty((len(a), len(a[first]), len(b[first])), np.float32)
    for out, view in zip(distances, sorted(a), strict=True):
        np.matmul(-2 * a[view], b[view].T, out=out)
        out += np.einsum("ij,ij->i", a[view], a[view])[:, None]
        out += np.einsum("ij,ij->i", b[view], b[view])
    return distances


def kernel(distances: Floats, weights: Floats) -> Floats:
    """The rational quadratic kernel, 1 / (1 + D). Its long tail lets distant items have a say."""
    total: Floats = np.tensordot(weights.astype(np.float32), distances, 1)
    total += 1
    np.maximum(total, 1, out=total)
    np.reciprocal(total, out=total)
    return total


def solve_ridge(gram: Floats, truth: Floats, ridge: float) -> tuple[Floats, Floats]:
    """Kernel ridge regression, overwriting `gram`: coefficients, and the inverse's diagonal.

    Without item i, the fit at i would be truth[i] - coefficients[i] / diagonal[i].
    """
    if not len(gram):
        return truth, np.empty(0, np.float32)
    inverse_factor, _ = lapack.strtri(_factor(gram, ridge), lower=True, overwrite_c=True)
    coefficients = inverse_factor.T @ (inverse_factor @ truth)
    return coefficients, np.einsum("ij,ij->j", inverse_factor, inverse_factor)


def _factor(gram: Floats, ridge: float) -> Floats:
    """Cholesky's factor. Rounding can outweigh the ridge where items repeat: then it is raised."""
    diagonal, most = gram.diagonal().copy(), _RIDGE_STEP * (len(gram) + ridge)
    # No eigenvalue of a kernel with values up to 1 lies below minus the number of its rows.
    while ridge < most:
        np.fill_diagonal(gram, diagonal + ridge)
        factor: Floats
        factor, failed = lapack.spotrf(gram.T, lower=True, overwrite_a=True, clean=False)
        for row in range(len(gram)):  # LAPACK leaves the other triangle as it was.
            if failed:
                gram[row, row + 1 :] = gram[row + 1 :, row]
            else:
                factor[:row, row] = 0
        if not failed:
            return factor
        ridge *= _RIDGE_STEP
    raise ValueError("the kernel cannot be inverted: are the features finite?")


def tune_kernel(embedded: Features, truth: Floats, weights: list[float]) -> tuple[Floats, float]:
    """View weights and the ridge, by a coordinate search on the leave-one-out squared error."""
    point = np.log([*weights, _START_RIDGE])
    if len(truth) >= _FEWEST_TO_TUNE:
        distances = view_distances(embedded, embedded)
        if truth.shape[1] > _AXES:
            # A random projection of the labels keeps the error's size at a fraction of the cost.
            signs = np.random.default_rng(0).choice([-1, 1], (truth.shape[1], _AXES))
            truth = truth @ signs.astype(np.float32)

        def error(at: Floats) -> float:
            # Repeated items would draw the weights on, until rounding decides what is near.
            if at.max() > np.log(_MOST_WEIGHT):
                return np.inf
            gram = kernel(distances, np.exp(at[:-1]))
            coefficients, diagonal = solve_ridge(gram, truth, np.exp(at[-1]) + _LEAST_RIDGE)
            return float(np.square(coefficients / diagonal[:, None]).sum())

        least = error(point)
        for step in _TUNING_STEPS:
            for move in np.eye(len(point)) * step:
                for direction in (move, -move):
                    start = least
                    while (tried := error(point + direction)) < least * (1 - 1 / len(truth)):
                        point, least = point + direction, tried
                    if least < start:
                        break
    return np.exp(point[:-1]), float(np.exp(point[-1]) + _LEAST_RIDGE)
