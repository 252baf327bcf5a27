"""Multi-label large-margin learning of w and v (Verma and Jawahar 2012, sections 3.2 and 4.3)."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse

from likewise_core.arrays import Features, Floats, Ints, Progress, no_progress
from likewise_core.encoders import row_count
from likewise_core.tagging.distance import Distance, pairwise, take
from likewise_core.tagging.two_pass import SemanticGroups
from likewise_core.teams import Snapshot, Team, executor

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

    def work(team: Team, progress: Progress) -> Snapshot:
        def quality_of(distance: Distance) -> float:
            # The mean, so that all members stop at the same round whatever their rounding.
            return float(team.sum(np.array([validate(distance, rest, validation)]))[0]) / team.size

        saved = team.resume() or _Standing(start, quality_of(start), 0).snapshot(rng)
        best = _Standing.restored(saved, start, rng)
        while best.runs < settings.runs:
            rows = rng.permutation(rest)[: settings.training_samples]
            problem = MarginProblem(take(features, rows), labels[rows], settings.k1, settings.mu)
            run_quality, waited = -np.inf, 0
            for distance in _rounds(problem, len(rows), start, settings, rng, team):
                quality = quality_of(distance)
                if quality > best.quality:
                    best = replace(best, distance=distance, quality=quality)
                waited = 0 if quality > run_quality else waited + 1
                run_quality = max(run_quality, quality)
                if waited == settings.patience:
                    break
            best = replace(best, runs=best.runs + 1)
            team.checkpoint(partial(best.snapshot, rng))
            progress(best.runs, settings.runs)
        return best.snapshot(rng)

    return _Standing.restored(executor().run(work, progress), start, rng).distance


def _rounds(
    problem: MarginProblem,
    samples: int,
    distance: Distance,
    settings: MarginSettings,
    rng: np.random.Generator,
    team: Team,
) -> Iterator[Distance]:
    """The distance after each round of steps. Each member takes its share of a step's anchors."""
    for step in range(settings.rounds * settings.steps_per_round):
        anchors = rng.choice(samples, min(settings.batch, samples), replace=False)
        slope = problem.subgradient(distance, anchors[team.rank :: team.size]).by_weight
        distance = descend(distance, team.sum(slope), step, settings)
        if (step + 1) % settings.steps_per_round == 0:
            yield distance


@dataclass(frozen=True)
class _Standing:
    """The best distance after some runs."""

    distance: Distance
    quality: float
    runs: int

    def snapshot(self, rng: np.random.Generator) -> Snapshot:
        facts = [[block.w for block in self.distance], self.quality, self.runs]
        metadata = {"facts": json.dumps(facts), "rng": json.dumps(rng.bit_generator.state)}
        return {block.name: block.v for block in self.distance}, metadata

    @classmethod
    def restored(cls, saved: Snapshot, start: Distance, rng: np.random.Generator) -> "_Standing":
        """Also puts `rng` where it stood."""
        v, metadata = saved
        w, quality, runs = json.loads(metadata["facts"])
        rng.bit_generator.state = json.loads(metadata["rng"])
        blocks = tuple(replace(block, w=w[i], v=v[block.name]) for i, block in enumerate(start))
        return cls(blocks, quality, runs)
