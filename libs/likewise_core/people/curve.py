"""The learning curve's uncertainty, and whether more answers still help.

Outcomes are one number per held-out answer: 1 where a metric agrees with it, 0 where it does not,
and a half where the metric has both options at the same distance.
"""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from likewise_core.arrays import Floats

WORTHWHILE_GAIN = 0.02
"""Doubling the answers is worth the work if it adds two points of accuracy."""

_MINIMUM_HELD_OUT = 100
_Z = 1.645


@dataclass(frozen=True)
class Estimate:
    """A value with its 90% interval."""

    value: float
    low: float
    high: float


class Trend(Enum):
    UNCLEAR = "unclear"
    IMPROVING = "improving"
    LEVELLED_OFF = "levelled off"


def accuracy(outcomes: Floats, weights: Floats | None = None) -> Estimate:
    """The weighted share of agreement, with Wilson's interval."""
    weights, count = _shares(outcomes, weights)
    if count == 0:
        return Estimate(0.5, 0.0, 1.0)
    value = float(weights @ outcomes)
    centre = (value + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    variance = max(0.0, value * (1 - value)) / count + _Z**2 / (4 * count**2)
    radius = _Z * variance**0.5 / (1 + _Z**2 / count)
    return Estimate(value, max(0.0, centre - radius), min(1.0, centre + radius))


def gain(before: Floats, after: Floats, weights: Floats | None = None) -> Estimate:
    """The change in accuracy on the same answers. Pairing cancels their difficulty."""
    weights, count = _shares(before, weights)
    if count == 0:
        return Estimate(0.0, -1.0, 1.0)
    change = after - before
    value = float(weights @ change)
    # One imagined win and one loss: two metrics that agree on a few answers may still differ.
    variance = (count * float(weights @ (change - value) ** 2) + 2) / (count + 2)
    radius = _Z * (variance / count) ** 0.5
    return Estimate(value, value - radius, value + radius)


def trend(with_half: Floats, with_all: Floats, weights: Floats | None = None) -> Trend:
    """Judges the last doubling: the outcomes of metrics trained on half the answers and on all.

    Learning curves flatten, so the last doubling's gain bounds that of the next.
    """
    if _shares(with_all, weights)[1] < _MINIMUM_HELD_OUT:
        return Trend.UNCLEAR
    gained = gain(with_half, with_all, weights)
    # Halfway to the interval's end is four-to-one confidence, enough for advice that can change.
    if (gained.value + gained.high) / 2 < WORTHWHILE_GAIN:
        return Trend.LEVELLED_OFF
    return Trend.IMPROVING if (gained.value + gained.low) / 2 > 0 else Trend.UNCLEAR


def _shares(outcomes: Floats, weights: Floats | None) -> tuple[Floats, float]:
    """Weights that sum to 1, and the number of equally weighted answers they are worth."""
    weights = np.ones(len(outcomes)) if weights is None else weights
    total = float(weights.sum())
    return (weights / total, total**2 / float(weights @ weights)) if total else (weights, 0.0)
