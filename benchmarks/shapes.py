"""The 2019 paper's shapes: a shape lens must split by shape first, a colour lens by colour."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.annotators import SimulatedAnnotator
from benchmarks.answering import alone, learn, untrained
from benchmarks.data import Blocks, features
from benchmarks.paper2019 import recipe
from benchmarks.reporting import print_header, print_row
from likewise_core.deep import Schedule
from likewise_core.hierarchy import cut, linkage, nmi
from likewise_core.shapes import generate_shapes

BUDGETS = (210, 420, 630, 840)


def shape_features() -> Blocks:
    with tempfile.TemporaryDirectory() as data:
        folder = Path(data) / "shapes"
        folder.mkdir()
        for number, shape in enumerate(generate_shapes()):
            Image.fromarray(shape.pixels).save(folder / f"{number:03}.png")
        return features("shapes", Path(data))[1]


def scores(tree: np.ndarray, family: np.ndarray, colour: np.ndarray) -> list[float]:
    figures = []
    for labels in (family, colour):
        values = len(set(labels))
        # The first split follows an attribute when none of its values lies on both sides.
        follows = len(set(zip(cut(tree, 2), labels, strict=True))) == values
        figures += [float(follows), nmi(cut(tree, values), labels)]
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="unused: the images are generated")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=5, help="of the ResNet-20, in each round")
    parser.add_argument("--last-epochs", type=int, default=40)
    parser.add_argument("--recipe-seeds", type=int, default=1, help="it takes minutes a seed")
    arguments = parser.parse_args()

    # So large a batch holds every shape, and each is embedded once for all its answers.
    epochs = [arguments.epochs] * (len(BUDGETS) - 1) + [arguments.last_epochs]
    rounds = [Schedule(count, BUDGETS[0]) for count in epochs]
    shapes, blocks = generate_shapes(28), shape_features()
    pixels = np.stack([shape.pixels for shape in shapes])
    attributes = np.array([(shape.family, shape.outline, shape.colour) for shape in shapes])
    family, _, colour = attributes.T
    print_header("", "First split by shape", "Shape NMI", "First split by colour", "Colour NMI")
    print_row("no answers", scores(linkage(untrained(blocks)), family, colour))
    for lens, columns in {"shape": [0, 1], "colour": [2]}.items():
        default, paper = [], []
        for seed in range(arguments.seeds):
            rng = np.random.default_rng([seed, 1])
            annotator = SimulatedAnnotator(attributes[:, columns], rng)
            *_, last = learn(blocks, alone(annotator), "default", BUDGETS, rng)
            default.append(scores(linkage(last.live.transform(blocks)), family, colour))
        if default:
            print_row(f"{lens} lens, default", default)
        for seed in range(arguments.recipe_seeds):
            rng = np.random.default_rng([seed, 1])
            annotator = SimulatedAnnotator(attributes[:, columns], rng, forced=False)
            metric = recipe(pixels, annotator, BUDGETS[-1], rounds, seed)
            tree = linkage(metric.transform({"pixels": pixels}), "complete")
            paper.append(scores(tree, family, colour))
        if paper:
            print_row(f"{lens} lens, 2019 recipe", paper)


if __name__ == "__main__":
    main()
