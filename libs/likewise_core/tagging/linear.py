"""Linear ridge regression on every tagged item, beside a kernel that has room for a sample.

Its cost is linear in the items and its size does not depend on them. Each item belongs to a fold
by its id, and is scored by the weights that were fitted without that fold.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit, logit, softmax

from likewise_core.arrays import Features, Floats, Ints
from likewise_core.tagging.calibration import logistic
from likewise_core.tagging.references import draw

FOLDS = 8
STRANGER = -1
"""The fold of an item without an id, which is scored by the mean of all folds' weights."""

_RIDGE = 0.5
_LEAST_SHARE = 0.03
_LEAST_DEVIATION = 0.01
_WIDEST_GAP = 30
_MOST_PAIRS = 100_000
_BATCH = 4096


@dataclass(frozen=True)
class LinearFit:
    weights: Floats
    """[fold, dimension, tag]"""
    share: Floats
    """One number: its part of the group's raw scores. The kernel has the rest."""

    @cached_property
    def _mean(self) -> Floats:
        return np.asarray(self.weights.mean(axis=0))

    def outputs(self, design: Floats, folds: Ints) -> Floats:
        found = np.empty((len(design), self.weights.shape[2]), np.float32)
        for fold in np.unique(folds).tolist():
            weights = self._mean if fold == STRANGER else self.weights[fold]
            found[folds == fold] = design[folds == fold] @ weights
        return found

    def raw_scores(self, design: Floats, folds: Ints, single: bool) -> Floats:
        odds = self.outputs(design, folds)
        return np.asarray(softmax(odds, axis=1) if single else expit(odds))


class Regression(NamedTuple):
    """Least squares, scaled so that a tag's outputs on items without it have mean 0, variance 1."""

    weights: Floats
    gaps: Floats
    """Each tag's mean output on the items that have it."""
    shares: Floats
    """The share of items that have each tag."""


def folds_of(item_ids: Iterable[str]) -> Ints:
    return np.array([draw(item_id) % FOLDS for item_id in item_ids], int)


def design_of(embedded: Features) -> Floats:
    """The views in name order, and a constant."""
    views = [embedded[view] for view in sorted(embedded)]
    return np.hstack([*views, np.ones((len(views[0]), 1))], dtype=np.float32)


def regress(
    read: Callable[[Ints], tuple[Ints, Features]],
    rows: Ints,
    folds: Ints,
    truth: sparse.csr_array,
    widths: Sequence[int],
    view_weights: Floats,
) -> Regression:
    """`read` gives those of some rows that have the input, and their views.

    A view that the kernel hardly heeds is held back by a larger ridge.
    """
    size = sum(widths) + 1
    grams = np.zeros((FOLDS, size, size), np.float32)
    sums = np.zeros((FOLDS, size, truth.shape[1]), np.float32)
    for fold in range(FOLDS):
        for found, embedded in map(read, _batches(rows[folds[rows] == fold])):
            design = design_of(embedded)
            grams[fold] += design.T @ design
            sums[fold] += (truth[found].T @ design).T
    gram, total = grams.sum(axis=0, dtype=float), sums.sum(axis=0)
    count, examples = gram[-1, -1], total[-1]
    ridge = _RIDGE / (view_weights / view_weights.sum() + _LEAST_SHARE)
    # The second term outgrows the rounding of the products, however often items repeat.
    gram += np.diag(np.append(np.repeat(ridge, widths), _RIDGE) + 1e-6 * np.trace(gram))
    weights = np.empty_like(sums)
    on_examples, on_all, squares = np.zeros((3, truth.shape[1]))
    for fold, (own, sum_) in enumerate(zip(grams, sums, strict=True)):
        weights[fold] = linalg.cho_solve(linalg.cho_factor(gram - own), total - sum_)
        spread = own @ weights[fold]
        on_examples += (weights[fold] * sum_).sum(axis=0)
        on_all += spread[-1]
        squares += (weights[fold] * spread).sum(axis=0)
    others = np.maximum(count - examples, 1)
    high, low = on_examples / np.maximum(examples, 1), (on_all - on_examples) / others
    variance = (squares - examples * high**2 - others * low**2) / max(count, 1)
    deviation = np.sqrt(
        np.maximum(variance, (_LEAST_DEVIATION * (examples + 1) / (count + 1)) ** 2)
    )
    weights[:, -1] -= low
    weights /= deviation
    gaps = np.clip((high - low) / deviation, 0, _WIDEST_GAP)
    return Regression(weights, gaps, (examples + 0.5) / (count + 1))


def log_odds(
    regression: Regression, design: Floats, folds: Ints, truth: Floats, rng: np.random.Generator
) -> Floats:
    """Weights that give log-odds, fitted to a fair sample.

    Least squares gives a rare tag outputs as small as its share, however clear it is. Were the
    outputs z normal, the log-odds would be logit(share) + gap z - gap^2 / 2. They are not quite,
    so those terms get factors, which a group's tags share.
    """
    weights, gaps, shares = regression
    outputs = LinearFit(weights, np.ones(1)).outputs(design, folds)
    kept = np.where((truth > 0) | (outputs > 2), 1, min(1, _MOST_PAIRS / max(truth.size, 1)))
    rows, tags = np.nonzero(rng.random(truth.shape) < kept)
    slopes = np.stack([np.ones_like(gaps), gaps], axis=1)
    shifts = np.stack([np.ones_like(gaps), logit(shares), gaps, gaps**2], axis=1)
    terms = np.hstack([slopes[tags] * outputs[rows, tags, None], shifts[tags]])
    prior = np.array([0, 1, 0, 1, 0, -0.5]) / 2
    factors = logistic(terms, truth[rows, tags], 1 / kept[rows, tags], prior, np.ones(len(prior)))
    weights = weights * (slopes @ factors[:2]).astype(np.float32)
    weights[:, -1] += shifts @ factors[2:]
    # Rounded as they will be stored.
    return np.clip(weights, -6e4, 6e4).astype(np.float16).astype(np.float32)


def _batches(rows: Ints) -> Iterator[Ints]:
    return (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))
