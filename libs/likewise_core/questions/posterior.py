"""What is still uncertain about a lens's metric: a Laplace approximation around the fit."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from likewise_core.arrays import Features, Floats, Ints
from likewise_core.encoders import RELEASED, Encoders, row_count
from likewise_core.metric import Answers, LearnedMetric, Metric, fit_metric
from likewise_core.metric.blocks import option_gaps, squared_lengths
from likewise_core.metric.likelihood import fisher_information, log_odds
from likewise_core.states import dump_state, load_state

_BASIS_AXES = 64
_DIRECTIONS = 8
_ANSWERS_AT_ONCE = 4096


@dataclass(frozen=True)
class Posterior:
    """A Gaussian over the leading part of the reshaping."""

    metric: LearnedMetric
    directions: Floats
    """The combinations of free directions along which items differ most."""
    precision_factor: Floats
    """The lower Cholesky factor of the precision."""
    answer_count: int


class PoolView:
    """A pool of items as a metric sees it, and how its predictions hang on the parameters."""

    def __init__(self, features: Features, metric: LearnedMetric) -> None:
        smooth, detail = metric.coordinates(features)
        mixed = smooth @ metric.mixing
        self.vectors = np.hstack([mixed, detail])
        self.free = mixed[:, : len(metric.freedom)] * metric.freedom
        self._basis = smooth[:, metric.detail :][:, :_BASIS_AXES]

    def linearised(self, questions: Ints, directions: Floats) -> tuple[Floats, Floats]:
        """Each question's log-odds for its first option, and their gradient in the parameters."""
        odds, slopes = log_odds(squared_lengths(option_gaps(self.vectors, questions)))
        along = 2 * slopes[..., None] * option_gaps(self.free @ directions, questions)
        outer = along.transpose(1, 2, 0) @ option_gaps(self._basis, questions).transpose(1, 0, 2)
        return odds, outer.reshape(len(questions), outer.shape[1] * outer.shape[2])

    def predicted(self, questions: Ints, posterior: Posterior) -> tuple[Floats, Floats]:
        """The mean log-odds of each question, and rows whose dot products are their covariance."""
        odds, gradients = self.linearised(questions, posterior.directions)
        return odds, solve_triangular(posterior.precision_factor, gradients.T, lower=True).T


def fit_posterior(
    features: Features,
    answers: Answers,
    metric: Metric | None = None,
    *,
    encoders: Encoders = RELEASED,
) -> Posterior:
    """The uncertainty left by `answers`, which may be none.

    `metric` saves a fit if it is what `fit_metric` made of them; any other kind is passed over.
    """
    if not isinstance(metric, LearnedMetric):
        metric = fit_metric(features, answers, encoders=encoders)
    answers.check_rows(row_count(features))
    view = PoolView(features, metric)
    centred = view.free - view.free.mean(axis=0)
    directions = np.linalg.eigh(centred.T @ centred)[1][:, -_DIRECTIONS:]
    precision = np.eye(view.linearised(answers.triplets[:0], directions)[1].shape[1])
    for start in range(0, len(answers), _ANSWERS_AT_ONCE):
        part = answers[start : start + _ANSWERS_AT_ONCE]
        odds, gradients = view.linearised(part.triplets, directions)
        gradients *= np.sqrt(part.weights * fisher_information(odds))[:, None]
        precision += gradients.T @ gradients
    factor = cholesky(precision, lower=True).astype(np.float32)
    return Posterior(metric, directions, factor, len(answers))


def dump_posterior(posterior: Posterior) -> bytes:
    tensors, metadata = posterior.metric.state()
    own = {"directions": posterior.directions, "precision_factor": posterior.precision_factor}
    return dump_state((tensors | own, metadata | {"answer_count": str(posterior.answer_count)}))


def load_posterior(data: bytes) -> Posterior:
    tensors, metadata = load_state(data)
    if "precision_factor" not in tensors:
        raise ValueError("not a posterior: the file holds no precision")
    metric = LearnedMetric.from_state((tensors, metadata))
    count = int(metadata["answer_count"])
    return Posterior(metric, tensors["directions"], tensors["precision_factor"], count)
