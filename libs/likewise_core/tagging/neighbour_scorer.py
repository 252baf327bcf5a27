"""The 2012 paper's methods as the scorer of a tagger."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from likewise_core.arrays import Features, Floats, Ints, Progress
from likewise_core.encoders import Encoders
from likewise_core.tagging.distance import (
    Distance,
    References,
    pairwise,
    take,
    uniform_distance,
)
from likewise_core.tagging.labels import Annotations
from likewise_core.tagging.large_margin import MarginSettings, learn_distance
from likewise_core.tagging.scores import annotation_scores, top_k
from likewise_core.tagging.two_pass import SemanticGroups, two_pass_scores, weighted_knn_scores

K1 = 4
KNN_NEIGHBOURS = 200
"""Weighted KNN's neighbourhood; the decay decides how much of it matters."""

# D averages this between random items, which sets what the paper's margin of 1 means.
_SPREAD = 10.0
_DECAYS = np.geomspace(0.5, 16, 11)
_TUNING_QUERIES = 800


@dataclass(frozen=True)
class NeighbourScorer:
    """Votes of the references under Eq. 4."""

    method: str
    annotations: Annotations
    references: Features
    distance: Distance
    decay: float

    @cached_property
    def _prepared(self) -> tuple[References, SemanticGroups]:
        return References(self.distance, self.references), SemanticGroups(self.annotations.matrix)

    def embed(self, features: Features) -> Features:
        return _measured(self.distance, features)

    def votes(self, embedded: Features, own: Ints) -> Floats:
        """The paper's scores. `own` is each query's row among the references, or -1."""
        references, groups = self._prepared
        distances = references.distances(embedded)
        distances[np.flatnonzero(own >= 0), own[own >= 0]] = np.inf
        return _vote(self.method, distances, groups, self.decay)

    def raw_scores(self, embedded: Features, own: Ints) -> list[Floats]:
        """The votes, for each group of tags."""
        votes = self.votes(embedded, own).astype(np.float32)
        scores: list[Floats] = []
        for group in self.annotations.groups:
            share = votes[:, group.columns]
            if group.single:
                share = share / np.maximum(share.sum(axis=1, keepdims=True), 1e-30)
            scores.append(share)
        return scores

    def similarity(self, a: Features, b: Features, group: int) -> Floats:
        return np.exp(-2 / _SPREAD * np.maximum(pairwise(self.distance, a, b), 0))


def _measured(distance: Distance, features: Features) -> Features:
    return {block.name: np.asarray(features[block.name], np.float32) for block in distance}


def _vote(method: str, distances: Floats, groups: SemanticGroups, decay: float) -> Floats:
    if method == "knn":
        return weighted_knn_scores(distances, groups.labels, KNN_NEIGHBOURS, decay)
    return two_pass_scores(distances, groups, K1, decay)


def usual_tag_count(labels: sparse.csr_array) -> int:
    """How many tags to assign when measuring: the paper's five, unless items have few."""
    per_item = labels.sum(axis=1)
    return int(min(5, np.quantile(per_item[per_item > 0], 0.99, method="lower")))


def _best_decay(
    method: str, distances: Floats, voters: sparse.csr_array, truth: sparse.csr_array
) -> tuple[float, float]:
    """The best F1 on these queries, and the decay that gives it."""
    groups, count, true = SemanticGroups(voters), usual_tag_count(truth), truth.toarray() > 0
    return max(
        (annotation_scores(true, top_k(_vote(method, distances, groups, d), count)).f1, float(d))
        for d in _DECAYS
    )


def fit_neighbour_scorer(
    method: str,
    encoders: Encoders,
    features: Features,
    annotations: Annotations,
    rng: np.random.Generator,
    progress: Progress,
) -> NeighbourScorer:
    uniform = uniform_distance(features, _SPREAD, rng, encoders)
    features = _measured(uniform, features)
    tagged = np.flatnonzero(annotations.matrix.sum(axis=1))
    samples, labels = take(features, tagged), annotations.matrix[tagged]
    scorer = NeighbourScorer(method, annotations, features, uniform, decay=1.0)

    def validate(distance: Distance, training: Ints, held: Ints) -> float:
        distances = pairwise(distance, take(samples, held), take(samples, training))
        return _best_decay(method, distances, labels[training], labels[held])[0]

    if method == "2pknn-ml":
        settings = MarginSettings(k1=K1)
        learned = learn_distance(
            scorer.distance, samples, labels, validate, settings, rng, progress
        )
        scorer = replace(scorer, distance=learned)
    queries = rng.permutation(len(tagged))[:_TUNING_QUERIES]
    distances = pairwise(scorer.distance, take(samples, queries), samples)
    distances[np.arange(len(queries)), queries] = np.inf
    return replace(scorer, decay=_best_decay(method, distances, labels, labels[queries])[1])
