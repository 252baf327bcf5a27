"""From a scorer's raw scores to probabilities, fitted on leave-one-out scores.

One logistic model is shared by a group's tags, so a tag with three examples is calibrated by all
the others. Each tag then gets its own slope and shift, as far as its examples justify.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from likewise_core.arrays import Floats

_MAX_PAIRS = 120_000
_PRIOR_STRENGTH = 0.5
_NEWTON_STEPS = 25
_TAG_STEPS = 8
_SLOPE_SPREAD, _SHIFT_SPREAD = 0.2, 0.5


@dataclass(frozen=True)
class Calibration:
    shared: Floats
    slopes: Floats
    shifts: Floats

    def probabilities(self, raw: Floats, examples: Floats, single: bool) -> Floats:
        """[item, tag]. `examples` counts each tag's items; `single` tags exclude each other."""
        odds = _shared_odds(self.shared, raw, examples, single)
        scores: Floats = expit(odds * self.slopes + self.shifts)
        return exclusive(scores) if single else scores


def exclusive(scores: Floats) -> Floats:
    """Chances of values of which at most one holds."""
    return np.asarray(scores / np.maximum(scores.sum(axis=1, keepdims=True), 1))


def _terms(raw: Floats, examples: Floats, single: bool) -> list[Floats]:
    """The shared model's inputs, each [item, tag] or [tag]."""
    commonness = np.log1p(examples) / 4 - 1
    terms = [np.ones_like(commonness), raw, commonness, commonness * raw]
    terms += [np.maximum(raw - 0.5, 0), np.arcsinh(raw * 50) / 4]
    if single and raw.shape[1] > 1:
        second, best = np.partition(raw, -2, axis=1)[:, -2:].T[:, :, None]
        terms.append(np.where(raw == best, second, best))
    return terms


def _shared_odds(weights: Floats, raw: Floats, examples: Floats, single: bool) -> Floats:
    odds = np.zeros(raw.shape, np.float32)
    for weight, term in zip(weights, _terms(raw, examples, single), strict=True):
        odds += np.float32(weight) * term
    return odds


def fit_calibration(
    raw: Floats, examples: Floats, truth: Floats, single: bool, rng: np.random.Generator
) -> Calibration:
    # Nearly all pairs are plain negatives: a weighted sample of those does as well as all.
    telling = (truth > 0) | (raw > 0.05)
    kept = np.ones(truth.shape, np.float32)
    for kind in (telling, ~telling):
        kept[kind] = min(1, _MAX_PAIRS / 2 / max(int(kind.sum()), 1))
    chosen = rng.random(truth.shape, np.float32) < kept
    terms = [np.broadcast_to(term, raw.shape)[chosen] for term in _terms(raw, examples, single)]
    # With little data a raw score is read as roughly a probability already.
    prior = np.zeros(len(terms))
    prior[:2] = -3, 6
    design, strengths = np.stack(terms, axis=1, dtype=float), np.full(len(terms), _PRIOR_STRENGTH)
    shared = logistic(design, truth[chosen], 1 / kept[chosen], prior, strengths)
    return Calibration(shared, *_per_tag(_shared_odds(shared, raw, examples, single), truth))


def _per_tag(odds: Floats, truth: Floats) -> tuple[Floats, Floats]:
    """Platt scaling of every tag at once, by Newton steps of bounded length."""
    slopes, shifts = np.ones(odds.shape[1], np.float32), np.zeros(odds.shape[1], np.float32)
    for _ in range(_TAG_STEPS):
        p = expit(odds * slopes + shifts)
        error, weight = p - truth, p * (1 - p)
        by_slope = (error * odds).sum(axis=0) + (slopes - 1) / _SLOPE_SPREAD**2
        by_shift = error.sum(axis=0) + shifts / _SHIFT_SPREAD**2
        a = (weight * odds**2).sum(axis=0) + _SLOPE_SPREAD**-2
        b = (weight * odds).sum(axis=0)
        c = weight.sum(axis=0) + _SHIFT_SPREAD**-2
        step = np.stack([c * by_slope - b * by_shift, a * by_shift - b * by_slope]) / (
            a * c - b * b
        )
        step /= np.maximum(np.abs(step).max(axis=0) / 0.4, 1)
        slopes, shifts = slopes - step[0], shifts - step[1]
    return slopes, shifts


def logistic(
    design: Floats, truth: Floats, counts: Floats, prior: Floats, strengths: Floats
) -> Floats:
    """Newton's method with step halving, under a Gaussian prior."""

    def loss(weights: Floats) -> float:
        odds = design @ weights
        penalty = strengths @ (weights - prior) ** 2 / 2
        return float(counts @ (np.logaddexp(0, odds) - truth * odds) + penalty)

    weights, current = prior, loss(prior)
    for _ in range(_NEWTON_STEPS):
        p = expit(design @ weights)
        slope = design.T @ (counts * (p - truth)) + strengths * (weights - prior)
        curvature = (design.T * (counts * p * (1 - p))) @ design
        step = np.linalg.solve(curvature + np.diag(strengths), slope)
        if slope @ step < 1e-3:
            break
        while (lower := loss(weights - step)) > current:
            step /= 2
        weights, current = weights - step, lower
    return weights
