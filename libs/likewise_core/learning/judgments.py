"""The one kind of evidence that a lens learns from."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from likewise_core.arrays import Bools, Floats, Ints
from likewise_core.metric import Answers, Labels
from likewise_core.people import FOLDS

_NOBODY = -1


@dataclass(frozen=True)
class Judgment:
    """All that one act says about the rows of a pool: an answer, an edit, a sheet sorted.

    Its parts say much about each other, so they are trained on or held out together.
    """

    origin: int
    """Stands for the question, edit or item, for good. It fixes the fold."""
    triplets: Sequence[Sequence[int]] = ()
    """Rows of (anchor, near, far)."""
    labels: Mapping[int, Set[str]] = field(default_factory=dict)
    tie: bool = False
    weight: float = 1.0
    """Of each triplet, in ordinary answers."""
    annotator: str | None = None
    """Set for an answer to a two-choice question, whose weight is then that person's."""
    validation: bool = False
    """Whether it is kept for judging, and never trained on."""
    unbiased: bool = False
    """Whether the question was asked without a look at any metric of ours."""


@dataclass(frozen=True)
class Judgments:
    """Judgments as arrays. `comparisons` and the next four have an entry for each triplet."""

    comparisons: Answers
    folds: Ints
    validation: Bools
    unbiased: Bools
    annotators: Ints
    """Places in `names`, and negative for what is not an answer."""
    names: list[str]
    labels_by_fold: list[dict[int, set[str]]]
    items: int

    @classmethod
    def of(cls, judgments: Sequence[Judgment], items: int) -> Self:
        """`judgments` are about a pool of `items` rows. Answers come oldest first."""
        each = [judgment for judgment in judgments for _ in judgment.triplets]
        names = sorted({j.annotator for j in each if j.annotator is not None})
        number_of = {None: _NOBODY} | {name: number for number, name in enumerate(names)}
        labels: list[dict[int, set[str]]] = [{} for _ in range(FOLDS)]
        for judgment in judgments:
            for row, own in judgment.labels.items():
                if own:
                    labels[judgment.origin % FOLDS].setdefault(row, set()).update(own)
        triplets = [triplet for judgment in judgments for triplet in judgment.triplets]
        return cls(
            Answers.of(triplets, [j.tie for j in each], [j.weight for j in each]),
            np.array([j.origin % FOLDS for j in each], np.int64),
            np.array([j.validation for j in each], bool),
            np.array([j.unbiased for j in each], bool),
            np.array([number_of[j.annotator] for j in each], np.int64),
            names,
            labels,
            items,
        )

    @property
    def answered(self) -> Bools:
        """Which comparisons are answers to two-choice questions."""
        return self.annotators > _NOBODY

    @property
    def answers(self) -> Answers:
        return self.comparisons[self.answered]

    def weighted(self, answer_weights: Floats) -> Self:
        weights = self.comparisons.weights.copy()
        weights[self.answered] = answer_weights
        return replace(self, comparisons=replace(self.comparisons, weights=weights))

    def earliest(self, answers: int) -> Self:
        """The same, with no weight on any answer after that many."""
        weights = self.answers.weights
        return self.weighted(weights * (np.arange(len(weights)) < answers))

    def trained_on(self, without_fold: int | None = None) -> Bools:
        """The comparisons that a fit may see."""
        seen: Bools = ~self.validation & (self.comparisons.weights > 0)
        return seen if without_fold is None else seen & (self.folds != without_fold)

    def labels(self, without_fold: int | None = None) -> Labels | None:
        """Each row's labels, or None if there are none."""
        folds = [own for fold, own in enumerate(self.labels_by_fold) if fold != without_fold]
        if not any(folds):
            return None
        return [set().union(*(own.get(row, ()) for own in folds)) for row in range(self.items)]

    def labelled_only_in(self, fold: int) -> Bools:
        """The rows whose labels a fit without that fold has seen nothing of."""
        others = (row for n, own in enumerate(self.labels_by_fold) if n != fold for row in own)
        return np.isin(np.arange(self.items), list(self.labels_by_fold[fold].keys() - others))
