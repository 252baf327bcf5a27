"""A lens's life in one process. The services' own functions choose, weigh, fit and promote."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from benchmarks.annotators import Annotator
from benchmarks.data import Blocks
from likewise_core import learning
from likewise_core.arrays import Bools, Ints
from likewise_core.encoders import RELEASED, Encoders, row_count
from likewise_core.learning import Contestant, Judgment, Judgments, Outcome
from likewise_core.metric import POOL_SAMPLE, Answers, BackboneMetric, Metric
from likewise_core.questions import choose_questions, question_key
from likewise_training.signature import question_origin
from likewise_triplets.identity import is_validation, key_of

PICKERS = {"default": "information", "random": "random", "Bayes factor": "bayes-factor"}
ROUNDS = (200, 500, 1000, 1700)
"""The answers given by the end of each round, in the benchmarks with simulated answers."""

_SPARE = 10


class Team(Protocol):
    def __call__(self, questions: Ints) -> tuple[Answers, Sequence[str]]:
        """The answers, with any checks that came with them, and who gave each."""


@dataclass(frozen=True)
class Round:
    live: Metric
    outcome: Outcome


@dataclass(frozen=True)
class Ids:
    """Ids for a pool's rows. Their hashes fix validation and folds, so each run has its own."""

    prefix: int

    def of(self, rows: Sequence[int]) -> list[str]:
        return [f"{self.prefix}-{row}" for row in rows]

    def is_validation(self, questions: Ints) -> Bools:
        keys = (key_of([(item, "") for item in self.of(rows)]) for rows in questions.tolist())
        return np.array([is_validation(key) for key in keys], bool)

    def judgments(self, answers: Answers, people: Sequence[str]) -> list[Judgment]:
        held_out = self.is_validation(answers.triplets)
        each = zip(answers.triplets.tolist(), answers.ties, people, held_out, strict=True)
        return [
            Judgment(question_origin(self.of(rows)), [rows], tie=tie, annotator=who, validation=out)
            for rows, tie, who, out in each
        ]


def rows_of(blocks: Blocks, rows: Ints | slice) -> Blocks:
    return {name: block[rows] for name, block in blocks.items()}


def sample_pool(items: int, rng: np.random.Generator) -> Ints:
    """The rows that a lens asks about, out of the first `items`."""
    return rng.permutation(items)[:POOL_SAMPLE]


def alone(annotator: Annotator) -> Team:
    return lambda questions: (annotator(questions), [""] * len(questions))


def version_0(pool: Blocks, encoders: Encoders = RELEASED) -> Contestant:
    return Contestant.untrained(BackboneMetric.of(pool, encoders), pool)


def untrained(blocks: Blocks) -> np.ndarray:
    """The vectors of version 0, on photos alone."""
    return BackboneMetric(RELEASED).transform(blocks)


def learn(
    pool: Blocks,
    team: Team,
    picker: str,
    budgets: Sequence[int],
    rng: np.random.Generator,
    candidates: Ints | None = None,
    encoders: Encoders = RELEASED,
) -> Iterator[Round]:
    """The live metric each time the questions reach a budget, validation included."""
    ids, live, items = Ids(int(rng.integers(2**31))), version_0(pool, encoders), row_count(pool)
    said: list[Judgment] = []
    judgments, asked = Judgments.of(said, items), set()
    for budget in budgets:
        while (count := budget - len(asked)) > 0:
            batch = choose_questions(
                PICKERS[picker],
                pool,
                encoders,
                judgments.comparisons[judgments.trained_on()],
                count + count // _SPARE + _SPARE,
                rng,
                is_validation=ids.is_validation,
                exclude=asked,
                candidates=candidates,
                vectors=live.metric.transform(pool) if picker == "Bayes factor" else None,
            )
            if not len(questions := batch.questions[:count]):
                raise ValueError(f"there are only {len(asked)} questions to ask")
            asked.update(question_key(*row) for row in questions.tolist())
            said += ids.judgments(*team(questions))
        outcome = learning.learn(pool, encoders, Judgments.of(said, items), live)
        judgments = outcome.judgments
        if outcome.comparison.decision.promote:
            live = outcome.candidate
        yield Round(live.metric, outcome)
