"""Simulated annotators, and one that replays recorded answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from likewise_core.arrays import Ints
from likewise_core.metric import Answers

Annotator = Callable[[Ints], Answers]
"""Answers rows of (anchor, A, B)."""

# Each Fashion-MNIST class's path from the root, padded to depth four. Node numbers are unique
# within a depth, so the length of a shared path is the number of equal columns.
FASHION_MNIST_PATHS = np.array(
    [
        [0, 0, 0, 0],  # clothes, tops, light, T-shirt
        [0, 1, 2, 1],  # clothes, long, trouser
        [0, 0, 1, 2],  # clothes, tops, warm, pullover
        [0, 1, 3, 3],  # clothes, long, dress
        [0, 0, 1, 4],  # clothes, tops, warm, coat
        [1, 2, 4, 5],  # shoes, sandal
        [0, 0, 0, 6],  # clothes, tops, light, shirt
        [1, 3, 5, 7],  # shoes, closed, sneaker
        [2, 4, 6, 8],  # bag
        [1, 3, 5, 9],  # shoes, closed, boot
    ]
)


@dataclass
class SimulatedAnnotator:
    """Picks the option that matches the anchor in more columns of `attributes` [items, columns].

    It errs on a share `error` of answers. On a tie it flips a coin, or, unless the choice is
    `forced`, says "can't tell".
    """

    attributes: np.ndarray
    rng: np.random.Generator
    error: float = 0.1
    forced: bool = True

    def __call__(self, questions: Ints) -> Answers:
        lead = _lead(self.attributes, questions)
        draw = self.rng.random(len(questions))
        first = np.where(lead == 0, draw < 0.5, (lead > 0) != (draw < self.error))
        return Answers.of(_ordered(questions, first), ties=(lead == 0) & (not self.forced))


class RecordedAnnotator:
    """Gives the recorded answer to any of `questions`, whose option order says nothing."""

    def __init__(self, triplets: Ints) -> None:
        self._recorded = set(map(tuple, triplets.tolist()))
        self.questions = np.unique(np.c_[triplets[:, 0], np.sort(triplets[:, 1:], axis=1)], axis=0)

    def __call__(self, questions: Ints) -> Answers:
        first = np.array([tuple(row) in self._recorded for row in questions.tolist()], bool)
        return Answers.of(_ordered(questions, first))


def true_triplets(attributes: np.ndarray, count: int, rng: np.random.Generator) -> Ints:
    """Of `count` random triplets, those without a tie, as (anchor, near, far)."""
    questions = rng.integers(len(attributes), size=(count, 3))
    questions = questions[(questions != np.roll(questions, 1, axis=1)).all(axis=1)]
    lead = _lead(attributes, questions)
    return _ordered(questions, lead > 0)[lead != 0]


def _lead(attributes: np.ndarray, questions: Ints) -> Ints:
    anchor, one, other = (attributes[rows] for rows in questions.T)
    return (anchor == one).sum(axis=1) - (anchor == other).sum(axis=1)


def _ordered(questions: Ints, first_is_near: np.ndarray) -> Ints:
    return np.where(first_is_near[:, None], questions, questions[:, [0, 2, 1]])
