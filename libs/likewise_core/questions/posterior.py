"""What is still uncertain about a lens's metric."""

from dataclasses import dataclass

from likewise_core.arrays import Features
from likewise_core.metric import Answers, LearnedMetric, Metric, dump_metric, fit_metric, load_state


@dataclass(frozen=True)
class Posterior:
    metric: LearnedMetric


def fit_posterior(features: Features, answers: Answers, metric: Metric | None = None) -> Posterior:
    return Posterior(metric if isinstance(metric, LearnedMetric) else fit_metric(features, answers))


def dump_posterior(posterior: Posterior) -> bytes:
    return dump_metric(posterior.metric)


def load_posterior(data: bytes) -> Posterior:
    return Posterior(LearnedMetric.from_state(load_state(data)))
