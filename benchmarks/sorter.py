"""A simulated person who sorts a catalog, asked by the code that the hierarchy service runs."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from likewise_core.sorting import effort
from likewise_core.sorting.estimate import Share, check_is_due, estimate_share
from likewise_core.sorting.labels import CERTAIN, NOWHERE, TRUST, Labels
from likewise_core.sorting.placer import fit_placer
from likewise_core.sorting.pool import Pool
from likewise_core.sorting.questions import Pair, Placement, Sheet, choose_questions, placement_of

ERROR = 0.05


def rightly_placed(leaves: np.ndarray, kinds: np.ndarray) -> float:
    """Under the best one-to-one matching of leaves and kinds. An item in no leaf is wrong."""
    placed = leaves != NOWHERE
    counts = np.zeros((leaves.max(initial=0) + 1, kinds.max() + 1))
    np.add.at(counts, (leaves[placed], kinds[placed]), 1)
    return counts[linear_sum_assignment(counts, maximize=True)].sum() / len(kinds)


@dataclass
class Standing:
    placed: float
    agreeable: float
    """The share that this person, slips and all, would agree with."""
    share: Share | None
    clicks: int


class Sorter:
    """Errs on 5% of judgments: picks another option, misjudges a tile or a pair, or names a
    second group for a kind that has one. `names` has the features of each kind's name."""

    def __init__(
        self, pool: Pool, kinds: np.ndarray, names, strategy: str, seed: int, target: float = 0
    ) -> None:
        self.pool, self.kinds, self.names, self.strategy = pool, kinds, names, strategy
        self.rng, self.target = np.random.default_rng(seed), target
        self.leaves, self.trust = np.full(len(pool), NOWHERE), np.full(len(pool), TRUST)
        self.kind_of: list[int] = []
        self.refusals: list[tuple[int, int]] = []
        self.compared: set[tuple[int, int]] = set()
        self.checks: list[tuple[float, bool]] = []
        self.spent, self.check_effort, self.clicks = 0.0, 0.0, 0
        self._refit()

    def sort_until(self, budget: float) -> Standing:
        while self.spent < budget and (questions := self._questions()):
            share = self._share() if self.target else None
            for question in questions:
                if self.spent < budget:
                    self._answer(question)
                if self.spent < budget and share and share.wants_checks(self.target):
                    self._check()
                while self.spent < budget and check_is_due(
                    self.guesses.confidence, self.spent, self.check_effort
                ):
                    self._check()
                if isinstance(question, Pair):
                    break
            self._refit()
        return self._standing()

    def _share(self) -> Share | None:
        checked, agreed = np.array(self.checks).reshape(-1, 2).T
        return estimate_share(checked, agreed > 0, self.guesses.confidence)

    def _standing(self) -> Standing:
        guesses, kinds = self.guesses, self.kinds
        usual = np.array([self._leaf_of(kind) for kind in range(self.kinds.max() + 1)])
        right = (guesses.leaves != NOWHERE) & (guesses.leaves == usual[kinds])
        slip = ERROR / 4 * (guesses.leaves != NOWHERE)
        return Standing(
            rightly_placed(guesses.leaves, kinds),
            float(np.where(right, 1 - ERROR, slip).mean()),
            self._share(),
            self.clicks,
        )

    def move_to(self, pool: Pool, kinds: np.ndarray, new_rows: np.ndarray) -> None:
        """Goes on in another sample of the catalog. `new_rows` has -1 for rows that it lacks."""
        kept = new_rows >= 0
        leaves, trust = np.full(len(pool), NOWHERE), np.full(len(pool), TRUST)
        leaves[new_rows[kept]], trust[new_rows[kept]] = self.leaves[kept], self.trust[kept]
        self.refusals = [(new_rows[row], leaf) for row, leaf in self.refusals if kept[row]]
        self.pool, self.kinds, self.leaves, self.trust = pool, kinds, leaves, trust
        self._refit()

    def _refit(self) -> None:
        refusals = np.array(self.refusals, np.int64).reshape(-1, 2)
        self.labels = Labels(self.leaves.copy(), self.trust.copy(), refusals)
        names = self.names and {n: block[self.kind_of] for n, block in self.names.items()}
        self.placer, self.guesses = fit_placer(
            self.pool, self.labels, len(self.kind_of), names if self.kind_of else None
        )

    def _questions(self) -> list:
        """The service refits after every answer. Here a round is ten placements or five sheets."""
        if self.strategy == "random":
            rows = self.rng.permutation(np.flatnonzero(self.leaves == NOWHERE))[:10]
            return [placement_of(self.guesses, row) for row in rows]
        only = self.strategy == "placements"
        count = 10 if only else 5
        return choose_questions(
            self.pool,
            self.labels,
            self.guesses,
            count,
            placements_only=only,
            compared=self.compared,
        )

    def _check(self) -> None:
        row, before = int(self.rng.integers(len(self.pool))), self.spent
        self._answer(placement_of(self.guesses, row))
        self.checks.append(
            (self.guesses.confidence[row], self.leaves[row] == self.guesses.leaves[row])
        )
        self.check_effort += self.spent - before

    def _answer(self, question) -> None:
        match question:
            case Placement(row, options):
                leaf = self._leaf_of(self.kinds[row])
                others = [option for option in options if option != leaf]
                if others and self._errs():
                    leaf = self.rng.choice(others)
                self._spend(effort.of_placement(leaf in options), 1 if leaf in options else 2)
                if leaf == NOWHERE:
                    self._spend(effort.NAME, 1)
                    leaf = self._new_leaf(self.kinds[row])
                self.trust[row] = CERTAIN if self.leaves[row] == leaf else TRUST
                self.leaves[row] = leaf
            case Sheet(rows, leaf):
                rows = np.array(rows)
                if leaf == NOWHERE:
                    self._spend(effort.NAME, 1)
                    kind = np.bincount(self.kinds[rows]).argmax()
                    leaf = self._leaf_of(kind)
                    leaf = self._new_leaf(kind) if leaf == NOWHERE or self._errs() else leaf
                kept = (self.kinds[rows] == self.kind_of[leaf]) ^ self._errs(len(rows))
                self._spend(effort.of_sheet(len(rows), np.sum(~kept)), 1 + int(np.sum(~kept)))
                self.leaves[rows[kept]] = leaf
                self.refusals += [(row, leaf) for row in rows[~kept]]
            case Pair((one, other)):
                self._spend(effort.PAIR, 1)
                self.compared.add((one, other))
                if (self.kind_of[one] == self.kind_of[other]) ^ self._errs():
                    self._merge(one, other)

    def _merge(self, one: int, other: int) -> None:
        def renumbered(leaf):
            return np.where(leaf == other, one, leaf - (leaf > other))

        self.leaves = renumbered(self.leaves)
        self.refusals = [(row, int(renumbered(leaf))) for row, leaf in self.refusals]
        self.compared = {tuple(sorted(int(renumbered(n)) for n in pair)) for pair in self.compared}
        del self.kind_of[other]
        self._refit()

    def _leaf_of(self, kind: int) -> int:
        return self.kind_of.index(kind) if kind in self.kind_of else NOWHERE

    def _new_leaf(self, kind: int) -> int:
        self.kind_of.append(int(kind))
        return len(self.kind_of) - 1

    def _errs(self, size: int | None = None):
        return self.rng.random(size) < ERROR

    def _spend(self, cost: float, clicks: int) -> None:
        self.spent += cost
        self.clicks += clicks
