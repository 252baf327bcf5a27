"""One turn of the loop: weigh people, fit a candidate, and judge it against the live metric."""

from collections.abc import Sequence
from dataclasses import dataclass

from likewise_core.arrays import Features, Progress, no_progress
from likewise_core.encoders import Encoders
from likewise_core.learning.comparison import Comparison, Contestant, compare
from likewise_core.learning.curve import Curve, learning_curve, planned_fits
from likewise_core.learning.judgments import Judgments
from likewise_core.learning.learner import Learner, NetworkFit
from likewise_core.metric.promotion import LIVE_METRIC
from likewise_core.people import FOLDS, Reliability


@dataclass(frozen=True)
class Outcome:
    candidate: Contestant
    comparison: Comparison
    judgments: Judgments
    """Those that were given, each answer with its annotator's weight."""
    people: Reliability
    curve: Curve | None


def learn(
    features: Features,
    encoders: Encoders,
    judgments: Judgments,
    live: Contestant,
    *,
    network: NetworkFit | None = None,
    candidate: Contestant | None = None,
    rival: str = LIVE_METRIC,
    with_curve: bool = False,
    progress: Progress = no_progress,
    others: Sequence[Contestant] = (),
) -> Outcome:
    """Fits by the default method or by `network`, unless a `candidate` is there to be judged."""
    learner = Learner(features, encoders, network, progress)
    learner.planned_fits = FOLDS + 1 + with_curve * planned_fits(learner, judgments)
    weighing = learner.weigh(judgments)
    weighted = judgments.weighted(weighing.answers.weights)
    if candidate is None:
        folds = weighing.fold_metrics if network is None else []
        candidate = Contestant(learner.fit(weighted), folds, features)
    comparison = compare(candidate, live, weighted, rival, others)
    curve = learning_curve(learner, weighted, candidate) if with_curve else None
    return Outcome(candidate, comparison, weighted, weighing.people, curve)
