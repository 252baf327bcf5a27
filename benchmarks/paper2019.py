"""The 2019 paper's whole recipe on the fmnist protocol: NMI by level, with simulated answers."""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.annotators import FASHION_MNIST_PATHS, Annotator, SimulatedAnnotator, true_triplets
from benchmarks.data import fashion_mnist
from benchmarks.reporting import accuracy, print_header, print_row
from likewise_core.deep import ResNetMetric, Schedule, fit_resnet
from likewise_core.hierarchy import cut, level, linkage, nmi
from likewise_core.questions.bayes_factor import bayes_factor_questions

ANSWERS = 1700
PUBLISHED = {
    "paper, raw pixels": (0.192, 0.345, 0.426, 0.487, 0.499),
    "paper, answers from people": (0.392, 0.491, 0.583, 0.562, 0.520),
}


def recipe(
    pixels: np.ndarray, annotator: Annotator, budget: int, rounds: int, epochs: int, seed: int
) -> ResNetMetric:
    """Algorithm 1: ask a batch, update the ResNet-20, and choose the next batch with it."""
    rng = np.random.default_rng(seed)
    answered, metric = np.empty((0, 3), np.int64), None
    for number in range(rounds):
        # The first batch is random, whatever the vectors.
        vectors = metric.transform({"pixels": pixels}) if metric else np.zeros((len(pixels), 1))
        count = budget * (number + 1) // rounds - len(answered)
        questions = bayes_factor_questions(vectors, answered, count, rng)
        answered = np.vstack([answered, annotator(questions).triplets])
        schedule = Schedule(epochs=epochs, seed=seed * rounds + number)
        metric = fit_resnet(pixels, answered, schedule=schedule, start=metric)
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
    parser.add_argument("--epochs", type=int, default=3, help="in each round")
    arguments = parser.parse_args()

    grey, classes = fashion_mnist()
    pixels = np.repeat(grey[..., None], 3, axis=3)
    asked, scored = slice(0, 5000), slice(5000, None)
    print_header("", *(f"Level {depth}" for depth in range(1, 6)), "10 clusters", "Accuracy")
    for name, figures in PUBLISHED.items():
        print_row(name, figures)
    print_row("raw pixels", scores(grey[scored].reshape(5000, -1).astype("f"), classes[scored]))
    runs = []
    for seed in range(arguments.seeds):
        rng = np.random.default_rng([seed, 1])
        annotator = SimulatedAnnotator(FASHION_MNIST_PATHS[classes[asked]], rng)
        metric = recipe(pixels[asked], annotator, ANSWERS, arguments.rounds, arguments.epochs, seed)
        runs.append(scores(metric.transform({"pixels": pixels[scored]}), classes[scored]))
    print_row("the recipe, simulated answers", runs)


if __name__ == "__main__":
    main()
