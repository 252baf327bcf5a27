"""Per-tag thresholds for a named precision, from leave-one-out scores."""

import numpy as np

from likewise_core.arrays import Floats

LEVELS = np.concatenate([np.arange(50, 100) / 100, [0.995, 0.999]])
"""The candidates. Below one half a tag is more likely wrong than right, so never automatic."""

FEWEST_EXAMPLES = 10
"""A tag with fewer is automatic only where the product states it."""

_IMAGINED = 5.0
_ALLOWANCES = np.linspace(2, 1, 21)
_STANDARD_ERRORS = 2


def precision_curves(scores: Floats, truth: Floats) -> Floats:
    """[tag, 2, level] for one group: the precision of the scores from each level up; their count.

    A rare tag has too few scores to judge by, so each tag also gets a few imagined ones at the
    level itself, right as often as the level says but no more often than the group's really are.
    The group starts with one failure, so that a few lucky items make nothing automatic.
    """
    rows, tags = np.nonzero(scores >= LEVELS[0])
    level = np.searchsorted(LEVELS, scores[rows, tags], side="right") - 1
    counts, hits = np.zeros((2, scores.shape[1], len(LEVELS)))
    np.add.at(counts, (tags, level), 1)
    np.add.at(hits, (tags, level), truth[rows, tags])
    counts, hits = (np.cumsum(part[:, ::-1], axis=1)[:, ::-1] for part in (counts, hits))
    group = hits.sum(axis=0) / (counts.sum(axis=0) + 1)
    precision = (hits + _IMAGINED * np.minimum(group, LEVELS)) / (counts + _IMAGINED)
    return np.stack([precision, counts], axis=1)


def guarded(curves: Floats, examples: Floats) -> Floats:
    """[tag, unstated or stated, 2, level], with less trust in the tags that have few examples.

    Looks alone cannot show what a few examples have in common: the one wooden watch would make
    every watch wooden. Where they are stated, their errors count double, which takes back the
    allowance of `thresholds_for`.
    """
    rare, curves = examples < FEWEST_EXAMPLES, curves.copy()
    curves[rare, 0] = 0
    curves[rare, 1, 0] = np.maximum(1 - _ALLOWANCES[0] * (1 - curves[rare, 1, 0]), 0)
    return curves


def thresholds_by_ground(curves: Floats, target: float) -> Floats:
    """[tag, ground] from [tag, ground, 2, level].

    Grounds come in pairs, unstated and stated, and each pair reaches the target by itself.
    """
    pairs = np.split(curves, curves.shape[1] // 2, axis=1)
    found = (thresholds_for(pair.reshape(-1, *pair.shape[2:]), target) for pair in pairs)
    return np.hstack([thresholds.reshape(-1, 2) for thresholds in found])


def thresholds_for(curves: Floats, target: float) -> Floats:
    """Each tag's least automatic score, or infinity, so that automatic tags reach `target`.

    Easy tags do far better than the target. What they save is shared out: every tag may be wrong
    up to twice as often as the target allows, while all together are still safely within it.
    """
    tags = np.arange(len(curves))
    for allowance in _ALLOWANCES:
        reached = curves[:, 0] >= 1 - allowance * (1 - target)
        level, usable = reached.argmax(axis=1), reached.any(axis=1)
        precision, counts = curves[tags[usable], :, level[usable]].T
        margin = _STANDARD_ERRORS * np.sqrt(counts.sum() * target * (1 - target))
        if precision @ counts - margin > target * counts.sum():
            break
    return np.where(usable, LEVELS[level], np.inf)
