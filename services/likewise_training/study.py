"""The arithmetic of one training or comparison, from arrays to reports. Runs in a child process."""

from dataclasses import dataclass

import numpy as np

from likewise.v1 import training_pb2 as pb
from likewise_core.arrays import Features, Progress
from likewise_core.metric import BLOCKS, LearnedMetric, backbone_metric, dump_metric, load_metric
from likewise_core.people import FOLDS, Reliability
from likewise_domain.image_keys import preview_key
from likewise_formats.pixels import square_pixels
from likewise_training import curve
from likewise_training.comparison import Contestant, compare
from likewise_training.learner import DEEP_METHODS, Learner
from likewise_training.material import Material


@dataclass(frozen=True)
class Files:
    """A version's safetensors files: the metric, then its fold fits. Version 0 has none."""

    method: str
    contents: list[bytes]


@dataclass(frozen=True)
class Plan:
    material: Material
    catalog: str
    baseline: Files
    candidate: Files
    """Without contents, and unless it is version 0, it has yet to be trained."""
    epochs: int = 0
    with_curve: bool = False
    backbone: str = ""
    """The model that fine-tuning starts from."""


@dataclass(frozen=True)
class Findings:
    candidate: Files
    metric: pb.Metric
    comparison: pb.MetricComparison
    annotators: list[pb.Annotator]
    curve: pb.LearningCurve | None


def study(progress: Progress, plan: Plan) -> Findings:
    material, method = plan.material, plan.candidate.method
    blocks = material.pool.blocks(BLOCKS)
    fits = FOLDS + 1 + plan.with_curve * curve.planned_fits(material, method)
    learner = Learner(
        material, _with_pixels(blocks, plan, method), progress, fits, plan.epochs, plan.backbone
    )
    weighing = learner.weigh()
    answers, files = weighing.answers, plan.candidate
    trained_on = answers[~material.validation & (answers.weights > 0)]

    if files.contents or method == "backbone":
        candidate = _load(files, plan, blocks)
    else:
        deep = method in DEEP_METHODS
        folds = [] if deep else weighing.fold_metrics
        candidate = Contestant(learner.fit(method, answers), folds, learner.features)
        files = Files(method, [dump_metric(m) for m in [candidate.metric, *folds]])

    comparison = compare(candidate, _load(plan.baseline, plan, blocks), material, answers)
    learned = candidate.metric if isinstance(candidate.metric, LearnedMetric) else None
    metric = pb.Metric(
        method=method,
        answer_count=len(trained_on),
        tagged_item_count=material.tagged_items if learned else 0,
        constraint_count=len(material.constraints),
        block_weights=learned.block_weights if learned else {},
        figures=comparison.candidate,
    )
    points = curve.learning_curve(learner, method, answers, candidate) if plan.with_curve else None
    return Findings(files, metric, comparison, _annotators(material, weighing.people), points)


def _with_pixels(blocks: Features, plan: Plan, method: str) -> Features:
    if method not in DEEP_METHODS:
        return blocks
    pool = plan.material.pool
    previews = (pool.blobs.get(preview_key(plan.catalog, image)) for image in pool.hashes)
    return {**blocks, "pixels": square_pixels(previews, DEEP_METHODS[method])}


def _load(files: Files, plan: Plan, blocks: Features) -> Contestant:
    untrained = [backbone_metric(blocks["token"].shape[1])] * (1 + FOLDS)
    metric, *folds = [load_metric(content) for content in files.contents] or untrained
    return Contestant(metric, folds, _with_pixels(blocks, plan, files.method))


def _annotators(material: Material, found: Reliability) -> list[pb.Annotator]:
    answers = np.bincount(material.annotators)
    ties = np.bincount(material.annotators[material.answers.ties], minlength=len(answers))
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
        for i, name in enumerate(material.names)
    ]
