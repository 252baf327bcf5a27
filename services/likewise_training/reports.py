"""The outcome of a training, as the API's messages."""

from dataclasses import asdict

import numpy as np

from likewise.v1 import training_pb2 as pb
from likewise_core.learning import Comparison, Curve, Outcome
from likewise_core.learning.comparison import decided_weights, outcomes
from likewise_core.metric import Evidence, LearnedMetric
from likewise_core.people import Estimate, Trend, accuracy
from likewise_runtime.rpc.encoders import encoder_messages
from likewise_training.signature import Signature

_TRENDS = {
    Trend.UNCLEAR: (
        pb.LEARNING_TREND_UNCLEAR,
        "There are too few held-out answers to tell whether more will help. Keep going.",
    ),
    Trend.IMPROVING: (pb.LEARNING_TREND_IMPROVING, "More answers are still helping. Keep going."),
    Trend.LEVELLED_OFF: (
        pb.LEARNING_TREND_LEVELLED_OFF,
        "Answers have stopped helping: the last half added little. Sorting finishes the menu.",
    ),
}


def metric_report(method: str, outcome: Outcome, signature: Signature) -> pb.Metric:
    judgments, metric = outcome.judgments, outcome.candidate.metric
    report = pb.Metric(
        method=method,
        answer_count=int((judgments.trained_on() & judgments.answered).sum()),
        constraint_count=int((~judgments.answered).sum()),
        figures=figures(outcome.comparison.candidate),
        encoders=encoder_messages(metric.encoders),
    )
    if isinstance(metric, LearnedMetric):
        report.tagged_item_count = signature.count("labels")
        report.sorted_item_count = signature.count("placements")
        report.block_weights.update(metric.block_weights)
    return report


def comparison_report(comparison: Comparison) -> pb.MetricComparison:
    return pb.MetricComparison(
        baseline=figures(comparison.baseline),
        candidate=figures(comparison.candidate),
        accuracy_gain=_estimate(comparison.accuracy_gain),
        cross_validated=comparison.cross_validated,
        better=comparison.decision.promote,
        reason=comparison.decision.reason,
    )


def curve_report(curve: Curve) -> pb.LearningCurve:
    if not curve.points:
        return pb.LearningCurve()
    trend, advice = _TRENDS[curve.trend]
    return pb.LearningCurve(
        points=[
            pb.CurvePoint(answer_count=count, accuracy=_estimate(value))
            for count, value in curve.points.items()
        ],
        held_out_count=curve.held_out,
        trend=trend,
        advice=advice,
        last_gain=_estimate(curve.last_gain),
    )


def annotator_reports(outcome: Outcome) -> list[pb.Annotator]:
    judgments, found = outcome.judgments, outcome.people
    annotators = judgments.annotators[judgments.answered]
    answers = np.bincount(annotators)
    ties = np.bincount(annotators[judgments.answers.ties], minlength=len(answers))
    return [
        pb.Annotator(
            name=name,
            answer_count=answers[i],
            tie_count=ties[i],
            reliability=pb.Estimate(value=found.mean[i], low=found.low[i], high=found.high[i]),
            weight=found.weights[i],
            flagged=bool(found.flagged[i]),
            repeat_count=found.repeats[i],
            consistent_repeat_count=found.consistent_repeats[i],
        )
        for i, name in enumerate(judgments.names)
    ]


def _estimate(value: Estimate | None) -> pb.Estimate | None:
    return None if value is None else pb.Estimate(**asdict(value))


def figures(evidence: Evidence) -> pb.MetricFigures:
    weights = decided_weights(evidence.answers)
    return pb.MetricFigures(
        held_out_count=int(np.count_nonzero(weights)),
        accuracy=_estimate(
            accuracy(outcomes(evidence.margins), weights) if weights.any() else None
        ),
        log_loss=evidence.log_loss,
        tag_agreement=evidence.tag_agreement,
        neighbourhood_damage=evidence.damage,
    )
