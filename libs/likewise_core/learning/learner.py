"""Fits metrics to parts of a lens's judgments. No fit sees a validation answer."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from likewise_core.arrays import Bools, Features, Progress, no_progress
from likewise_core.encoders import Encoders, of_kind
from likewise_core.learning.judgments import Judgments
from likewise_core.metric import Answers, Metric, NetworkMetric, fit_metric
from likewise_core.people import Weighing, weigh_answers

NetworkFit = Callable[[Answers, Progress], Metric]
"""Trains a metric that reads pixels."""

_STEPS_PER_FIT = 100


@dataclass
class Learner:
    features: Features
    encoders: Encoders
    network: NetworkFit | None = None
    """Takes the default method's place in `fit`."""
    progress: Progress = no_progress
    planned_fits: int = 1
    _fits: int = field(default=0, init=False)

    def weigh(self, judgments: Judgments) -> Weighing:
        """Cross-validates the default method, and from that weighs each person's answers."""
        answered = judgments.answered
        return weigh_answers(
            self.features,
            judgments.answers,
            judgments.annotators[answered],
            judgments.folds[answered],
            lambda answers, fold: self.fit_without(judgments.weighted(answers.weights), fold),
        )

    def fit_without(self, judgments: Judgments, fold: int | None) -> Metric:
        """By the default method, on all but that fold."""
        comparisons = judgments.comparisons[judgments.trained_on(fold)]
        labels = judgments.labels(fold)
        metric = fit_metric(
            self.features, comparisons, labels, encoders=self.encoders, progress=self._report
        )
        self._fits += 1
        return metric

    def fit(self, judgments: Judgments) -> Metric:
        if self.network is None:
            return self.fit_without(judgments, None)
        if not self.teaching(judgments).any():
            # Everyone is flagged. A network needs something to fit, and the gate will judge it.
            judgments = judgments.weighted(np.ones(len(judgments.answers)))
        network = self.network(judgments.comparisons[self._usable(judgments)], self._report)
        metric = NetworkMetric.of(network, self.features, self.encoders)
        self._fits += 1
        return metric

    def teaching(self, judgments: Judgments) -> Bools:
        """The decided comparisons that `fit` learns from."""
        return self._usable(judgments) & ~judgments.comparisons.ties

    def _usable(self, judgments: Judgments) -> Bools:
        """A network needs three photos."""
        usable = judgments.trained_on()
        if self.network and (photo := of_kind(self.encoders, "photo")):
            seen = photo.main.present(self.features)[judgments.comparisons.triplets].all(axis=1)
            return usable & seen
        return usable

    def _report(self, done: int, total: int) -> None:
        steps = max(self.planned_fits, self._fits + 1) * _STEPS_PER_FIT
        self.progress(self._fits * _STEPS_PER_FIT + _STEPS_PER_FIT * done // max(1, total), steps)
