"""How good a metric is on evidence that it was not fitted to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from likewise_core.arrays import Bools, Features, Floats, Ints
from likewise_core.encoders import RELEASED, Block, Encoders, with_role
from likewise_core.metric.answers import Answers, margins
from likewise_core.metric.base import Metric
from likewise_core.metric.labels import Labels, label_matrix
from likewise_core.metric.likelihood import answer_losses

_TAG_NEIGHBOURS = 5
_PROBES = 500
_NEIGHBOURHOOD_SHARE = 0.1
_SMALLEST_NEIGHBOURHOOD = 10


@dataclass(frozen=True)
class Evidence:
    """One metric measured on held-out answers and tags."""

    answers: Answers
    margins: Floats
    """Of each answer, in units of the pool's variance, so that folds can be merged."""
    tag_scores: Floats
    """For each held-out tagged item, how far its neighbours' labels agree with its own."""
    damage: float
    """The share of look-alike pairs that the metric tears apart."""

    @property
    def accuracy(self) -> float | None:
        """The weighted share of decided answers that the metric agrees with."""
        weights = self.answers.weights * ~self.answers.ties
        if not weights.any():
            return None
        return float(np.average((np.sign(self.margins) + 1) / 2, weights=weights))

    @property
    def log_loss(self) -> float | None:
        """In nats an answer, at the scale that suits the metric best: a coin scores 0.693."""
        if not self.answers.weights.any():
            return None
        best = minimize_scalar(self._log_loss_at, bounds=(-6, 4), method="bounded")
        return float(best.fun)

    @property
    def tag_agreement(self) -> float | None:
        return float(self.tag_scores.mean()) if len(self.tag_scores) else None

    def _log_loss_at(self, log_scale: float) -> float:
        losses, _ = answer_losses(np.exp(log_scale) * self.margins, self.answers)
        return float(losses.sum() / self.answers.weights.sum())


def gather_evidence(
    metric: Metric,
    features: Features,
    answers: Answers,
    labels: Labels | None = None,
    held_out_items: Bools | None = None,
    *,
    damage: bool = True,
) -> Evidence:
    """Measures `metric` on a pool, with `answers` that it was not fitted to.

    `held_out_items` marks the rows whose `labels` were kept from the fit (by default, all).
    Without `damage`, the slowest figure is left at zero.
    """
    vectors = metric.transform(features)
    answers.check_rows(len(vectors))
    variance = float(vectors.var(axis=0).sum()) or 1.0
    return Evidence(
        answers,
        margins(vectors, answers.triplets) / variance,
        np.zeros(0) if labels is None else _tag_scores(vectors, labels, held_out_items),
        neighbourhood_damage(features, vectors, metric.encoders) if damage else 0.0,
    )


def merge_evidence(folds: Sequence[Evidence]) -> Evidence:
    """The evidence of a cross-validation, from that of each fold."""
    return Evidence(
        Answers.concatenate([fold.answers for fold in folds]),
        np.concatenate([fold.margins for fold in folds]),
        np.concatenate([fold.tag_scores for fold in folds]),
        float(np.mean([fold.damage for fold in folds])),
    )


def neighbourhood_damage(
    features: Features, vectors: Floats, encoders: Encoders = RELEASED
) -> float:
    """The share of look-alike pairs in which one is no longer in the other's nearest tenth.

    An item's look-alike is its nearest item by the main blocks and colour together, and only the
    closer half of such pairs counts. Any lens should keep those near, whatever its question.
    """
    items = len(vectors)
    if not np.isfinite(vectors).all():
        return 1.0
    reach = max(_SMALLEST_NEIGHBOURHOOD, _NEIGHBOURHOOD_SHARE * items)
    if items <= reach + 1:
        return 0.0
    probes = _spread(np.arange(items))
    blocks = [*with_role(encoders, "main"), *with_role(encoders, "colour")]
    looks = np.sum([_looks(b, features, probes) for b in blocks if b.name in features], axis=0)
    twins, gaps = looks.argmin(axis=1), looks.min(axis=1)
    distances = _distances_to_others(vectors, probes)
    # Equal distances count against the metric, so that a collapse to a point is damage.
    ranks = (distances <= distances[np.arange(len(probes)), twins, None]).sum(axis=1)
    copies = (looks <= gaps[:, None] + 1e-5).sum(axis=1)
    return float((ranks - copies >= reach)[gaps <= np.median(gaps)].mean())


def _looks(block: Block, features: Features, probes: Ints) -> Floats:
    """Where either item lacks the block, two items are taken to differ in it as much as most."""
    rows, present = block.euclidean(features), block.present(features)
    distances = _distances_to_others(rows, probes)
    if not present.all():
        usual = 2 * rows[present].var(axis=0).sum() if present.any() else 0
        distances[~(present[probes, None] & present) & np.isfinite(distances)] = usual
    return distances * np.float32(block.weight or 1)


def _tag_scores(vectors: Floats, labels: Labels, held_out: Bools | None) -> Floats:
    tagged = np.flatnonzero([len(own) for own in labels])
    probes = _spread(np.flatnonzero(np.ones(len(tagged)) if held_out is None else held_out[tagged]))
    count = min(_TAG_NEIGHBOURS, len(tagged) - 1)
    if count < 1 or not len(probes):
        return np.zeros(0)
    distances = _distances_to_others(vectors[tagged], probes)
    neighbours = np.argpartition(distances, count - 1, axis=1)[:, :count]
    rows = label_matrix(labels)[1][tagged]
    rows = (rows / np.sqrt(rows.sum(axis=1))[:, None]).tocsr()
    scores: Floats = np.mean([(rows[probes] * rows[k]).sum(axis=1) for k in neighbours.T], axis=0)
    return scores


def _spread(rows: Ints) -> Ints:
    return rows[:: max(1, -(-len(rows) // _PROBES))]


def _distances_to_others(vectors: Floats, probes: Ints) -> Floats:
    centred = vectors - vectors.mean(axis=0)
    norms = np.einsum("ij,ij->i", centred, centred)
    distances: Floats = norms[probes, None] + norms - 2 * centred[probes] @ centred.T
    distances[np.arange(len(probes)), probes] = np.inf
    return distances
