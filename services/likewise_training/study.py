"""One training or comparison, from stored arrays to files and reports. Runs in a child process."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from likewise.v1 import training_pb2 as pb
from likewise_core.arrays import Features, Progress
from likewise_core.encoders import Encoders, same_features
from likewise_core.learning import Contestant, learn
from likewise_core.metric import (
    BackboneMetric,
    Metric,
    NetworkMetric,
    dump_metric,
    load_metric,
    metric_of,
    pool_blocks,
)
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
    others: dict[int, Files] = field(default_factory=dict)
    """More versions to score, which read the training set's pool."""


@dataclass(frozen=True)
class Findings:
    candidate: Files
    metric: pb.Metric
    comparison: pb.MetricComparison
    annotators: list[pb.Annotator]
    curve: pb.LearningCurve | None
    scores: dict[int, pb.MetricFigures]


def study(progress: Progress, plan: Plan) -> Findings:
    files, method = plan.candidate, plan.candidate.method
    pool, baseline, network = plan.training_set.pool, plan.baseline, None
    features = theirs = _features(plan.catalog, files, pool)
    alike = same_features(baseline.pool.encoders, files.pool.encoders)
    if baseline.method in IMAGE_SIZES or not alike:
        theirs = _features(plan.catalog, baseline, pool)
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
        others=[_load(other, features) for other in plan.others.values()],
    )
    fits = [outcome.candidate.metric, *outcome.candidate.fold_metrics]
    return Findings(
        files if stored else replace(files, contents=[dump_metric(fit) for fit in fits]),
        reports.metric_report(method, outcome, plan.training_set.signature),
        reports.comparison_report(outcome.comparison),
        reports.annotator_reports(outcome),
        None if outcome.curve is None else reports.curve_report(outcome.curve),
        dict(zip(plan.others, map(reports.figures, outcome.comparison.others), strict=True)),
    )


def completed(_progress: Progress, catalog: str, files: Files, encoders: Encoders) -> Files:
    """An untrained metric or a stored network, on `encoders` and with the pool as references."""
    if not len(files.pool):
        return replace(files, contents=[dump_metric(BackboneMetric(encoders))])
    features = _features(catalog, files, files.pool)
    metric: Metric = (
        BackboneMetric.of(features, encoders)
        if files.method == UNTRAINED
        else NetworkMetric.of(load_metric(files.contents[0]), features, encoders)
    )
    return replace(files, contents=[dump_metric(metric)])


def _features(catalog: str, files: Files, pool: FeatureRows) -> Features:
    """What a version reads, with a row for each of the pool's."""
    own = files.pool
    blocks: dict[str, NDArray[Any]] = dict(own.blocks(pool_blocks(own.encoders)))
    if files.method in IMAGE_SIZES:
        rows = [row for row, image in enumerate(own.hashes) if image]
        previews = (own.blobs.get(preview_key(catalog, own.hashes[row])) for row in rows)
        pixels = square_pixels(previews, IMAGE_SIZES[files.method])
        blocks["pixels"] = _spread(pixels, rows, len(own))
    if own.ids == pool.ids:
        return blocks
    rows = [pool.row_of[item_id] for item_id in own.ids]
    return {name: _spread(block, rows, len(pool)) for name, block in blocks.items()}


def _spread(block: NDArray[Any], rows: list[int], count: int) -> NDArray[Any]:
    """`count` rows: these, and zeros in all others."""
    spread = np.zeros((count, *block.shape[1:]), block.dtype)
    spread[rows] = block
    return spread


def _load(files: Files, features: Features) -> Contestant:
    metric, *folds = (metric_of(data, files.pool.encoders) for data in files.contents or [b""])
    if files.method == UNTRAINED:
        return Contestant.untrained(metric, features)
    return Contestant(metric, folds, features)
