"""Cross-validation that weighs each answer by the person who gave it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from likewise_core.arrays import Features, Floats, Ints
from likewise_core.metric import Answers, Metric, margins
from likewise_core.people.reliability import Reliability, estimate_reliability

FOLDS = 3

# A smaller mean change in the weights would not repay fitting every fold again.
_NOTICEABLE_CHANGE = 0.1


@dataclass(frozen=True)
class Weighing:
    answers: Answers
    """The same answers, each with its annotator's weight."""
    people: Reliability
    fold_metrics: list[Metric]
    """The metric at each position has seen nothing of the fold with that number."""


def weigh_answers(
    features: Features,
    answers: Answers,
    annotators: Ints,
    folds: Ints,
    fit_without: Callable[[Answers, int], Metric],
) -> Weighing:
    """Judges people against metrics that have not seen the question at hand.

    `folds` is below `FOLDS` and equal for equal questions. `fit_without(answers, fold)` trains
    without that fold. The first round counts everyone alike: starting from the backbone's opinion
    would let a few who share it outvote the many who answer the lens's own question.
    """
    decided = ~answers.ties
    for _ in range(2):
        metrics = [fit_without(answers, fold) for fold in range(FOLDS)]
        held_out = _held_out_margins(metrics, features, answers.triplets, folds)
        people = estimate_reliability(
            answers.triplets[decided],
            annotators[decided],
            held_out[decided],
            people=int(annotators.max(initial=-1)) + 1,
        )
        change = np.abs(people.weights[annotators] - answers.weights).sum()
        answers = replace(answers, weights=people.weights[annotators])
        if change <= _NOTICEABLE_CHANGE * len(answers):
            break
    return Weighing(answers, people, metrics)


def _held_out_margins(
    metrics: list[Metric], features: Features, triplets: Ints, folds: Ints
) -> Floats:
    result = np.zeros(len(triplets))
    for fold, metric in enumerate(metrics):
        vectors = metric.transform(features)
        variance = float(vectors.var(axis=0).sum()) or 1.0
        result[folds == fold] = margins(vectors, triplets[folds == fold]) / variance
    return result
