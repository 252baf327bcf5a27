"""A lens's next questions: its picker's, with random ones for validation among them."""

from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import partial

import numpy as np

from likewise_core.arrays import Bools, Features, Floats, Ints
from likewise_core.encoders import Encoders
from likewise_core.metric import Answers
from likewise_core.questions.bayes_factor import bayes_factor_questions, select_by_bayes_factor
from likewise_core.questions.draws import VALIDATION_SHARE, Key, question_key, random_questions
from likewise_core.questions.information import pick_questions
from likewise_core.questions.posterior import fit_posterior

_BAYES_FACTOR_CANDIDATES = 2000


@dataclass(frozen=True)
class Batch:
    questions: Ints
    """Rows of (anchor, A, B), in the order to ask them in."""
    picked: Bools
    """False for those that were drawn at random."""


def choose_questions(
    picker: str,
    features: Features,
    encoders: Encoders,
    answers: Answers,
    count: int,
    rng: np.random.Generator,
    *,
    is_validation: Callable[[Ints], Bools],
    exclude: Set[Key] = frozenset(),
    candidates: Ints | None = None,
    vectors: Floats | None = None,
) -> Batch:
    """About `count` questions, under the rules of `random_questions`.

    `picker` is "information", "random" or "bayes-factor"; the last needs the live `vectors`.
    `answers` are weighted, and hold no validation answers. No validation question is picked.
    """
    draw = partial(random_questions, exclude=exclude, candidates=candidates, encoders=encoders)
    drawn = draw(features, count, rng)
    if picker == "random":
        return Batch(drawn, np.zeros(len(drawn), bool))
    if picker == "information":
        posterior = fit_posterior(features, answers, encoders=encoders)
        picked = pick_questions(
            features, posterior, count, rng, exclude=exclude, candidates=candidates
        )
    elif picker == "bayes-factor" and vectors is not None:
        answered = answers[~answers.ties & (answers.weights > 0)].triplets
        if candidates is None:
            picked = bayes_factor_questions(vectors, answered, count, rng)
            picked = picked[[question_key(*row) not in exclude for row in picked.tolist()]]
        else:
            options = draw(features, _BAYES_FACTOR_CANDIDATES, rng)
            picked = options[select_by_bayes_factor(options, answered, vectors, count, rng)]
        # The end of a batch may be replaced unasked, and the random fifth must not be that end.
        picked = rng.permutation(picked)
    else:
        raise ValueError(f"the picker {picker!r} is unknown, or lacks the vectors that it needs")
    return _interleaved(picked[~is_validation(picked)], drawn[is_validation(drawn)], rng)


def _interleaved(picked: Ints, validation: Ints, rng: np.random.Generator) -> Batch:
    """Each validation question takes a random place in a stretch of its own."""
    stretch = round(1 / VALIDATION_SHARE) - 1
    places = stretch * np.arange(len(validation)) + rng.integers(stretch + 1, size=len(validation))
    places = np.minimum(places, len(picked))
    return Batch(
        np.insert(picked, places, validation, axis=0),
        np.insert(np.ones(len(picked), bool), places, False),
    )
