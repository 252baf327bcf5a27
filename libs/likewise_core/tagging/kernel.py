"""How alike two photos are, for one group of tags: a weighted sum of distances in four views."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from likewise_core.arrays import Features, Floats

VIEWS: Mapping[str, tuple[str, ...]] = {
    "content": ("token", "patches"),
    "scene": ("rgb", "hsv", "lab"),
    "colour": ("colour",),
    "texture": ("texture",),
}
_START = {"content": 1.5, "scene": 0.15, "colour": 0.15, "texture": 0.3}
_START_RIDGE = 0.05
_LEAST_RIDGE = 0.005
_AXES = 128
_TUNING_STEPS = (1.2, 0.6)
_FEWEST_TO_TUNE = 60


def _joined(features: Features, view: str) -> Floats:
    """Square roots make Euclidean distance between histograms the Hellinger distance."""
    blocks = [features[name] for name in VIEWS[view] if name in features]
    joined = np.hstack(blocks, dtype=np.float32)
    return joined if view == "content" else np.sqrt(np.maximum(joined, 0))


@dataclass(frozen=True)
class Views:
    """Each view is centred and scaled so that random items are a squared distance of 1 apart."""

    centres: Mapping[str, Floats]
    scales: Mapping[str, float]

    @classmethod
    def fit(cls, features: Features) -> "Views":
        centres, scales = {}, {}
        for view, names in VIEWS.items():
            if any(name in features for name in names):
                rows = _joined(features, view)
                centres[view] = rows.mean(axis=0)
                scales[view] = float(max(2 * rows.var(axis=0).sum(), 1e-6) ** -0.5)
        return cls(centres, scales)

    def embed(self, features: Features) -> dict[str, Floats]:
        return {
            view: (_joined(features, view) - centre) * self.scales[view]
            for view, centre in self.centres.items()
        }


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
    np.reciprocal(total, out=total)
    return total


def solve_ridge(gram: Floats, truth: Floats, ridge: float) -> tuple[Floats, Floats]:
    """Kernel ridge regression, overwriting `gram`: coefficients, and the inverse's diagonal.

    Without item i, the fit at i would be truth[i] - coefficients[i] / diagonal[i].
    """
    gram[np.diag_indices(len(gram))] += ridge
    factor, failed = lapack.spotrf(gram.T, lower=True, overwrite_a=True)
    if failed:
        raise ValueError("the kernel is not positive definite: are the features finite?")
    inverse_factor, _ = lapack.strtri(factor, lower=True, overwrite_c=True)
    coefficients = inverse_factor.T @ (inverse_factor @ truth)
    return coefficients, np.einsum("ij,ij->j", inverse_factor, inverse_factor)


def tune_kernel(embedded: Features, truth: Floats) -> tuple[Floats, float]:
    """View weights and the ridge, by a coordinate search on the leave-one-out squared error."""
    point = np.log([*(_START[view] for view in sorted(embedded)), _START_RIDGE])
    if len(truth) >= _FEWEST_TO_TUNE:
        distances = view_distances(embedded, embedded)
        if truth.shape[1] > _AXES:
            # A random projection of the labels keeps the error's size at a fraction of the cost.
            signs = np.random.default_rng(0).choice([-1, 1], (truth.shape[1], _AXES))
            truth = truth @ signs.astype(np.float32)

        def error(at: Floats) -> float:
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
