"""What the tagging benchmarks share: a set's split, the taggers' scores on it, and tables."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks import data
from likewise_core.arrays import no_progress
from likewise_core.encoders import RELEASED
from likewise_core.tagging.distance import take
from likewise_core.tagging.labels import annotate, label_matrix
from likewise_core.tagging.neighbour_scorer import fit_neighbour_scorer
from likewise_core.tagging.tagger import Tagger, fit_tagger
from likewise_core.tagging.terms import ItemTags

PAPER_METHODS = {"knn": "weighted KNN", "2pknn": "2PKNN", "2pknn-ml": "2PKNN + metric learning"}


@dataclass(frozen=True)
class Split:
    training: data.Blocks
    training_tags: list[frozenset[str]]
    test: data.Blocks
    test_tags: list[frozenset[str]]

    @cached_property
    def tags(self) -> list[str]:
        """The columns of every matrix here. A tag found only in the test rows is always missed."""
        return sorted(frozenset().union(*self.training_tags, *self.test_tags))

    @cached_property
    def truth(self) -> np.ndarray:
        return label_matrix(self.test_tags, self.tags).toarray() > 0

    @cached_property
    def frequency(self) -> np.ndarray:
        return label_matrix(self.training_tags, self.tags).sum(axis=0)

    def widened(self, values: np.ndarray, tags: Sequence[str], fill: float = 0) -> np.ndarray:
        wide = np.full(self.truth.shape, fill, values.dtype)
        wide[:, np.searchsorted(self.tags, tags)] = values
        return wide

    def paper_scores(self, method: str, tag_sets: list[frozenset[str]] | None = None) -> np.ndarray:
        annotations = annotate([ItemTags(tags) for tags in tag_sets or self.training_tags])
        rng = np.random.default_rng(0)
        scorer = fit_neighbour_scorer(
            method, RELEASED, self.training, annotations, rng, no_progress
        )
        votes = scorer.votes(scorer.embed(self.test), np.full(len(self.test_tags), -1))
        return self.widened(votes, annotations.tags)

    def default(self, tag_sets: list[frozenset[str]] | None = None) -> tuple[Tagger, np.ndarray]:
        """The default tagger, and its scores in its own columns."""
        items = {str(i): ItemTags(tags) for i, tags in enumerate(tag_sets or self.training_tags)}
        tagger = fit_tagger(RELEASED, self.training, items)
        return tagger, tagger.score(tagger.embed(self.test))


def load(name: str, tags_of: Callable[[dict[str, str]], Iterable[str]], description: str) -> Split:
    """The set that the command line names the folder of."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument(
        "--validation", action="store_true", help="hold out training rows in place of the test rows"
    )
    arguments = parser.parse_args()
    rows = data.catalog_rows(name, arguments.data)
    _, blocks = data.features(name, arguments.data)
    is_training = np.array([row["split"] == "train" for row in rows])
    training, test = np.flatnonzero(is_training), np.flatnonzero(~is_training)
    if arguments.validation:
        test, training = np.split(np.random.default_rng(0).permutation(training), [len(test)])
    tags = [frozenset(tag.casefold() for tag in tags_of(row) if tag) for row in rows]
    return Split(
        take(blocks, training),
        [tags[i] for i in training],
        take(blocks, test),
        [tags[i] for i in test],
    )


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def percents(*shares: float) -> list[str]:
    return [f"{100 * share:.1f}" for share in shares]
