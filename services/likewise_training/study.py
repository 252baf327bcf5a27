"""One training or comparison, from stored arrays to files and reports. Runs in a child process."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likewise.v1 import training_pb2 as pb
from likewise_core.arrays import Features, Progress
from likewise_core.encoders import same_features
from likewise_core.learning import Contestant, learn
from likewise_core.metric import BackboneMetric, dump_metric, load_metric, pool_blocks
from likewise_core.metric.promotion import LIVE_METRIC
from likewise_domain.image_keys import preview_key
from likewise_formats.pixels import square_pixels
from likewise_runtime.storage.features import FeatureRows
from likewise_training import reports
from likewise_training.networks import IMAGE_SIZES, network_fit
from likewise_training.training_set import TrainingSet
from likewise_training.versions import UNTRAINED


@dataclass(frozen=True)
class Files:
    """A version's safetensors files: the metric, then its fold fits. Version 0 has none."""

    method: str
    contents: list[bytes]
    pool: FeatureRows
    """What its encoders have of the training set's pool."""


@dataclass(frozen=True)
class Plan:
    training_set: TrainingSet
    catalog: str
    baseline: Files
    candidate: Files
    """Without contents, and unless it is version 0, it has yet to be trained."""
    epochs: int = 0
    with_curve: bool = False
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
    pool, baseline, network = plan.training_set.pool, plan.baseline, None
    features = theirs = _features(files, plan)
    if baseline.method in IMAGE_SIZES or not same_features(
        baseline.pool.encoders, files.pool.encoders
    ):
        theirs = _features(baseline, plan)
    if method in IMAGE_SIZES:
        network = network_fit(method, features["pixels"], pool.encoders, plan.epochs)
    stored = bool(files.contents) or method == UNTRAINED
    outcome = learn(
        features,
        files.pool.encoders,
        plan.training_set.judgments,
        _load(baseline, theirs),
        network=network,
        candidate=_load(files, features) if stored else None,
        rival=plan.rival,
        with_curve=plan.with_curve,
        progress=progress,
    )
    fits = [outcome.candidate.metric, *outcome.candidate.fold_metrics]
    return Findings(
        files if stored else replace(files, contents=[dump_metric(fit) for fit in fits]),
        reports.metric_report(method, outcome),
        reports.comparison_report(outcome.comparison),
        reports.annotator_reports(outcome),
        None if outcome.curve is None else reports.curve_report(outcome.curve),
    )


def _features(files: Files, plan: Plan) -> Features:
    own, pool = files.pool, plan.training_set.pool
    blocks: dict[str, NDArray[Any]] = dict(own.blocks(pool_blocks(own.encoders)))
    if files.method in IMAGE_SIZES:
        previews = (own.blobs.get(preview_key(plan.catalog, image)) for image in own.hashes)
        blocks["pixels"] = square_pixels(previews, IMAGE_SIZES[files.method])
    if own.ids == pool.ids:
        return blocks
    return {
        name: _spread(block, [pool.row_of[i] for i in own.ids], len(pool))
        for name, block in blocks.items()
    }


def _spread(block: NDArray[Any], rows: list[int], count: int) -> NDArray[Any]:
    """With zeros for the items that other encoders know and these do not."""
    spread = np.zeros((count, *block.shape[1:]), block.dtype)
    spread[rows] = block
    return spread


def _load(files: Files, features: Features) -> Contestant:
    metric, *folds = [load_metric(content) for content in files.contents] or [
        BackboneMetric(files.pool.encoders)
    ]
    if files.method == UNTRAINED:
        return Contestant.untrained(metric, features)
    return Contestant(metric, folds, features)
