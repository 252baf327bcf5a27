"""Chooses the sorting questions that set the most items right for the effort."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from likewise_core.arrays import Floats, Ints
from likewise_core.sorting import effort
from likewise_core.sorting.labels import NOWHERE, Labels
from likewise_core.sorting.placer import OPTIONS, Guesses
from likewise_core.sorting.pool import Pool

TILES = 12

_FEWEST_TILES = 4
_CLOSENESS = 4.0
"""Two items' closeness is this power of their cosine."""
_DAMPING = 0.9
"""The share of a neighbour's doubt that an answer removes, at a closeness of 1."""
_TILE_WORTH = 0.5
"""A tile teaches less than a placement: it is the placer's own guess, and like the other tiles."""
_NEW_TILE_WORTH = 0.2
_UNTICK_WORTH = 0.3
"""What hearing "not here" is worth, against hearing where."""
_LABEL_DOUBT = 0.25
_LEAST_TILE_CHANCE = 0.3
_SHEETS_CONSIDERED = 12
_MIXED_UP = 0.4
_FEWEST_TO_COMPARE = 6


@dataclass(frozen=True)
class Placement:
    """Where does this go?"""

    row: int
    options: tuple[int, ...]


@dataclass(frozen=True)
class Sheet:
    """Which of these do not belong? With the leaf `NOWHERE`, the person also names the group."""

    rows: tuple[int, ...]
    leaf: int


@dataclass(frozen=True)
class Pair:
    """Are these two groups the same?"""

    leaves: tuple[int, int]


Question = Placement | Sheet | Pair


def placement_of(guesses: Guesses, row: int) -> Placement:
    """The item's present leaf is always among the options."""
    options, present = guesses.options[row].tolist(), int(guesses.leaves[row])
    if present != NOWHERE and present not in options:
        options = [*options[: OPTIONS - 1], present]
    return Placement(row, tuple(options))


def choose_questions(
    pool: Pool,
    labels: Labels,
    guesses: Guesses,
    count: int,
    *,
    placements_only: bool = False,
    busy_rows: Collection[int] = (),
    compared: Collection[tuple[int, int]] = (),
) -> list[Question]:
    """Up to `count` questions, best first, no two of them about the same item.

    `busy_rows` are in questions that someone holds: they are left out, and count as answered.
    `compared` are the pairs of leaves, lower number first, that were already asked about.
    """
    plan = _Plan(pool, labels, guesses)
    plan.take(np.fromiter(busy_rows, np.int64))
    questions: list[Question] = []
    if not placements_only:
        questions += [p for p in _mixed_up(labels, guesses) if p.leaves not in compared][:1]
    while len(questions) < count:
        offers: list[tuple[float, Placement | Sheet]] = [*plan.placements()]
        if not placements_only:
            offers += plan.sheets()
        if not offers:
            break
        question = max(offers, key=lambda offer: offer[0])[1]
        plan.take(np.array(question.rows if isinstance(question, Sheet) else [question.row]))
        questions.append(question)
    return questions[:count]


class _Plan:
    """The doubt that will be left once the questions chosen so far are answered."""

    def __init__(self, pool: Pool, labels: Labels, guesses: Guesses) -> None:
        self._guesses = guesses
        self._near, cosines = pool.neighbours
        self._closeness = cosines.clip(0, 1) ** _CLOSENESS
        self._unlabelled = labels.leaves == NOWHERE
        self._doubt = np.where(labels.trust < 1, 1 - guesses.confidence, self._unlabelled * 1.0)
        # A label is asked about again only once the evidence has turned against it.
        self._open = self._unlabelled | (self._doubt > _LABEL_DOUBT)
        # An item is on one leaf's sheet at most once. After that only a placement settles it.
        self._tile_chances = guesses.chances * self._unlabelled[:, None]
        for row, leaf in labels.refusals.tolist():
            self._tile_chances[row, guesses.options[row] == leaf] = 0
        self._unticked = np.isin(np.arange(len(pool)), labels.refusals[:, 0])
        self._worth = np.zeros(len(pool))

    def take(self, rows: Ints) -> None:
        self._open[rows] = False
        self._answer(self._doubt, rows)
        learners = self._doubt * self._unlabelled
        around = (self._closeness * learners[self._near]).sum(axis=1)
        self._worth = self._doubt * (1 + around) * self._open

    def placements(self) -> Iterator[tuple[float, Placement]]:
        guesses = self._guesses
        missed = 1 - guesses.chances.sum(axis=1)
        rates = self._worth / (effort.PLACEMENT + effort.SEARCH * missed)
        if self._open.any():
            row = int(np.where(self._open, rates, -1).argmax())
            yield float(rates[row]), placement_of(guesses, row)

    def sheets(self) -> Iterator[tuple[float, Sheet]]:
        yield from self._new_group()
        chances, options = self._tile_chances, self._guesses.options
        rows, places = np.nonzero((chances >= _LEAST_TILE_CHANCE) & self._open[:, None])
        leaves, chances = options[rows, places], chances[rows, places]
        gains = self._worth[rows] * (chances + _UNTICK_WORTH * (1 - chances))
        promise = np.bincount(leaves, gains**2)
        for leaf in np.argsort(-promise)[:_SHEETS_CONSIDERED].tolist():
            own = leaves == leaf
            if own.sum() >= _FEWEST_TILES:
                yield self._sheet(leaf, rows[own], chances[own], gains[own])

    def _sheet(self, leaf: int, rows: Ints, chances: Floats, gains: Floats) -> tuple[float, Sheet]:
        costs = effort.TILE + effort.UNTICK * (1 - chances)
        left, chosen, gained = np.ones(len(self._doubt)), [], []
        for _ in range(min(TILES, len(rows))):
            best = int(np.where(left[rows] > 0, gains * left[rows] / costs, -1).argmax())
            chosen.append(best)
            gained.append(gains[best] * left[rows[best]])
            self._answer(left, rows[best : best + 1])
        rates = _TILE_WORTH * np.cumsum(gained) / (effort.SHEET + np.cumsum(costs[chosen]))
        size = _FEWEST_TILES + int(rates[_FEWEST_TILES - 1 :].argmax())
        shown = sorted(chosen[:size], key=lambda place: -chances[place])
        return float(rates[size - 1]), Sheet(tuple(rows[shown].tolist()), leaf)

    def _new_group(self) -> Iterator[tuple[float, Sheet]]:
        """The densest cluster of items that fit no leaf."""
        novel = self._guesses.novelty * self._open * self._unlabelled
        support = (self._closeness * novel[self._near]).sum(axis=1)
        seed = int((novel * self._doubt * support * ~self._unticked).argmax())
        near = self._near[seed]
        alike = novel[near] >= max(novel[seed] / 2, 1e-3)
        rows = np.array([seed, *near[alike][: TILES - 1]])
        if novel[seed] > 0 and len(rows) >= _FEWEST_TILES:
            together = self._closeness[seed][alike][: TILES - 1] ** (1 / _CLOSENESS)
            gain = self._worth[seed] + _NEW_TILE_WORTH * (self._worth[rows[1:]] * together).sum()
            cost = effort.of_sheet(len(rows), float((1 - together).sum()) / 2) + effort.NAME
            yield gain / cost, Sheet(tuple(rows.tolist()), NOWHERE)

    def _answer(self, doubt: Floats, rows: Ints) -> None:
        doubt[rows] = 0
        np.multiply.at(doubt, self._near[rows], 1 - _DAMPING * self._closeness[rows])


def _mixed_up(labels: Labels, guesses: Guesses) -> list[Pair]:
    """Pairs of leaves whose examples the placer cannot tell apart, the most mixed first."""
    rows = np.flatnonzero(labels.leaves != NOWHERE)
    if not len(rows):
        return []
    own, guessed = labels.leaves[rows].tolist(), guesses.options[rows, 0].tolist()
    sizes, strays = Counter(own), Counter(zip(own, guessed, strict=True))
    shares = {
        (one, other): (strays[one, other] / sizes[one] + strays[other, one] / sizes[other]) / 2
        for one, other in {(min(pair), max(pair)) for pair in strays if pair[0] != pair[1]}
        if min(sizes[one], sizes[other]) >= _FEWEST_TO_COMPARE
    }
    mixed = sorted((pair for pair in shares if shares[pair] >= _MIXED_UP), key=lambda p: -shares[p])
    return [Pair(pair) for pair in mixed]
