"""The default scorer: kernel ridge regression, with a kernel of its own for each group of tags."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likewise_core.arrays import Features, Floats, Ints, Progress
from likewise_core.encoders import Encoders
from likewise_core.tagging.distance import take
from likewise_core.tagging.kernel import Views, kernel, solve_ridge, tune_kernel, view_distances
from likewise_core.tagging.labels import Annotations

_TUNING_ITEMS = 1200
_BATCH = 512


@dataclass(frozen=True)
class GroupFit:
    weights: Floats
    coefficients: Floats
    diagonal: Floats


@dataclass(frozen=True)
class RidgeScorer:
    annotations: Annotations
    views: Views
    references: Features
    fits: tuple[GroupFit, ...]

    @cached_property
    def _places(self) -> list[Ints]:
        """For each group, every reference's place in its rows; -1 for others, and for row -1."""
        places = []
        for group in self.annotations.groups:
            places.append(np.full(self.annotations.matrix.shape[0] + 1, -1))
            places[-1][group.rows] = np.arange(len(group.rows))
        return places

    def embed(self, features: Features) -> Features:
        return self.views.embed(features)

    def raw_scores(self, embedded: Features, own: Ints) -> list[Floats]:
        """[item, tag] for each group. `own` is each item's row among the references, or -1."""
        distances = view_distances(embedded, self.references)
        scores: list[Floats] = []
        for group, fit, places in zip(
            self.annotations.groups, self.fits, self._places, strict=True
        ):
            near = kernel(distances, fit.weights)
            if len(group.rows) < near.shape[1]:
                near = near.take(group.rows, axis=1)
            fitted = near @ fit.coefficients
            inside = np.flatnonzero(places[own] >= 0)
            place = places[own[inside]]
            truth = self.annotations.matrix[own[inside]][:, group.columns].toarray()
            fitted[inside] = truth - fit.coefficients[place] / fit.diagonal[place, None]
            scores.append(fitted)
        return scores

    def similarity(self, a: Features, b: Features, group: int) -> Floats:
        return kernel(view_distances(a, b), self.fits[group].weights)


def fit_ridge_scorer(
    encoders: Encoders,
    features: Features,
    annotations: Annotations,
    rng: np.random.Generator,
    progress: Progress,
) -> RidgeScorer:
    views = Views.fit(encoders, features)
    # Rounded as they will be stored, so that a loaded tagger is the one that was fitted.
    references = {
        view: rows.astype(np.float16).astype(np.float32)
        for view, rows in views.embed(features).items()
    }
    fits = []
    for done, group in enumerate(annotations.groups):
        progress(done, len(annotations.groups))
        members, truth = take(references, group.rows), annotations.truth(group)
        sample = rng.permutation(len(truth))[:_TUNING_ITEMS]
        weights, ridge = tune_kernel(take(members, sample), truth[sample], views.start)
        gram = np.empty((len(truth), len(truth)), np.float32)
        for start in range(0, len(truth), _BATCH):
            rows = slice(start, start + _BATCH)
            gram[rows] = kernel(view_distances(take(members, rows), members), weights)
        fits.append(GroupFit(weights, *solve_ridge(gram, truth, ridge)))
    return RidgeScorer(annotations, views, references, tuple(fits))
