"""The 2019 paper's whole recipe on the fmnist protocol: NMI by level, with simulated answers."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.annotators import FASHION_MNIST_PATHS, Annotator, SimulatedAnnotator, true_triplets
from benchmarks.data import fashion_mnist
from benchmarks.reporting import accuracy, print_header, print_row
from likewise_core.deep import ResNetMetric, Schedule, fit_resnet
from likewise_core.hierarchy import cut, level, linkage, nmi
from likewise_core.metric import Answers
from likewise_core.questions.bayes_factor import bayes_factor_questions

ANSWERS = 1700
PUBLISHED = {
    "paper, raw pixels": (0.192, 0.345, 0.426, 0.487, 0.499),
    "paper, answers from people": (0.392, 0.491, 0.583, 0.562, 0.520),
}


def recipe(
    pixels: np.ndarray, annotator: Annotator, budget: int, rounds: Sequence[Schedule], seed: int
) -> ResNetMetric:
    """Algorithm 1: ask a batch, update the ResNet-20, and choose the next batch with it."""
    rng = np.random.default_rng(seed)
    answers, metric = Answers.of(), None
    for number, schedule in enumerate(rounds):
        # The first batch is random, whatever the vectors.
        vectors = metric.transform({"pixels": pixels}) if metric else np.zeros((len(pixels), 1))
        count = budget * (number + 1) // len(rounds) - len(answers)
        questions = bayes_factor_questions(vectors, answers[~answers.ties].triplets, count, rng)
        answers = Answers.concatenate([answers, annotator(questions)])
        seeded = replace(schedule, seed=seed * len(rounds) + number)
        metric = fit_resnet(
            pixels, answers.triplets, schedule=seeded, start=metric, ties=answers.ties
        )
    return metric


def scores(vectors: np.ndarray, classes: np.ndarray) -> list[float]:
    tree = linkage(vectors, "complete")
    truth = true_triplets(FASHION_MNIST_PATHS[classes], 20_000, np.random.default_rng(0))
    levels = [nmi(level(tree, depth), classes) for depth in range(1, 6)]
    return [*levels, nmi(cut(tree, 10), classes), accuracy(vectors, truth)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="unused: the images come from Debian's package")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--epochs", type=int, default=2, help="in each round but the last")
    parser.add_argument("--last-epochs", type=int, default=Schedule().epochs)
    parser.add_argument("--forced", action="store_true", help="a tie gets a coin's answer")
    parser.add_argument("--validation", action="store_true", help="use training images")
    arguments = parser.parse_args()

    grey, classes = fashion_mnist("fmnist-train" if arguments.validation else "fmnist", 10_000)
    rounds = [Schedule(arguments.epochs)] * (arguments.rounds - 1)
    rounds.append(Schedule(arguments.last_epochs))
    pixels = np.repeat(grey[..., None], 3, axis=3)
    asked, scored = slice(0, 5000), slice(5000, None)
    print_header("", *(f"Level {depth}" for depth in range(1, 6)), "10 clusters", "Accuracy")
    for name, figures in PUBLISHED.items():
        print_row(name, figures)
    print_row("raw pixels", scores(grey[scored].reshape(5000, -1).astype("f"), classes[scored]))
    runs = []
    for seed in range(arguments.seeds):
        rng = np.random.default_rng([seed, 1])
        paths = FASHION_MNIST_PATHS[classes[asked]]
        annotator = SimulatedAnnotator(paths, rng, forced=arguments.forced)
        metric = recipe(pixels[asked], annotator, ANSWERS, rounds, seed)
        runs.append(scores(metric.transform({"pixels": pixels[scored]}), classes[scored]))
        print_row(f"seed {seed}", runs[-1])
    print_row("the recipe, simulated answers", runs)


if __name__ == "__main__":
    main()
