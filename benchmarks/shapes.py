"""The 2019 paper's shapes: a shape lens must split by shape first, a colour lens by colour."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.annotators import Annotator, SimulatedAnnotator
from benchmarks.data import Blocks, features
from benchmarks.paper2019 import recipe, spread
from likewise_core.hierarchy import cut, linkage, nmi
from likewise_core.metric import Answers, fit_metric
from likewise_core.questions import (
    VALIDATION_SHARE,
    fit_posterior,
    pick_questions,
    question_key,
)
from likewise_core.shapes import generate_shapes

ANSWERS = 840
ROUNDS = 4


def shape_features() -> Blocks:
    with tempfile.TemporaryDirectory() as data:
        folder = Path(data) / "shapes"
        folder.mkdir()
        for number, shape in enumerate(generate_shapes()):
            Image.fromarray(shape.pixels).save(folder / f"{number:03}.png")
        return features("shapes", Path(data))[1]


def picked_answers(
    blocks: Blocks, annotator: Annotator, budget: int, rounds: int, rng: np.random.Generator
) -> Answers:
    """The default picker's answers. The budget also pays for the validation share."""
    answers = Answers.of()
    for _ in range(rounds):
        questions = pick_questions(
            blocks,
            fit_posterior(blocks, answers),
            round(budget * (1 - VALIDATION_SHARE) / rounds),
            rng,
            exclude={question_key(*row) for row in answers.triplets.tolist()},
        )
        answers = Answers.concatenate([answers, annotator(questions)])
    return answers


def report(name: str, trees: list[np.ndarray], family: np.ndarray, colour: np.ndarray) -> None:
    cells = []
    for labels in (family, colour):
        values = len(set(labels))
        # The first split follows an attribute when none of its values lies on both sides.
        follows = sum(len(set(zip(cut(tree, 2), labels, strict=True))) == values for tree in trees)
        cells += [
            f"{follows} of {len(trees)}",
            spread([nmi(cut(t, values), labels) for t in trees]),
        ]
    print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="unused: the images are generated")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=2, help="of the ResNet-20, in each round")
    arguments = parser.parse_args()

    shapes, blocks = generate_shapes(28), shape_features()
    pixels = np.stack([shape.pixels for shape in shapes])
    attributes = np.array([(shape.family, shape.outline, shape.colour) for shape in shapes])
    family, _, colour = attributes.T
    print("| | First split by shape | Shape NMI | First split by colour | Colour NMI |")
    print("|" + " --- |" * 5)
    report("no answers", [linkage(blocks["token"])], family, colour)
    for lens, columns in {"shape": [0, 1], "colour": [2]}.items():
        default, paper = [], []
        for seed in range(arguments.seeds):
            rng = np.random.default_rng([seed, 1])
            annotator = SimulatedAnnotator(attributes[:, columns], rng)
            answers = picked_answers(blocks, annotator, ANSWERS, 2 * ROUNDS, rng)
            default.append(linkage(fit_metric(blocks, answers).transform(blocks)))
            metric = recipe(pixels, annotator, ANSWERS, ROUNDS, arguments.epochs, seed)
            paper.append(linkage(metric.transform({"pixels": pixels}), "complete"))
        report(f"{lens} lens, default", default, family, colour)
        report(f"{lens} lens, 2019 recipe", paper, family, colour)


if __name__ == "__main__":
    main()
