"""The learning curve: what the earliest answers alone would have reached.

It is measured on random and imported questions only. Picked ones are the close calls, and the
later ones were picked where the earlier fits were unsure, so they would always show progress.
"""

import numpy as np

from likewise.v1 import training_pb2 as pb
from likewise_core import people
from likewise_core.arrays import Floats
from likewise_core.metric import Answers, Metric, backbone_metric, margins
from likewise_core.people import FOLDS, Trend
from likewise_training.comparison import (
    ENOUGH_VALIDATION,
    Contestant,
    decided_weights,
    estimate,
    outcomes,
)
from likewise_training.learner import DEEP_METHODS, Learner
from likewise_training.material import Material

_FEWEST_ANSWERS = 20
_MOST_HALVINGS = 3

_TRENDS = {
    Trend.UNCLEAR: (
        pb.LEARNING_TREND_UNCLEAR,
        "There are too few held-out answers to tell whether more will help. Keep going.",
    ),
    Trend.IMPROVING: (pb.LEARNING_TREND_IMPROVING, "More answers are still helping. Keep going."),
    Trend.LEVELLED_OFF: (
        pb.LEARNING_TREND_LEVELLED_OFF,
        "More answers have stopped helping: the last half of them added little. You can stop.",
    ),
}


def planned_fits(material: Material, method: str) -> int:
    return len(_earlier_counts(material)) * (FOLDS if _cross_validates(material, method) else 1)


def learning_curve(
    learner: Learner, method: str, answers: Answers, latest: Contestant
) -> pb.LearningCurve:
    material, features = learner.material, learner.features
    folded = _cross_validates(material, method)
    held_out = material.validation | (material.unbiased & folded)
    weights = decided_weights(answers[held_out])
    if not weights.any():
        return pb.LearningCurve()

    def score(metrics: list[Metric]) -> Floats:
        """With a metric for each fold, an answer is scored by the one that left it out."""
        each = [margins(m.transform(features), answers.triplets[held_out]) for m in metrics]
        return outcomes(np.choose(material.answer_folds[held_out] % len(metrics), each))

    results = {0: score([backbone_metric(features["token"].shape[1])])}
    for count in _earlier_counts(material):
        earliest = np.arange(len(answers)) < count
        if folded:
            results[count] = score(
                [learner.fit_without(answers, f, earliest) for f in range(FOLDS)]
            )
        elif decided_weights(answers[earliest & ~material.validation]).any():
            results[count] = score([learner.fit(method, answers, earliest)])
    results[len(answers)] = score(latest.fold_metrics if folded else [latest.metric])

    half, whole = results.get(len(answers) // 2), results[len(answers)]
    trend, advice = _TRENDS[Trend.UNCLEAR if half is None else people.trend(half, whole, weights)]
    return pb.LearningCurve(
        points=[
            pb.CurvePoint(answer_count=count, accuracy=estimate(people.accuracy(result, weights)))
            for count, result in results.items()
        ],
        held_out_count=int(np.count_nonzero(weights)),
        trend=trend,
        advice=advice,
        last_gain=None if half is None else estimate(people.gain(half, whole, weights)),
    )


def _earlier_counts(material: Material) -> list[int]:
    counts = (len(material.answers) >> halvings for halvings in range(_MOST_HALVINGS, 0, -1))
    return [count for count in counts if count >= _FEWEST_ANSWERS]


def _cross_validates(material: Material, method: str) -> bool:
    """Only where it would at least double the evidence, since it triples the fits."""
    validation = int(material.validation.sum())
    others = int((material.unbiased & ~material.validation).sum())
    return method not in DEEP_METHODS and validation < ENOUGH_VALIDATION and others > validation
