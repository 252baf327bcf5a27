"""What annotators who click at random cost, and whether they are found."""

from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks.annotators import FASHION_MNIST_PATHS, SimulatedAnnotator, true_triplets
from benchmarks.answering import ROUNDS, learn, rows_of, sample_pool
from benchmarks.data import Blocks, fashion_mnist, features
from benchmarks.reporting import accuracy, arguments, print_header, print_row
from likewise_core.metric import Answers, fit_metric, margins
from likewise_core.people import FOLDS, Weighing, weigh_answers
from likewise_core.questions import VALIDATION_SHARE
from likewise_formats.answers import read_answers

PEOPLE, CLICKERS = 10, 3


def weighed(blocks: Blocks, answers: Answers, annotators: np.ndarray) -> Weighing:
    folds = answers.triplets.sum(axis=1) % FOLDS
    return weigh_answers(
        blocks, answers, annotators, folds, lambda a, fold: fit_metric(blocks, a[folds != fold])
    )


def who_answers(answers: Answers) -> np.ndarray:
    """Each question falls to one of ten people, whichever way it is answered."""
    return (answers.triplets @ [7, 1, 1]) % PEOPLE


def with_clickers(answers: Answers, rng: np.random.Generator) -> Answers:
    """The first three people click at random."""
    swap = (who_answers(answers) < CLICKERS) & (rng.random(len(answers)) < 0.5)
    return Answers.of(np.where(swap[:, None], answers.triplets[:, [0, 2, 1]], answers.triplets))


def trial(blocks: Blocks, answers: Answers, scored: Blocks, truth: np.ndarray) -> list[float]:
    annotators = who_answers(answers)
    weighing = weighed(blocks, answers, annotators)
    accuracies = [
        accuracy(fit_metric(blocks, used).transform(scored), truth)
        for used in (answers[annotators >= CLICKERS], weighing.answers, answers)
    ]
    flagged = weighing.people.flagged
    return [*accuracies, flagged[:CLICKERS].mean(), flagged[CLICKERS:].mean()]


def fmnist_trial(data: Path, rng: np.random.Generator) -> list[float]:
    blocks, paths = features("fmnist", data)[1], FASHION_MNIST_PATHS[fashion_mnist()[1]]
    rows = sample_pool(5000, rng)
    pool, careful = rows_of(blocks, rows), SimulatedAnnotator(paths[rows], rng)
    *_, last = learn(pool, lambda asked: with_clickers(careful(asked), rng), "default", ROUNDS, rng)
    training = last.answers[: round(ROUNDS[-1] * (1 - VALIDATION_SHARE))]
    truth = true_triplets(paths[5000:], 20_000, rng)
    return trial(pool, training, rows_of(blocks, slice(5000, None)), truth)


def materials_trial(data: Path, rng: np.random.Generator) -> list[float]:
    ids, blocks = features("materials", data)
    train, test = (read(data / f"materials/answers-{s}.csv", ids)[0] for s in ("train", "test"))
    answers = with_clickers(Answers.of(rng.choice(train, 1000, replace=False)), rng)
    return trial(blocks, answers, blocks, test)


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
    people = weighed(blocks, Answers.of(triplets), annotators).people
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
