"""Per-tag thresholds for a named precision, from leave-one-out scores."""

import numpy as np

from likewise_core.arrays import Floats

LEVELS = np.concatenate([np.arange(0.5, 0.99, 0.01), [0.99, 0.995, 0.999]])
"""The candidates. Below one half a tag is more likely wrong than right, so never automatic."""

_BORROWED = 20.0


def thresholds_for(precision: Floats, target: float) -> Floats:
    """Each tag's lowest level that reaches `target`, or infinity if none does."""
    reached = precision >= target
    return np.where(reached.any(axis=1), LEVELS[reached.argmax(axis=1)], np.inf)


def estimate_precision(scores: Floats, truth: Floats) -> Floats:
    """[tag, level] for one group of tags.

    A rare tag has too few scores to judge by, so every tag borrows some observations from its
    group. The group starts with one failure, so that a few lucky items make nothing automatic.
    """
    rows, tags = np.nonzero(scores >= LEVELS[0])
    level = np.searchsorted(LEVELS, scores[rows, tags], side="right") - 1
    counts, hits = np.zeros((2, scores.shape[1], len(LEVELS)))
    np.add.at(counts, (tags, level), 1)
    np.add.at(hits, (tags, level), truth[rows, tags])
    counts, hits = (np.cumsum(part[:, ::-1], axis=1)[:, ::-1] for part in (counts, hits))
    group = hits.sum(axis=0) / (counts.sum(axis=0) + 1)
    precision: Floats = (hits + _BORROWED * group) / (counts + _BORROWED)
    return precision
