"""What annotators who click at random cost, and whether they are found."""

import argparse
import csv
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from benchmarks.annotators import FASHION_MNIST_PATHS, SimulatedAnnotator, true_triplets
from benchmarks.data import Blocks, fashion_mnist, features
from benchmarks.paper2019 import spread
from benchmarks.shapes import picked_answers
from likewise_core.metric import POOL_SAMPLE, Answers, fit_metric, margins
from likewise_core.people import FOLDS, Weighing, weigh_answers

PEOPLE, CLICKERS = 10, 3


def weighed(blocks: Blocks, answers: Answers, annotators: np.ndarray) -> Weighing:
    folds = answers.triplets.sum(axis=1) % FOLDS
    return weigh_answers(
        blocks, answers, annotators, folds, lambda a, fold: fit_metric(blocks, a[folds != fold])
    )


def with_clickers(answers: Answers, rng: np.random.Generator) -> Answers:
    """Ten people answer in turn, and the first three click at random."""
    swap = (np.arange(len(answers)) % PEOPLE < CLICKERS) & (rng.random(len(answers)) < 0.5)
    return Answers.of(np.where(swap[:, None], answers.triplets[:, [0, 2, 1]], answers.triplets))


def trial(blocks: Blocks, answers: Answers, scored: Blocks, truth: np.ndarray) -> list[float]:
    annotators = np.arange(len(answers)) % PEOPLE
    weighing = weighed(blocks, answers, annotators)
    accuracies = [
        float(np.mean(margins(fit_metric(blocks, used).transform(scored), truth) > 0))
        for used in (answers[annotators >= CLICKERS], weighing.answers, answers)
    ]
    flagged = weighing.people.flagged
    return [*accuracies, flagged[:CLICKERS].sum(), flagged[CLICKERS:].sum()]


def fmnist_trial(data: Path, rng: np.random.Generator) -> list[float]:
    blocks, paths = features("fmnist", data)[1], FASHION_MNIST_PATHS[fashion_mnist()[1]]
    asked = {name: block[:POOL_SAMPLE] for name, block in blocks.items()}
    scored = {name: block[5000:] for name, block in blocks.items()}
    careful = SimulatedAnnotator(paths, rng)
    answers = picked_answers(asked, lambda q: with_clickers(careful(q), rng), 1667, 5, rng)
    return trial(asked, answers, scored, true_triplets(paths[5000:], 20_000, rng))


def materials_trial(data: Path, rng: np.random.Generator) -> list[float]:
    ids, blocks = features("materials", data)
    train, test = (read(data / f"materials/answers-{s}.csv", ids)[0] for s in ("train", "test"))
    answers = with_clickers(Answers.of(rng.choice(train, 1000, replace=False)), rng)
    return trial(blocks, answers, blocks, test)


def read(path: Path, ids: list[str]) -> tuple[np.ndarray, list[dict[str, str]]]:
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    place = {item: row for row, item in enumerate(ids)}
    return np.array([[place[row[c]] for c in ("anchor", "near", "far")] for row in rows]), rows


def eggs(data: Path) -> None:
    """Real people, checked against the scale that generated the drawings."""
    ids, blocks = features("eggs", data)
    triplets, rows = read(data / "eggs/answers.csv", ids)
    annotators = np.unique([row["annotator"] for row in rows], return_inverse=True)[1]
    people = weighed(blocks, Answers.of(triplets), annotators).people
    scale = np.array([[float(item[1:5])] for item in ids])
    counts = np.bincount(annotators)
    right = np.bincount(annotators, margins(scale, triplets) > 0) / counts
    print(f"\neggs: {len(counts)} people, median {np.median(counts):.0f} answers each")
    for name, group in (("flagged", people.flagged), ("others", ~people.flagged)):
        print(f"  {name}: {group.sum()}, who follow the true scale in {right[group].mean():.3f}")
    print(f"  rank correlation of reliability with that: {spearmanr(people.mean, right)[0]:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    print("| | Left out | Weighed | Counted alike | Clickers flagged | Others flagged |")
    print("|" + " --- |" * 6)
    for name, run in (("materials", materials_trial), ("fmnist", fmnist_trial)):
        seeds = arguments.seeds
        runs = np.array([run(arguments.data, np.random.default_rng(s)) for s in range(seeds)])
        found, wronged = runs[:, 3:].sum(axis=0)
        cells = [spread(list(column)) for column in runs.T[:3]]
        cells += [f"{found:.0f} of {CLICKERS * seeds}"]
        cells += [f"{wronged:.0f} of {(PEOPLE - CLICKERS) * seeds}"]
        print(f"| {name} | " + " | ".join(cells) + " |", flush=True)
    eggs(arguments.data)


if __name__ == "__main__":
    main()
