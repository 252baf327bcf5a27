"""From a scorer's signals to probabilities: one logistic model for each group of tags.

It is fitted on leave-one-out signals and shared by the group's tags, so a tag with three
examples is calibrated by all the others.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from likewise_core.arrays import Floats

_MAX_PAIRS = 120_000
_PRIOR_STRENGTH = 0.5
_NEWTON_STEPS = 25


def _terms(signals: Sequence[Floats], examples: Floats, single: bool) -> list[Floats]:
    """The model's inputs, each [item, tag]. `examples` counts the other items with the tag."""
    first = signals[0]
    commonness = np.broadcast_to(np.log1p(examples) / 4 - 1, first.shape)
    terms = [np.ones_like(first), first, commonness, commonness * first, np.maximum(first - 0.5, 0)]
    terms += [np.arcsinh(signal * 50) / 4 for signal in signals]
    terms += signals[1:]
    if single and first.shape[1] > 1:
        second, best = np.partition(first, -2, axis=1)[:, -2:].T[:, :, None]
        terms.append(np.where(first == best, second, best))
    return terms


def probabilities(
    weights: Floats, signals: Sequence[Floats], examples: Floats, single: bool
) -> Floats:
    odds = np.zeros(signals[0].shape, np.float32)
    for weight, term in zip(weights, _terms(signals, examples, single), strict=True):
        odds += np.float32(weight) * term
    scores: Floats = expit(odds)
    if single:
        scores /= np.maximum(scores.sum(axis=1, keepdims=True), 1)
    return scores


def fit_calibration(
    signals: Sequence[Floats],
    examples: Floats,
    truth: Floats,
    single: bool,
    rng: np.random.Generator,
) -> Floats:
    # Nearly all pairs are plain negatives: a weighted sample of those does as well as all.
    telling = (truth > 0) | (signals[0] > 0.05)
    kept = np.ones(truth.shape)
    for kind in (telling, ~telling):
        kept[kind] = min(1, _MAX_PAIRS / 2 / max(np.count_nonzero(kind), 1))
    chosen = rng.random(truth.shape) < kept
    design = np.stack([term[chosen] for term in _terms(signals, examples, single)], axis=1)
    # With little data the first signal is read as roughly a probability already.
    prior = np.zeros(design.shape[1])
    prior[:2] = -3, 6
    return _logistic(design.astype(np.float64), truth[chosen], 1 / kept[chosen], prior)


def _logistic(design: Floats, truth: Floats, counts: Floats, prior: Floats) -> Floats:
    """Newton's method with step halving, under a Gaussian prior."""

    def loss(weights: Floats) -> float:
        odds = design @ weights
        penalty = _PRIOR_STRENGTH / 2 * np.sum((weights - prior) ** 2)
        return float(counts @ (np.logaddexp(0, odds) - truth * odds) + penalty)

    weights, current = prior, loss(prior)
    for _ in range(_NEWTON_STEPS):
        p = expit(design @ weights)
        slope = design.T @ (counts * (p - truth)) + _PRIOR_STRENGTH * (weights - prior)
        curvature = (design.T * (counts * p * (1 - p))) @ design
        step = np.linalg.solve(curvature + _PRIOR_STRENGTH * np.eye(len(prior)), slope)
        if slope @ step < 1e-3:
            break
        while (lower := loss(weights - step)) > current:
            step /= 2
        weights, current = weights - step, lower
    return weights
