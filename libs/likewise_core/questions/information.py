"""The default picker."""

from collections.abc import Set

import numpy as np

from likewise_core.arrays import Features, Ints
from likewise_core.metric import margins
from likewise_core.questions.posterior import Posterior
from likewise_core.questions.sampling import Key, random_questions


def pick_questions(
    features: Features,
    posterior: Posterior,
    count: int,
    rng: np.random.Generator,
    *,
    exclude: Set[Key] = frozenset(),
    candidates: Ints | None = None,
) -> Ints:
    options = random_questions(features, 3 * count, rng, exclude=exclude, candidates=candidates)
    return options[
        np.argsort(np.abs(margins(posterior.metric.transform(features), options)))[:count]
    ]
