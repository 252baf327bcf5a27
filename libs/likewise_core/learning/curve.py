"""The learning curve: what the earliest answers alone would have reached.

It is measured on random and imported questions only. Picked ones are the close calls, and the
later ones were picked where the earlier fits were unsure, so they would always show progress.
"""

from dataclasses import dataclass

import numpy as np

from likewise_core import people
from likewise_core.arrays import Floats
from likewise_core.learning.comparison import (
    ENOUGH_VALIDATION,
    Contestant,
    decided_weights,
    outcomes,
)
from likewise_core.learning.judgments import Judgments
from likewise_core.learning.learner import Learner
from likewise_core.metric import BackboneMetric, Metric, margins
from likewise_core.people import FOLDS, Estimate, Trend

_FEWEST_ANSWERS = 20
_MOST_HALVINGS = 3


@dataclass(frozen=True)
class Curve:
    points: dict[int, Estimate]
    """Accuracy by the number of answers. Empty until some are held out."""
    held_out: int = 0
    trend: Trend = Trend.UNCLEAR
    last_gain: Estimate | None = None


def planned_fits(learner: Learner, judgments: Judgments) -> int:
    return len(_earlier_counts(judgments)) * (FOLDS if _cross_validates(learner, judgments) else 1)


def learning_curve(learner: Learner, judgments: Judgments, latest: Contestant) -> Curve:
    features, folded = learner.features, _cross_validates(learner, judgments)
    held_out = judgments.answered & (judgments.validation | (judgments.unbiased & folded))
    answers, total = judgments.comparisons[held_out], len(judgments.answers)
    weights = decided_weights(answers)
    if not weights.any():
        return Curve({})

    def score(metrics: list[Metric]) -> Floats:
        """With a metric for each fold, an answer is scored by the one that left it out."""
        each = [margins(metric.transform(features), answers.triplets) for metric in metrics]
        return outcomes(np.choose(judgments.folds[held_out] % len(metrics), each))

    results = {0: score([BackboneMetric.of(features, learner.encoders)])}
    for count in _earlier_counts(judgments):
        early = judgments.earliest(count)
        if folded:
            results[count] = score([learner.fit_without(early, fold) for fold in range(FOLDS)])
        elif (learner.teaching(early) & early.answered).any():
            results[count] = score([learner.fit(early)])
    results[total] = score(latest.fold_metrics if folded else [latest.metric])

    half, whole = results.get(total // 2), results[total]
    return Curve(
        {count: people.accuracy(result, weights) for count, result in results.items()},
        int(np.count_nonzero(weights)),
        Trend.UNCLEAR if half is None else people.trend(half, whole, weights),
        None if half is None else people.gain(half, whole, weights),
    )


def _earlier_counts(judgments: Judgments) -> list[int]:
    counts = (len(judgments.answers) >> halvings for halvings in range(_MOST_HALVINGS, 0, -1))
    return [count for count in counts if count >= _FEWEST_ANSWERS]


def _cross_validates(learner: Learner, judgments: Judgments) -> bool:
    """Only where it would at least double the evidence, since it triples the fits."""
    validation = int((judgments.answered & judgments.validation).sum())
    others = int((judgments.answered & judgments.unbiased & ~judgments.validation).sum())
    return learner.network is None and validation < ENOUGH_VALIDATION and others > validation
