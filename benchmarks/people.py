"""What annotators who click at random cost, and whether they are found."""

from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks.annotators import FASHION_MNIST_PATHS, SimulatedAnnotator, true_triplets
from benchmarks.answering import ROUNDS, Ids, learn, rows_of, sample_pool, version_0
from benchmarks.data import Blocks, fashion_mnist, features
from benchmarks.reporting import accuracy, arguments, print_header, print_row
from likewise_core import learning
from likewise_core.encoders import RELEASED, row_count
from likewise_core.learning import Judgments, Learner, Outcome
from likewise_core.metric import Answers, margins
from likewise_formats.answers import read_answers
from likewise_triplets.leases import CHECK_EVERY

PEOPLE, CLICKERS = 10, 3


def who_answers(questions: np.ndarray) -> np.ndarray:
    """Each question first falls to one of ten people, whichever way it is answered."""
    return (questions @ [7, 1, 1]) % PEOPLE


def with_clickers(answers: Answers, annotators: np.ndarray, rng: np.random.Generator) -> Answers:
    """The first three people click at random."""
    swap = (annotators < CLICKERS) & (rng.random(len(answers)) < 0.5)
    return Answers.of(np.where(swap[:, None], answers.triplets[:, [0, 2, 1]], answers.triplets))


def checks(annotators: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The service's repeats and second opinions: which answers are asked again, and of whom."""
    rows, people = [], []
    for person in range(PEOPLE):
        own = annotators == person
        count = round(own.sum() / (CHECK_EVERY - 2))
        for among in (own, ~own):
            rows += rng.choice(np.flatnonzero(among), count, replace=False).tolist()
            people += [person] * count
    return np.array(rows), np.array(people)


def names_of(annotators: np.ndarray) -> list[str]:
    """They sort as their numbers do."""
    return [f"{number:04}" for number in annotators.tolist()]


def imported(blocks: Blocks, answers: Answers, annotators: np.ndarray, prefix: int) -> Outcome:
    said = Ids(prefix).judgments(answers, names_of(annotators))
    return learning.learn(
        blocks, RELEASED, Judgments.of(said, row_count(blocks)), version_0(blocks)
    )


def figures(outcome: Outcome, scored: Blocks, truth: np.ndarray) -> list[float]:
    judgments, learner = outcome.judgments, Learner(outcome.candidate.features, RELEASED)
    careful = (judgments.annotators >= CLICKERS).astype(float)
    left_out, alike = (learner.fit(judgments.weighted(w)) for w in (careful, np.ones_like(careful)))
    metrics, flagged = (left_out, outcome.candidate.metric, alike), outcome.people.flagged
    accuracies = [accuracy(metric.transform(scored), truth) for metric in metrics]
    return [*accuracies, flagged[:CLICKERS].mean(), flagged[CLICKERS:].mean()]


def fmnist_trial(data: Path, rng: np.random.Generator) -> list[float]:
    blocks, paths = features("fmnist", data)[1], FASHION_MNIST_PATHS[fashion_mnist()[1]]
    rows = sample_pool(5000, rng)
    careful = SimulatedAnnotator(paths[rows], rng)

    def team(questions: np.ndarray) -> tuple[Answers, list[str]]:
        again, checked = checks(first := who_answers(questions), rng)
        asked, people = np.vstack([questions, questions[again]]), np.r_[first, checked]
        return with_clickers(careful(asked), people, rng), names_of(people)

    budgets = [budget * (CHECK_EVERY - 2) // CHECK_EVERY for budget in ROUNDS]
    *_, last = learn(rows_of(blocks, rows), team, "default", budgets, rng)
    truth = true_triplets(paths[5000:], 20_000, rng)
    return figures(last.outcome, rows_of(blocks, slice(5000, None)), truth)


def materials_trial(data: Path, rng: np.random.Generator) -> list[float]:
    """Recorded people cannot be asked again, so this is an import: it has no checks."""
    ids, blocks = features("materials", data)
    train, test = (read(data / f"materials/answers-{s}.csv", ids)[0] for s in ("train", "test"))
    real = rng.choice(train, 1000, replace=False)
    answers = with_clickers(Answers.of(real), who_answers(real), rng)
    outcome = imported(blocks, answers, who_answers(real), int(rng.integers(2**31)))
    return figures(outcome, blocks, test)


def read(path: Path, ids: list[str]) -> tuple[np.ndarray, list[str]]:
    """An answer file's triplets as rows of `ids`, and who gave each."""
    rows = list(read_answers(path))
    triplets = [[ids.index(item) for item in (row.anchor, row.near, row.far)] for row in rows]
    return np.array(triplets), [row.annotator for row in rows]


def eggs(data: Path) -> None:
    """Real people, checked against the scale that generated the drawings."""
    ids, blocks = features("eggs", data)
    triplets, names = read(data / "eggs/answers.csv", ids)
    annotators = np.unique(names, return_inverse=True)[1]
    people = imported(blocks, Answers.of(triplets), annotators, 0).people
    scale = np.array([[float(item[1:5])] for item in ids])
    counts = np.bincount(annotators)
    right = np.bincount(annotators, margins(scale, triplets) > 0) / counts
    print(f"\neggs: {len(counts)} people, median {np.median(counts):.0f} answers each")
    for name, group in (("flagged", people.flagged), ("others", ~people.flagged)):
        print(f"  {name}: {group.sum()}, who follow the true scale in {right[group].mean():.3f}")
    print(f"  rank correlation of reliability with that: {spearmanr(people.mean, right)[0]:.3f}")


def main() -> None:
    given = arguments(__doc__)
    print_header("", "Left out", "Weighed", "Counted alike", "Clickers flagged", "Others flagged")
    for name, run in (("materials", materials_trial), ("fmnist", fmnist_trial)):
        print_row(name, [run(given.data, np.random.default_rng(s)) for s in range(given.seeds)])
    eggs(given.data)


if __name__ == "__main__":
    main()
