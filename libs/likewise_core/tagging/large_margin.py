"""Multi-label large-margin learning of w and v (Verma and Jawahar 2012, sections 3.2 and 4.3)."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from likewise_core.arrays import Features, Floats, Ints, Progress, no_progress
from likewise_core.tagging.distance import Distance, pairwise, row_count, take
from likewise_core.tagging.two_pass import SemanticGroups

# With fewer validation samples, the best run is the luckiest one.
_FEWEST_TO_VALIDATE = 20


@dataclass(frozen=True)
class MarginSettings:
    """Sample sizes, K1 and runs are the paper's; it does not give the rest."""

    k1: int = 4
    training_samples: int = 3000
    validation_samples: int = 400
    runs: int = 5
    mu: float = 1.0
    batch: int = 16
    steps_per_round: int = 16
    rounds: int = 8
    patience: int = 2
    w_rate: float = 0.15
    v_rate: float = 0.1


@dataclass(frozen=True)
class Subgradient:
    """Eq. 5 and its sub-gradient, summed over some anchors.

    `by_weight` is with respect to the products w_i v_ij, all blocks end to end. Both fields add
    up over disjoint sets of anchors, so workers can each take a share of a batch.
    """

    loss: float
    by_weight: Floats


class MarginProblem:
    """The training samples among which targets and impostors are found."""

    def __init__(self, features: Features, labels: sparse.csr_array, k1: int, mu: float) -> None:
        self._features = features
        self._groups = SemanticGroups(labels)
        self._k1 = k1
        self._mu = mu

    def subgradient(self, distance: Distance, anchors: Ints) -> Subgradient:
        labels = self._groups.labels
        distances = pairwise(distance, take(self._features, anchors), self._features)
        distances[np.arange(len(anchors)), anchors] = np.inf
        nearest = self._groups.nearest(distances, self._k1)
        own = labels[anchors].toarray() > 0
        overlap = (labels @ own.T).T / np.maximum(labels.sum(axis=1), 1)
        loss = 0.0
        by_weight = np.zeros(sum(len(block.v) for block in distance))
        for row, p in enumerate(anchors):
            found = nearest.query == row
            is_target = own[row, nearest.label[found]]
            q = np.unique(nearest.reference[found][is_target])
            r = np.unique(nearest.reference[found][~is_target])
            hinge = np.maximum(1 + distances[row, q, None] - distances[row, r], 0)
            push = self._mu * (1 - overlap[row, r]) * (hinge > 0)
            loss += float(distances[row, q].sum() + (push * hinge).sum())
            # The loss is linear in each D(p, .), with these coefficients.
            slope = np.concatenate([1 + push.sum(axis=1), -push.sum(axis=0)])
            others = np.concatenate([q, r])[slope != 0]
            pair_terms = [
                block.paired(self._features[block.name][p], self._features[block.name][others])
                for block in distance
            ]
            by_weight += slope[slope != 0] @ np.hstack(pair_terms)
        return Subgradient(loss, by_weight)


def project_to_simplex(point: Floats, total: float = 1.0) -> Floats:
    """The nearest non-negative vector that sums to `total`: the constraints of Eq. 6."""
    descending = np.sort(point)[::-1]
    shifts = (np.cumsum(descending) - total) / np.arange(1, len(point) + 1)
    projected: Floats = np.maximum(point - shifts[descending > shifts][-1], 0)
    return projected


def descend(distance: Distance, by_weight: Floats, step: int, settings: MarginSettings) -> Distance:
    """One projected sub-gradient step: on w when `step` is even, on v when it is odd."""
    ends = np.cumsum([len(block.v) for block in distance])
    slopes = list(zip(distance, np.split(by_weight, ends[:-1]), strict=True))
    damping = 1 / np.sqrt(1 + step // 2)
    if step % 2 == 0:
        w = _moved(
            np.array([block.w for block in distance]),
            np.array([block.v @ slope for block, slope in slopes]),
            settings.w_rate * damping,
            total=len(distance),
        )
        return tuple(replace(block, w=float(w[i])) for i, block in enumerate(distance))
    return tuple(
        replace(block, v=_moved(block.v, block.w * slope, settings.v_rate * damping, total=1))
        for block, slope in slopes
    )


def _moved(weights: Floats, slope: Floats, rate: float, total: float) -> Floats:
    """Steps are sized against the uniform weight, so one rate suits every block and catalog."""
    spread = float(slope.std())
    if spread == 0:
        return weights
    return project_to_simplex(weights - rate * total / len(weights) * slope / spread, total)


Validate = Callable[[Distance, Ints, Ints], float]
"""The quality of a distance on the validation rows (second) with training rows (first) voting."""


def learn_distance(
    start: Distance,
    features: Features,
    labels: sparse.csr_array,
    validate: Validate,
    settings: MarginSettings,
    rng: np.random.Generator,
    progress: Progress = no_progress,
) -> Distance:
    """The best of several runs, each on its own random samples and stopped early."""
    count = row_count(features)
    held = min(settings.validation_samples, count // 4)
    if held < _FEWEST_TO_VALIDATE:
        return start
    # One validation set for all runs, or the best run would be the one with the easiest set.
    validation, rest = np.split(rng.permutation(count), [held])
    best, best_quality = start, validate(start, rest, validation)
    for run in range(settings.runs):
        rows = rng.permutation(rest)[: settings.training_samples]
        problem = MarginProblem(take(features, rows), labels[rows], settings.k1, settings.mu)
        distance, run_quality, waited = start, -np.inf, 0
        for round_ in range(settings.rounds):
            for step in range(settings.steps_per_round):
                anchors = rng.choice(len(rows), min(settings.batch, len(rows)), replace=False)
                slope = problem.subgradient(distance, anchors).by_weight
                taken = round_ * settings.steps_per_round + step
                distance = descend(distance, slope, taken, settings)
            quality = validate(distance, rest, validation)
            if quality > best_quality:
                best, best_quality = distance, quality
            waited = 0 if quality > run_quality else waited + 1
            run_quality = max(run_quality, quality)
            if waited == settings.patience:
                break
        progress(run + 1, settings.runs)
    return best
