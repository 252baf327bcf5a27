"""Fitting the default metric: block weights, then neighbourhoods, then a few free directions."""

from dataclasses import replace

import numpy as np

from likewise_core.arrays import Features, Floats, Progress, no_progress
from likewise_core.encoders import RELEASED, Block, Encoders
from likewise_core.metric.answers import Answers
from likewise_core.metric.axes import principal_axes, with_sketch
from likewise_core.metric.blocks import (
    block_variance,
    fit_block_weights,
    kept_shares,
    learned_blocks,
    option_gaps,
    squared_lengths,
)
from likewise_core.metric.completion import COMMON_SHARE, Completion
from likewise_core.metric.directions import FREE_DIRECTIONS, FREEDOM, Reshaping
from likewise_core.metric.labels import Labels, label_answers
from likewise_core.metric.learned import LearnedMetric
from likewise_core.metric.smoother import Smoother

_DETAIL_WIDTH = 192
_DETAIL_AXES = 128
_SMOOTH_AXES = 64
_BASIS_AXES = 96
_DETAIL_VARIANCE = 0.3
_FIXED_SHARE = 0.5
_DETAIL_POWER = 1.5
_BASIS_POWER = 0.5
_HALF_SMOOTHING_ANSWERS = 30
_STEPS = 3


def fit_metric(
    features: Features,
    answers: Answers,
    labels: Labels | None = None,
    *,
    encoders: Encoders = RELEASED,
    progress: Progress = no_progress,
) -> LearnedMetric:
    """The most probable metric for a pool of items, given answers about its rows and their labels.

    The pool should be the answered items and a stable sample of `POOL_SAMPLE` others. The same
    arguments always give the same metric. Of the blocks of `encoders`, only the main ones must
    be in `features`.
    """
    known = [b for b in learned_blocks(encoders) if b.role == "main" or b.name in features]
    _check_pool(known, features, answers, labels)
    read = _worth_reading(known, features)
    names = [block.name for block in read]
    completion = Completion.of(features, encoders, names)
    blocks = completion(features, encoders, names)
    if labels is not None:
        answers = Answers.concatenate([answers, label_answers(labels, answers)])
    weights = fit_block_weights(blocks, np.array([block.prior for block in read]), answers)
    progress(1, _STEPS)
    shares = kept_shares(_shares(weights, _DETAIL_POWER), read, blocks, answers)
    metric = _starting_metric(names, blocks, weights, shares, float(answers.weights.sum()))
    progress(2, _STEPS)
    metric = _reshaped(replace(metric, encoders=encoders, completion=completion), features, answers)
    progress(3, _STEPS)
    return metric


def _worth_reading(blocks: list[Block], features: Features) -> list[Block]:
    """Those that enough items have, unless that leaves an item with none."""
    present = np.array([block.present(features) for block in blocks])
    common = present.mean(axis=1) >= COMMON_SHARE
    needed = present[:, ~present[common].any(axis=0)].any(axis=1)
    return [block for block, read in zip(blocks, common | needed, strict=True) if read] or blocks


def _check_pool(
    blocks: list[Block], features: Features, answers: Answers, labels: Labels | None
) -> None:
    items = len(features[blocks[0].name])
    if items == 0:
        raise ValueError("a metric cannot be fitted to no items")
    for block in blocks:
        if len(rows := block.euclidean(features)) != items or not np.isfinite(rows).all():
            raise ValueError(f"the block {block.name} must hold {items} rows of finite numbers")
    if labels is not None and len(labels) != items:
        raise ValueError(f"{items} items need as many sets of labels, not {len(labels)}")
    answers.check_rows(items)


def _starting_metric(
    names: list[str], blocks: list[Floats], weights: Floats, shares: Floats, evidence: float
) -> LearnedMetric:
    """The weighted blocks' own geometry, which is the prior mean of the reshaping.

    Its coordinates are the detail and then the basis. The detail goes by `shares`, which lean on
    the leading block, since one that helps a little with far comparisons only blurs near ones. The
    basis, from which the free directions are built, gives the lesser blocks more room.
    """
    centred = np.hstack(blocks)
    centre = centred.mean(axis=0)
    centred -= centre
    scale = _column_scale(blocks, shares)
    detail = scale * with_sketch(principal_axes(centred * scale.T, _DETAIL_AXES), _DETAIL_WIDTH)
    scale = _column_scale(blocks, _shares(weights, _BASIS_POWER))
    basis = scale * principal_axes(centred * scale.T, _BASIS_AXES)
    projection = np.hstack([detail, basis]) * _DETAIL_VARIANCE**0.5
    width = detail.shape[1]
    strength = evidence / (evidence + _HALF_SMOOTHING_ANSWERS)
    smoother = Smoother.of(centred @ projection, min(width, _DETAIL_AXES), strength)
    mixing = np.eye(projection.shape[1], min(width, _SMOOTH_AXES), dtype=np.float32)
    mixing[:, FREE_DIRECTIONS:] *= _FIXED_SHARE**0.5
    block_weights = dict(zip(names, shares.tolist(), strict=True))
    freedom = np.full(min(width, FREE_DIRECTIONS), FREEDOM, np.float32)
    return LearnedMetric(block_weights, centre, projection, width, smoother, mixing, freedom)


def _shares(weights: Floats, power: float) -> Floats:
    return weights**power / float((weights**power).sum())


def _column_scale(blocks: list[Floats], shares: Floats) -> Floats:
    """A column that gives each block its share of a total variance of 1."""
    scales = np.sqrt(shares / [block_variance(block) for block in blocks], dtype=np.float32)
    return np.repeat(scales, [block.shape[1] for block in blocks])[:, None]


def _reshaped(metric: LearnedMetric, features: Features, answers: Answers) -> LearnedMetric:
    """Adds to each free direction the most probable linear function of the basis."""
    rows, inverse = np.unique(answers.triplets, return_inverse=True)
    triplets = inverse.reshape(-1, 3)
    smooth, detail = metric.coordinates({name: features[name][rows] for name in metric.inputs})
    mixed = smooth @ metric.mixing
    rest = np.hstack([mixed[:, FREE_DIRECTIONS:], detail])
    basis = option_gaps(smooth[:, metric.detail :], triplets)
    if not basis.size:
        return metric
    start = option_gaps(mixed[:, :FREE_DIRECTIONS], triplets)
    fixed = squared_lengths(option_gaps(rest, triplets))
    change, freedom = Reshaping(answers, start, basis, fixed).solve()
    mixing = metric.mixing.copy()
    mixing[metric.detail :, :FREE_DIRECTIONS] += change
    return replace(metric, mixing=mixing, freedom=freedom.astype(np.float32))
