"""Measures two versions on judgments that neither was trained on.

Validation answers are fair to any two versions. While they are few, cross-validation adds the
rest: every version keeps, for each fold, a fit that left the fold out. Folds never change, so an
old version's fit has not seen today's fold either, and neither side is judged on what it knows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from likewise_core import people
from likewise_core.arrays import Features, Floats
from likewise_core.learning.judgments import Judgments
from likewise_core.metric import (
    Answers,
    Decision,
    Evidence,
    Metric,
    decide_promotion,
    gather_evidence,
    merge_evidence,
)
from likewise_core.metric.promotion import LIVE_METRIC

ENOUGH_VALIDATION = 300


@dataclass(frozen=True)
class Contestant:
    metric: Metric
    fold_metrics: list[Metric]
    """Empty for a network, which costs too much to train once more for each fold."""
    features: Features
    """The pool as it reads it: two versions may need other encoders, or images of other sizes."""

    @classmethod
    def untrained(cls, metric: Metric, features: Features) -> Self:
        """A metric that has seen no judgment stands for every fold."""
        return cls(metric, [metric] * people.FOLDS, features)


@dataclass(frozen=True)
class Comparison:
    candidate: Evidence
    baseline: Evidence
    decision: Decision
    cross_validated: bool
    others: Sequence[Evidence] = ()

    @property
    def accuracy_gain(self) -> people.Estimate | None:
        weights = decided_weights(self.candidate.answers)
        before, after = outcomes(self.baseline.margins), outcomes(self.candidate.margins)
        return people.gain(before, after, weights) if weights.any() else None


def compare(
    candidate: Contestant,
    baseline: Contestant,
    judgments: Judgments,
    rival: str = LIVE_METRIC,
    others: Sequence[Contestant] = (),
) -> Comparison:
    """`judgments` are weighted already. `rival` is what the reason calls the baseline.

    `others` have fold fits, and are measured on the same evidence.
    """
    comparisons, validation = judgments.comparisons, judgments.validation
    folded = bool(candidate.fold_metrics and baseline.fold_metrics)
    few = bool(np.count_nonzero(comparisons.weights[validation]) < ENOUGH_VALIDATION)
    # Only answers have a validation share, so all else is always judged by fold.
    by_fold = ~validation & (few | ~judgments.answered)
    labels = judgments.labels()

    def measure(contestant: Contestant) -> Evidence:
        features = contestant.features
        parts = [gather_evidence(contestant.metric, features, comparisons[validation])]
        for fold, metric in enumerate(contestant.fold_metrics if folded else []):
            unseen = comparisons[by_fold & (judgments.folds == fold)]
            items = judgments.labelled_only_in(fold)
            parts.append(gather_evidence(metric, features, unseen, labels, items, damage=False))
        return replace(merge_evidence(parts), damage=parts[0].damage)

    ours, theirs = measure(candidate), measure(baseline)
    decision = decide_promotion(ours, theirs, rival)
    return Comparison(ours, theirs, decision, folded and few, [*map(measure, others)])


def outcomes(margins: Floats) -> Floats:
    return np.asarray((np.sign(margins) + 1) / 2)


def decided_weights(answers: Answers) -> Floats:
    return answers.weights * ~answers.ties
