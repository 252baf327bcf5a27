"""What the tagging benchmarks share: a set's split, the taggers' scores on it, and tables."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from benchmarks import data
from likewise_core.arrays import Features, no_progress
from likewise_core.encoders import RELEASED, Encoders
from likewise_core.tagging.distance import take
from likewise_core.tagging.labels import annotate, label_matrix
from likewise_core.tagging.neighbour_scorer import fit_neighbour_scorer
from likewise_core.tagging.tagger import Tagger, fit_tagger
from likewise_core.tagging.terms import ItemTags, Wording

PAPER_METHODS = {"knn": "weighted KNN", "2pknn": "2PKNN", "2pknn-ml": "2PKNN + metric learning"}


@dataclass(frozen=True)
class Split:
    training: data.Blocks
    training_tags: list[frozenset[str]]
    test: data.Blocks
    test_tags: list[frozenset[str]]
    encoders: Encoders = RELEASED
    training_words: Sequence[Wording] = ()
    test_words: Sequence[Wording] = ()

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
            method, self.encoders, self.training, annotations, rng, no_progress
        )
        votes = scorer.votes(scorer.embed(self.test), np.full(len(self.test_tags), -1))
        return self.widened(votes, annotations.tags)

    def default(self, tag_sets: list[frozenset[str]] | None = None) -> tuple[Tagger, np.ndarray]:
        """The default tagger, and its scores in its own columns."""
        items = {str(i): ItemTags(tags) for i, tags in enumerate(tag_sets or self.training_tags)}
        tagger = fit_tagger(self.encoders, self.training, items, wordings=self.training_words)
        return tagger, tagger.score(self.embedded(tagger))

    def embedded(self, tagger: Tagger) -> Features:
        cases = tagger.reader.cases(self.test_words) if self.test_words else None
        return tagger.embed(self.test, cases)

    def only(self, reads: str) -> "Split":
        """With test rows that lack every other input."""
        kept = {b.name for e in self.encoders if e.reads == reads for b in e.blocks}
        test = {name: block * (name in kept) for name, block in self.test.items()}
        return replace(self, test=test, test_words=self.test_words if reads == "words" else ())


def parser(description: str) -> argparse.ArgumentParser:
    found = argparse.ArgumentParser(description=description)
    found.add_argument("--data", type=Path, required=True)
    found.add_argument(
        "--validation", action="store_true", help="hold out training rows in place of the test rows"
    )
    return found


def load(
    name: str,
    tags_of: Callable[[dict[str, str]], Iterable[str]],
    arguments: argparse.Namespace,
    words: bool = False,
) -> Split:
    rows = data.catalog_rows(name, arguments.data)
    is_training = np.array([row["split"] == "train" for row in rows])
    training, test = np.flatnonzero(is_training), np.flatnonzero(~is_training)
    if arguments.validation:
        test, training = np.split(np.random.default_rng(0).permutation(training), [len(test)])
    tags = [frozenset(tag.casefold() for tag in tags_of(row) if tag) for row in rows]
    if words:
        _, encoders, blocks = data.catalog_features(name, arguments.data)
        said = [[Wording(rows[i]["title"]) for i in part] for part in (training, test)]
    else:
        encoders, (_, blocks), said = RELEASED, data.features(name, arguments.data), [(), ()]
    return Split(
        take(blocks, training),
        [tags[i] for i in training],
        take(blocks, test),
        [tags[i] for i in test],
        encoders,
        *said,
    )


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def percents(*shares: float) -> list[str]:
    return [f"{100 * share:.1f}" for share in shares]
