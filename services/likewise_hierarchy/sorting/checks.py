"""Questions about items drawn at random, on which the menu's estimate rests."""

import random
from collections.abc import Sequence

import sqlalchemy as sa

from likewise.v1 import sorting_pb2 as pb
from likewise_core.sorting import effort
from likewise_core.sorting.estimate import FEWEST_CHECKS, check_is_due
from likewise_hierarchy.places import CONFIRMED
from likewise_hierarchy.sorting import questions
from likewise_hierarchy.sorting.questions import IS_CHECK, NewQuestion, is_leaf
from likewise_hierarchy.sorting.samples import Fit, Samples
from likewise_hierarchy.sorting.status import (
    QUESTIONS_PER_PROOF,
    TARGET,
    confidence_of,
    share_of,
)
from likewise_hierarchy.tables import placements, sort_questions
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View

_DRAWS = 20
# Checks that are owed come between other questions, not all at once.
_QUESTIONS_PER_CHECK = 3
_MOST_LAST_CHECKS = 200
_NEARLY = 0.1

c = sort_questions.c


class Checks:
    """Draws items that are not `busy`, and adds them to that set."""

    def __init__(
        self,
        sql: sa.Connection,
        lens: Lens,
        view: View,
        samples: Samples,
        fit: Fit,
        target: float,
        busy: set[str],
    ) -> None:
        self._sql, self._lens, self._view, self._samples = sql, lens, view, samples
        self._fit, self._target, self._busy = fit, target, busy

    def due(self, count: int, annotator: str, open_ids: Sequence[str]) -> dict[int, NewQuestion]:
        """By their places among a person's next `count` questions."""
        if self._all_confirmed():
            return {}
        counted = sa.or_(c.answer_count > 0, c.id.in_(open_ids))
        totals = questions.select(self._lens, sa.func.coalesce(sa.func.sum(c.effort), 0))
        spent = float(self._sql.scalar(totals.where(counted)))
        on_checks = float(self._sql.scalar(totals.where(counted, IS_CHECK)))
        latest = questions.select(self._lens, IS_CHECK).where(c.annotator == annotator)
        latest = latest.order_by(c.number.desc()).limit(_QUESTIONS_PER_CHECK - 1)
        recent = list(self._sql.scalars(latest))[::-1]
        is_proving = bool(self._target) and self._lacks_only_checks()
        spacing = QUESTIONS_PER_PROOF if is_proving else _QUESTIONS_PER_CHECK
        places = []
        for place in range(count):
            due = is_proving or check_is_due(self._fit.guesses.confidence, spent, on_checks)
            recent.append(due and not any(recent[1 - spacing :]))
            spent += effort.PLACEMENT
            if recent[-1]:
                on_checks += effort.PLACEMENT
                places.append(place)
        return self._draw(places)

    def _lacks_only_checks(self) -> bool:
        if share := share_of(self._sql, self._lens, self._view)[0]:
            return share.wants_checks(self._target)
        # A shop's own menu may be good from the start, and should not wait long to hear it.
        return bool(self._fit.guesses.confidence.mean() >= self._target - _NEARLY)

    def last(self, count: int) -> dict[int, NewQuestion]:
        """A menu with nothing doubtful still needs enough checks to tell how right it is."""
        if not self._view.settled:
            return {}
        asked = questions.select(self._lens, sa.func.count()).where(IS_CHECK)
        share, target = share_of(self._sql, self._lens, self._view)[0], self._target or TARGET
        is_open = share and not share.meets(target) and target <= share.high
        wanted = _MOST_LAST_CHECKS if is_open else FEWEST_CHECKS
        lacking = min(wanted, self._view.sizes[0]) - (self._sql.scalar(asked) or 0)
        return self._draw(range(min(count, lacking)))

    def _all_confirmed(self) -> bool:
        return self._view.standings.get(CONFIRMED, 0) == self._view.sizes[0]

    def _draw(self, places: Sequence[int]) -> dict[int, NewQuestion]:
        sizes, checks = self._view.leaf_sizes, {}
        for place in places:
            for leaf in random.choices(list(sizes), list(sizes.values()), k=_DRAWS):
                members = sa.select(placements).filter_by(tree=self._view.tree.id, leaf=leaf)
                members = members.order_by(placements.c.distance, placements.c.item_id)
                row = self._sql.execute(
                    members.offset(random.randrange(sizes[leaf])).limit(1)
                ).one()
                if row.item_id not in self._busy:
                    self._busy.add(row.item_id)
                    noted = leaf, confidence_of(self._view, leaf, row.standing, row.confidence)
                    checks[place] = NewQuestion(
                        pb.SORT_KIND_PLACE, [row.item_id], effort=effort.PLACEMENT, check=noted
                    )
                    break
        self._note_unfiled(list(checks.values()))
        return checks

    def _note_unfiled(self, checks: Sequence[NewQuestion]) -> None:
        """While the draft lags behind the answers, a check tests where its item is about to go."""
        unfiled = {q.item_ids[0]: q for q in checks if q.check and not q.check[1]}
        if unfiled:
            for item, guess in self._samples.predict(self._lens, self._fit, list(unfiled)).items():
                if guess.leaf is not None and is_leaf(self._view, guess.leaf):
                    unfiled[item].check = guess.leaf, guess.confidence
