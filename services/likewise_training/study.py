"""One training or comparison, from stored arrays to files and reports. Runs in a child process."""

from dataclasses import dataclass

from likewise.v1 import training_pb2 as pb
from likewise_core.arrays import Features, Progress
from likewise_core.learning import Contestant, learn
from likewise_core.metric import BLOCKS, backbone_metric, dump_metric, load_metric
from likewise_core.metric.promotion import LIVE_METRIC
from likewise_domain.image_keys import preview_key
from likewise_formats.pixels import square_pixels
from likewise_training import reports
from likewise_training.networks import IMAGE_SIZES, network_fit
from likewise_training.training_set import TrainingSet


@dataclass(frozen=True)
class Files:
    """A version's safetensors files: the metric, then its fold fits. Version 0 has none."""

    method: str
    contents: list[bytes]


@dataclass(frozen=True)
class Plan:
    training_set: TrainingSet
    catalog: str
    baseline: Files
    candidate: Files
    """Without contents, and unless it is version 0, it has yet to be trained."""
    epochs: int = 0
    with_curve: bool = False
    backbone: str = ""
    """The model that fine-tuning starts from."""
    rival: str = LIVE_METRIC
    """What the reason calls the baseline."""


@dataclass(frozen=True)
class Findings:
    candidate: Files
    metric: pb.Metric
    comparison: pb.MetricComparison
    annotators: list[pb.Annotator]
    curve: pb.LearningCurve | None


def study(progress: Progress, plan: Plan) -> Findings:
    files, method = plan.candidate, plan.candidate.method
    blocks = plan.training_set.pool.blocks(BLOCKS)
    features, network = _with_pixels(blocks, plan, method), None
    if method in IMAGE_SIZES:
        network = network_fit(method, features["pixels"], plan.epochs, plan.backbone)
    stored = bool(files.contents) or method == "backbone"
    outcome = learn(
        features,
        plan.training_set.judgments,
        _load(plan.baseline, _with_pixels(blocks, plan, plan.baseline.method)),
        network=network,
        candidate=_load(files, features) if stored else None,
        rival=plan.rival,
        with_curve=plan.with_curve,
        progress=progress,
    )
    fits = [outcome.candidate.metric, *outcome.candidate.fold_metrics]
    return Findings(
        files if stored else Files(method, [dump_metric(fit) for fit in fits]),
        reports.metric_report(method, outcome),
        reports.comparison_report(outcome.comparison),
        reports.annotator_reports(outcome),
        outcome.curve and reports.curve_report(outcome.curve),
    )


def _with_pixels(blocks: Features, plan: Plan, method: str) -> Features:
    if method not in IMAGE_SIZES:
        return blocks
    pool = plan.training_set.pool
    previews = (pool.blobs.get(preview_key(plan.catalog, image)) for image in pool.hashes)
    return {**blocks, "pixels": square_pixels(previews, IMAGE_SIZES[method])}


def _load(files: Files, features: Features) -> Contestant:
    if not files.contents:
        return Contestant.untrained(backbone_metric(features["token"].shape[1]), features)
    metric, *folds = map(load_metric, files.contents)
    return Contestant(metric, folds, features)
