"""The share of items in the right place, from random checks.

A check is a placement of an item drawn at random from all items, whose leaf and confidence were
noted before the answer. Most checks are older than the present placer, so their plain mean would
lag. They measure instead how often a person agrees at each confidence, and that is applied to the
confidences that items have now. No other answer counts, and no confidence is taken at its word.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from likewise_core.arrays import Bools, Floats

FEWEST_CHECKS = 10
CHECK_SHARE = 0.1
"""The share of the effort that goes into checks."""
COVERAGE = 0.9

_PLACED_BEFORE_CHECKS = 0.5
_MOST_CHECKS = 500
_LEAST_MARGIN = 0.02
"""The menu goes on improving while it is checked."""
_BINS = 40
_WIDEST_LOGIT = 5.0
_CURVE_POWER = 0.8
_EFFORT_PER_FIX = 3.0

# Agreement is (1 - lapse) * sigmoid(offset + slope * logit(confidence)), on a grid of the three.
_OFFSET, _SLOPE, _LAPSE = (
    axis.reshape(-1, 1)
    for axis in np.meshgrid(
        np.linspace(-8, 4, 49), np.linspace(0, 2, 9), np.linspace(0.02, 0.98, 25) ** 2.5
    )
)
_LOG_PRIOR = (
    -2 * np.log1p((_OFFSET - 0.5) ** 2 / 3) - 2 * (_SLOPE - 0.8) ** 2 + 8 * np.log1p(-_LAPSE)
).ravel()
_DRIFTS = (-0.5, 0.0, 0.5)
"""How far the offset may have moved since the checks, as the placer changed."""


@dataclass(frozen=True)
class Share:
    """With its 90% interval."""

    estimate: float
    low: float
    high: float

    def meets(self, target: float) -> bool:
        """Only a whole interval at or above the target is a reason to stop."""
        return self.low >= target

    def wants_checks(self, target: float) -> bool:
        """Whether the menu is probably good enough, and only the proof is lacking."""
        return self.low < target <= self.estimate


def check_is_due(confidence: Floats, effort: float, check_effort: float) -> bool:
    """`effort` is all that was spent or handed out, and `check_effort` the checks' part of it.

    While most items fit no leaf there is nothing to measure.
    """
    placed = np.count_nonzero(confidence) >= _PLACED_BEFORE_CHECKS * len(confidence) > 0
    return bool(placed and check_effort < CHECK_SHARE * effort)


def estimate_share(
    checked: Floats, agreed: Bools, confidence: Floats, repeats: Floats | None = None
) -> Share | None:
    """The share of items whose leaf a person would agree with. None with too few checks.

    `checked` has each check's confidence when it was asked, oldest first, and `agreed` whether
    the answer was the item's leaf then. `confidence` is that of all items now, or of a uniform
    sample, each as often as `repeats` says. An item in no settled leaf has the confidence 0, and
    is not in the right place.
    """
    if len(checked) < FEWEST_CHECKS or not len(confidence):
        return None
    checked, agreed = checked[-_MOST_CHECKS:], agreed[-_MOST_CHECKS:].astype(bool)
    edges = np.linspace(-_WIDEST_LOGIT, _WIDEST_LOGIT, _BINS + 1)
    odds = _OFFSET + _SLOPE * (edges[1:] + edges[:-1]) / 2
    agreement = (1 - _LAPSE) * expit(odds)

    def counts(confidences: Floats, times: Floats | None = None) -> Floats:
        logits = logit(confidences.astype(np.float64).clip(0, 1)).clip(edges[0], edges[-1])
        counted = (confidences > 0) * (1.0 if times is None else times)
        return np.histogram(logits, edges, weights=counted)[0]

    fit = np.log(agreement) @ counts(checked[agreed]) + np.log1p(-agreement) @ counts(
        checked[~agreed]
    )
    weights = np.exp(fit + _LOG_PRIOR - (fit + _LOG_PRIOR).max())
    now = counts(confidence, repeats) / (len(confidence) if repeats is None else repeats.sum())
    shares = np.concatenate([(1 - _LAPSE) * expit(odds + drift) @ now for drift in _DRIFTS])
    weights = np.tile(weights, len(_DRIFTS))
    levels = [0.5, (1 - COVERAGE) / 2, (1 + COVERAGE) / 2]
    return Share(*np.quantile(shares, levels, weights=weights, method="inverted_cdf").tolist())


def checks_to_show(target: float, share: Share, check_count: int) -> int:
    """Roughly how many more checks lift the interval to a target that the estimate has reached."""
    if not share.wants_checks(target):
        return 0
    narrowing = (share.estimate - share.low) / max(share.estimate - target, _LEAST_MARGIN)
    return int(np.clip(np.ceil(check_count * (narrowing**2 - 1)), FEWEST_CHECKS, _MOST_CHECKS))


def effort_to_reach(target: float, share: float, items: int, spent: float) -> float:
    """Roughly how much more effort takes `share` to `target`.

    Errors fall as a power of the effort, until mending them one by one is the quicker way.
    """
    if share >= target:
        return 0.0
    one_by_one = _EFFORT_PER_FIX * (target - share) * items
    by_learning = spent * (((1 - share) / max(1 - target, 1e-3)) ** (1 / _CURVE_POWER) - 1)
    return float(min(one_by_one, by_learning) if spent else one_by_one)
