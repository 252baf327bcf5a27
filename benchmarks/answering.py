"""A lens's life in one process: ask, fit, judge and promote, as the services do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.annotators import Annotator
from benchmarks.data import Blocks
from likewise_core.arrays import Ints
from likewise_core.metric import (
    BLOCKS,
    POOL_SAMPLE,
    Answers,
    Evidence,
    Metric,
    backbone_metric,
    decide_promotion,
    fit_metric,
    gather_evidence,
    merge_evidence,
)
from likewise_core.questions import (
    VALIDATION_SHARE,
    Key,
    fit_posterior,
    pick_questions,
    question_key,
    random_questions,
)
from likewise_core.questions.bayes_factor import bayes_factor_questions, select_by_bayes_factor

PICKERS = ("default", "random", "Bayes factor")
ROUNDS = (200, 500, 1000, 1700)
"""The answers given by the end of each round, in the benchmarks with simulated answers."""

_BAYES_FACTOR_CANDIDATES = 2000


@dataclass(frozen=True)
class Version:
    metric: Metric
    fold_metrics: list[Metric]


@dataclass(frozen=True)
class Round:
    live: Metric
    answers: Answers
    """All so far, validation included."""


def rows_of(blocks: Blocks, rows: Ints | slice) -> Blocks:
    return {name: blocks[name][rows] for name in BLOCKS}


def sample_pool(items: int, rng: np.random.Generator) -> Ints:
    """The rows that a lens asks about, out of the first `items`."""
    return rng.permutation(items)[:POOL_SAMPLE]


def learn(
    pool: Blocks,
    annotator: Annotator,
    picker: str,
    budgets: Sequence[int],
    rng: np.random.Generator,
    candidates: Ints | None = None,
    folds: int = 0,
) -> Iterator[Round]:
    """The live metric each time the answers reach a budget.

    Promotion looks at the validation share, and with `folds` also cross-validates on the rest.
    """
    backbone = backbone_metric(pool["token"].shape[1])
    live, newest = Version(backbone, [backbone] * folds), None
    training, validation = Answers.of(), Answers.of()
    asked: set[Key] = set()

    def ask(questions: Ints, earlier: Answers) -> Answers:
        asked.update(question_key(*row) for row in questions.tolist())
        return Answers.concatenate([earlier, annotator(questions)])

    for budget in budgets:
        count = round(budget * VALIDATION_SHARE) - len(validation)
        rules = {"exclude": asked, "candidates": candidates}
        validation = ask(random_questions(pool, count, rng, **rules), validation)
        count = budget - len(validation) - len(training)
        if picker == "default":
            posterior = fit_posterior(pool, training, newest)
            questions = pick_questions(pool, posterior, count, rng, **rules)
        elif picker == "random":
            questions = random_questions(pool, count, rng, **rules)
        else:
            questions = _by_bayes_factor(pool, live.metric, training, count, rng, rules)
        training = ask(questions, training)

        newest = fit_metric(pool, training)
        fold_of = np.arange(len(training)) % max(folds, 1)
        candidate = Version(
            newest, [fit_metric(pool, training[fold_of != f]) for f in range(folds)]
        )
        held_out = [validation, *(training[fold_of == f] for f in range(folds))]
        if decide_promotion(*(_evidence(v, pool, held_out) for v in (candidate, live))).promote:
            live = candidate
        yield Round(live.metric, Answers.concatenate([training, validation]))


def _evidence(version: Version, pool: Blocks, held_out: list[Answers]) -> Evidence:
    metrics = [version.metric, *version.fold_metrics]
    parts = [gather_evidence(m, pool, a) for m, a in zip(metrics, held_out, strict=True)]
    return replace(merge_evidence(parts), damage=parts[0].damage)


def _by_bayes_factor(
    pool: Blocks,
    metric: Metric,
    answers: Answers,
    count: int,
    rng: np.random.Generator,
    rules: dict,
) -> Ints:
    vectors, answered = metric.transform(pool), answers[~answers.ties].triplets
    if rules["candidates"] is None:
        return bayes_factor_questions(vectors, answered, count, rng)
    options = random_questions(pool, _BAYES_FACTOR_CANDIDATES, rng, **rules)
    return options[select_by_bayes_factor(options, answered, vectors, count, rng)]
