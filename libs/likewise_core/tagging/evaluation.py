"""Figures of a tagger on tagged items that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from likewise_core.arrays import Bools, Features
from likewise_core.tagging.labels import label_matrix
from likewise_core.tagging.neighbour_scorer import usual_tag_count
from likewise_core.tagging.scores import (
    AnnotationScores,
    RankingScores,
    annotation_scores,
    ranking_scores,
)
from likewise_core.tagging.tagger import Tagger
from likewise_core.tagging.terms import CATEGORY, ItemTags, facet_of


@dataclass(frozen=True)
class AutomaticScores:
    count: int
    precision: float
    recall: float


@dataclass(frozen=True)
class Evaluation:
    tags_per_item: int
    tag_count: int
    annotation: AnnotationScores
    ranking: RankingScores
    automatic: AutomaticScores


def automatic_scores(truth: Bools, automatic: Bools) -> AutomaticScores:
    """Pooled over all tags."""
    count, right = int(automatic.sum()), int((truth & automatic).sum())
    return AutomaticScores(count, right / max(count, 1), right / max(int(truth.sum()), 1))


def evaluate(
    tagger: Tagger, embedded: Features, items: Sequence[ItemTags], precision: float
) -> Evaluation:
    """Tags that the tagger never met count as missed. Categories count only without other tags.

    An item is not judged on a single-valued facet for which it has no value.
    """
    unseen = sorted({tag for item in items for tag in item.carried} - set(tagger.tags))
    tags = [*tagger.tags, *unseen]
    labels = label_matrix([item.carried for item in items], tags)
    truth = labels.toarray() > 0
    facets = np.array([facet_of(tag) for tag in tags])
    counted = facets != CATEGORY if truth[:, facets != CATEGORY].any() else facets == CATEGORY
    judged = np.tile(counted, (len(items), 1))
    for facet in tagger.annotations.single_facets:
        judged[:, facets == facet] &= truth[:, facets == facet].any(axis=1, keepdims=True)
    truth &= judged
    scores = np.where(judged[:, : len(tagger.tags)], tagger.score(embedded), 0)
    count = usual_tag_count(labels[:, np.flatnonzero(counted)])
    assigned = tagger.vocabulary.best(scores, count)
    automatic = tagger.automatic(embedded, scores, precision)
    missing = ((0, 0), (0, len(unseen)))
    return Evaluation(
        tags_per_item=count,
        tag_count=int(truth.any(axis=0).sum()),
        annotation=annotation_scores(truth, np.pad(assigned, missing)),
        ranking=ranking_scores(truth[:, counted], np.pad(scores, missing)[:, counted]),
        automatic=automatic_scores(truth, np.pad(automatic, missing)),
    )
