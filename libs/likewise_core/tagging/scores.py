"""The measures of Verma and Jawahar 2012, section 4.2. Arrays are [item, label]."""

from dataclasses import dataclass

import numpy as np

from likewise_core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class AnnotationScores:
    """Per-label precision and recall, each averaged over the labels present in the truth."""

    precision: float
    recall: float
    f1: float
    """Of the two means, not the mean of each label's F1."""
    n_plus: int
    """Labels that were right at least once."""


@dataclass(frozen=True)
class RankingScores:
    """Means over the items that have at least one true label."""

    one_error: float
    coverage: float
    """Steps down the ranking to the last true label: 0 when the only true label is first."""
    average_precision: float
    auc: float


def top_k(scores: Floats, k: int) -> Bools:
    """Each item's `k` best labels, leaving out any scored minus infinity."""
    chosen = np.zeros(scores.shape, bool)
    np.put_along_axis(chosen, np.argsort(-scores, axis=1, kind="stable")[:, :k], True, axis=1)
    return chosen & (scores > -np.inf)


def annotation_scores(truth: Bools, assigned: Bools) -> AnnotationScores:
    present = truth.any(axis=0)
    if not present.any():
        return AnnotationScores(0.0, 0.0, 0.0, 0)
    right = (truth & assigned).sum(axis=0)[present]
    precision = float(np.mean(right / np.maximum(assigned.sum(axis=0)[present], 1)))
    recall = float(np.mean(right / truth.sum(axis=0)[present]))
    f1 = 2 * precision * recall / (precision + recall) if right.any() else 0.0
    return AnnotationScores(precision, recall, f1, int(np.count_nonzero(right)))


def recall_by_frequency(truth: Bools, assigned: Bools, frequency: Ints) -> tuple[float, float]:
    """Mean recall of the rarer and of the commoner half of the labels (the paper's Fig. 2)."""
    present = np.flatnonzero(truth.any(axis=0))
    order = present[np.argsort(frequency[present], kind="stable")]
    rare, common = (
        annotation_scores(truth[:, half], assigned[:, half]).recall
        for half in np.array_split(order, 2)
    )
    return rare, common


def ranking_scores(truth: Bools, scores: Floats) -> RankingScores:
    """A true label that ties takes the worst of the tied ranks; in AUC a tie counts half."""
    # Slow to import, and fitting a tagger does not need it.
    from scipy.stats import rankdata

    labelled = truth.any(axis=1)
    truth, scores = truth[labelled], scores[labelled]
    if not len(truth):
        return RankingScores(0.0, 0.0, 0.0, 0.0)
    true_count = truth.sum(axis=1)
    rank = rankdata(-scores, method="max", axis=1)
    rank_among_true = rankdata(np.where(truth, -scores, np.inf), method="max", axis=1)
    precision = (truth * rank_among_true / rank).sum(axis=1) / true_count
    wins = (truth * rankdata(scores, axis=1)).sum(axis=1) - true_count * (true_count + 1) / 2
    pairs = true_count * (truth.shape[1] - true_count)
    return RankingScores(
        one_error=float(1 - truth[np.arange(len(truth)), scores.argmax(axis=1)].mean()),
        coverage=float((truth * rank).max(axis=1).mean() - 1),
        average_precision=float(precision.mean()),
        auc=float(np.divide(wins, pairs, out=np.ones(len(wins)), where=pairs > 0).mean()),
    )
