"""Measures two versions on evidence that neither was trained on.

Validation answers are fair to any two versions. While they are few, cross-validation adds the
rest: every version keeps, for each fold, a fit that left the fold out. Folds never change, so an
old version's fit has not seen today's fold either, and neither side is judged on what it knows.
"""

from dataclasses import asdict, dataclass, replace

import numpy as np

from likewise.v1 import training_pb2 as pb
from likewise_core import people
from likewise_core.arrays import Features, Floats
from likewise_core.metric import (
    Answers,
    Evidence,
    Metric,
    decide_promotion,
    gather_evidence,
    merge_evidence,
)
from likewise_training.material import Material

ENOUGH_VALIDATION = 300


@dataclass(frozen=True)
class Contestant:
    metric: Metric
    fold_metrics: list[Metric]
    """Empty for a network, which costs too much to train once more for each fold."""
    features: Features
    """The pool as it reads it: two networks may need images of different sizes."""


def compare(
    candidate: Contestant,
    baseline: Contestant,
    material: Material,
    answers: Answers,
) -> pb.MetricComparison:
    """`answers` are the material's, weighted."""
    folded = bool(candidate.fold_metrics and baseline.fold_metrics)
    few = np.count_nonzero(answers.weights[material.validation]) < ENOUGH_VALIDATION

    def measure(contestant: Contestant) -> Evidence:
        features = contestant.features
        parts = [gather_evidence(contestant.metric, features, answers[material.validation])]
        for fold, metric in enumerate(contestant.fold_metrics if folded else []):
            unseen = [material.constraints[material.constraint_folds == fold]]
            if few:
                unseen.append(answers[(material.answer_folds == fold) & ~material.validation])
            labels = material.labels if material.tagged_items else None
            held_out = Answers.concatenate(unseen)
            parts.append(
                gather_evidence(metric, features, held_out, labels, material.item_folds == fold)
            )
        return replace(merge_evidence(parts), damage=parts[0].damage)

    ours, theirs = measure(candidate), measure(baseline)
    decision = decide_promotion(ours, theirs)
    weights = decided_weights(ours.answers)
    gain = people.gain(outcomes(theirs.margins), outcomes(ours.margins), weights)
    return pb.MetricComparison(
        baseline=_figures(theirs),
        candidate=_figures(ours),
        accuracy_gain=estimate(gain) if weights.any() else None,
        cross_validated=bool(folded and few),
        better=decision.promote,
        reason=decision.reason,
    )


def outcomes(margins: Floats) -> Floats:
    return np.asarray((np.sign(margins) + 1) / 2)


def decided_weights(answers: Answers) -> Floats:
    return answers.weights * ~answers.ties


def estimate(value: people.Estimate) -> pb.Estimate:
    return pb.Estimate(**asdict(value))


def _figures(evidence: Evidence) -> pb.MetricFigures:
    weights = decided_weights(evidence.answers)
    accuracy = people.accuracy(outcomes(evidence.margins), weights)
    return pb.MetricFigures(
        held_out_count=int(np.count_nonzero(weights)),
        accuracy=estimate(accuracy) if weights.any() else None,
        log_loss=evidence.log_loss,
        tag_agreement=evidence.tag_agreement,
        neighbourhood_damage=evidence.damage,
    )
