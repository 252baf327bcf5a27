"""Which sorting questions a person is asked next."""

import time
from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from likewise.v1 import sorting_pb2 as pb
from likewise_core.sorting import effort
from likewise_core.sorting.labels import NOWHERE
from likewise_core.sorting.placer import OPTIONS
from likewise_core.sorting.questions import Pair, Placement, Question, choose_questions
from likewise_hierarchy.places import PREDICTED, placements_of
from likewise_hierarchy.sorting import questions
from likewise_hierarchy.sorting.checks import Checks
from likewise_hierarchy.sorting.judgments import SKIP, UNSURE, Judgments
from likewise_hierarchy.sorting.questions import LEASE_S, NewQuestion, is_leaf
from likewise_hierarchy.sorting.samples import Fit, Samples
from likewise_hierarchy.tables import sort_questions
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View

_KINDS = {pb.SORT_KIND_PLACE, pb.SORT_KIND_SHEET, pb.SORT_KIND_SAME}
_DRAWS = 20
_BATCH = 5
"""Whoever asks for more questions at once is not clicking through them, and waits for a fit."""
_FEW_EXAMPLES, _MOST_UNLEARNED = 1000, 10
"""While examples are few, fits are quick and each answer matters: nobody gets further ahead."""

c = sort_questions.c


def _rows_of(question: Question) -> Sequence[int]:
    if isinstance(question, Pair):
        return ()
    return [question.row] if isinstance(question, Placement) else question.rows


def _leaves_of(question: Question) -> Sequence[int]:
    if isinstance(question, Pair):
        return question.leaves
    return () if isinstance(question, Placement) or question.leaf == NOWHERE else [question.leaf]


class Round:
    """Chooses one lease's questions from one snapshot."""

    def __init__(
        self,
        sql: sa.Connection,
        lens: Lens,
        view: View,
        samples: Samples,
        annotator: str,
        request: pb.LeaseSortQuestionsRequest,
    ) -> None:
        self._sql, self._lens, self._view, self._samples = sql, lens, view, samples
        self._annotator, self._kinds = annotator, set(request.kinds) or _KINDS
        self._target, self._is_batch = request.target, request.count > _BATCH
        self._judgments = Judgments.read(sql, lens)
        self._fit = samples.fit(sql, lens, view, self._judgments, self._will_do)
        live = sa.or_(c.annotator == annotator, c.leased > time.time() - LEASE_S)
        self._open = sql.execute(
            questions.select(lens).where(c.open, live).order_by(c.number)
        ).all()
        self._busy = self._judgments.items(SKIP, annotator)

    def _will_do(self, fit: Fit) -> bool:
        """Whether to ask from a fit that has not seen the latest answers."""
        since = self._judgments.since(fit.judged_until)
        own = {row.question_id for row in since if row.annotator == self._annotator}
        is_early = fit.placer.sizes.sum() < _FEW_EXAMPLES
        return not self._is_batch and not (is_early and len(own) >= _MOST_UNLEARNED)

    def held(
        self, holder: str, preloaded: set[str], count: int
    ) -> tuple[dict[str, NewQuestion], list[str]]:
        """The holder's open questions that are still worth asking, and the ids of the others."""
        ids = [item for row in self._open for item in row.item_ids]
        present = placements_of(self._sql, self._view.tree, ids)
        judged = {row.item_id: row.created for row in self._judgments.rows}
        kept: dict[str, NewQuestion] = {}
        stale = []
        for row in self._open:
            leaves = [leaf for leaf, _ in row.groups if is_leaf(self._view, leaf)]
            is_place = row.kind == pb.SORT_KIND_PLACE
            overtaken = any(
                item not in present or judged.get(item, 0) > row.leased for item in row.item_ids
            )
            if row.annotator == self._annotator and row.holder != holder:
                # A tab that was closed gives its items back. Its answer would still be taken.
                if row.leased < time.time() - LEASE_S:
                    stale.append(row.id)
                    continue
            elif row.annotator == self._annotator and row.id not in preloaded:
                if overtaken or (not is_place and len(leaves) < len(row.groups)):
                    stale.append(row.id)
                    continue
                if row.kind in self._kinds and len(kept) < count:
                    kept[row.id] = NewQuestion(row.kind, row.item_ids, leaves)
            self._busy.update(row.item_ids)
        return kept, stale

    def new(self, count: int) -> list[NewQuestion]:
        if not count or not self._fit:
            return []
        # Checks are drawn first, so that the doubtful items have their fair chance of being one.
        drawer = Checks(
            self._sql, self._lens, self._view, self._samples, self._fit, self._target, self._busy
        )
        may_check = pb.SORT_KIND_PLACE in self._kinds
        open_ids = [row.id for row in self._open]
        checks = drawer.due(count, self._annotator, open_ids) if may_check else {}
        picked = self._picks(self._fit, count - len(checks))
        if may_check and not picked and not checks:
            return list(drawer.last(count).values())
        for place, check in checks.items():
            picked.insert(place, check)
        return picked

    def shared(self, count: int) -> list[NewQuestion]:
        """One tab, perhaps a closed one, can hold all of a small catalog. Both answers are kept."""
        if not self._open:
            return []
        self._open, self._busy = [], self._judgments.items(SKIP, self._annotator)
        return self.new(count)

    def offer_groups(self, asked: Sequence[NewQuestion]) -> None:
        """Gives each placement its options, of which the item's present leaf is always one."""
        placing = {q.item_ids[0]: q for q in asked if q.kind == pb.SORT_KIND_PLACE}
        likely = self._samples.predict(self._lens, self._fit, list(placing)) if self._fit else {}
        outline = self._view.outline
        for item, row in placements_of(self._sql, self._view.tree, list(placing)).items():
            options = likely[item].options if item in likely else []
            options = [leaf for leaf in options if is_leaf(self._view, leaf)]
            if is_leaf(self._view, row.leaf) and row.leaf not in options:
                options = [*options[: OPTIONS - 1], row.leaf]
                if len(options) == 1:  # Nothing is settled yet.
                    near = outline.leaves(outline.path(row.leaf)[-2])
                    options += [n for n in near if n != row.leaf and self._view.sizes[n]]
            placing[item].leaves = options[:OPTIONS]

    def _picks(self, fit: Fit, count: int) -> list[NewQuestion]:
        number = {leaf: at for at, leaf in enumerate(fit.leaves)}
        pairs = questions.select(self._lens, c.groups).where(c.kind == pb.SORT_KIND_SAME)
        live = sa.or_(c.answer_count > 0, c.id.in_([row.id for row in self._open]))
        compared = {
            (min(pair), max(pair))
            for groups in self._sql.scalars(pairs.where(live))
            if len(pair := [number[leaf] for leaf, _ in groups if leaf in number]) == 2
        }
        answered = {row.item_id for row in self._judgments.since(fit.judged_until)}
        row_of = fit.sample.row_of
        busy = {*fit.absent, *(row_of[item] for item in self._busy | answered if item in row_of)}
        for _ in range(_DRAWS):
            offered = choose_questions(
                fit.sample.pool,
                fit.labels,
                fit.guesses,
                count if pb.SORT_KIND_PLACE in self._kinds else 5 * count,
                placements_only=self._kinds == {pb.SORT_KIND_PLACE},
                busy_rows=busy,
                compared=compared,
            )
            overtaken = self._overtaken(fit, offered)
            chosen = [question for question in offered if question not in overtaken]
            if not overtaken:
                break
            busy.update(row for question in overtaken for row in _rows_of(question))
            compared.update(one.leaves for one in overtaken if isinstance(one, Pair))
        unsure = self._judgments.items(UNSURE)
        described = (self._described(fit, question, unsure) for question in chosen)
        return [question for question in described if question.kind in self._kinds][:count]

    def _overtaken(self, fit: Fit, offered: Sequence[Question]) -> list[Question]:
        """Those about items or leaves that have changed since the fit."""
        ids = {row: fit.sample.ids[row] for question in offered for row in _rows_of(question)}
        now = placements_of(self._sql, self._view.tree, list(ids.values()))
        leaves = [*fit.leaves, None]

        def is_same(row: int) -> bool:
            if (at := now.get(ids[row])) is None:
                return False
            is_labelled = at.standing != PREDICTED and at.leaf in self._view.settled
            return bool(leaves[fit.labels.leaves[row]] == (at.leaf if is_labelled else None))

        return [
            question
            for question in offered
            if not all(map(is_same, _rows_of(question)))
            or not all(is_leaf(self._view, fit.leaves[n]) for n in _leaves_of(question))
        ]

    def _described(self, fit: Fit, question: Question, unsure: set[str]) -> NewQuestion:
        if isinstance(question, Pair):
            leaves = sorted(
                (fit.leaves[n] for n in question.leaves), key=self._view.sizes.__getitem__
            )
            return NewQuestion(pb.SORT_KIND_SAME, [], leaves[::-1], effort.PAIR)
        ids = [fit.sample.ids[row] for row in _rows_of(question)]
        if (
            isinstance(question, Placement)
            or ids[0] in unsure
            or pb.SORT_KIND_SHEET not in self._kinds
        ):
            return NewQuestion(pb.SORT_KIND_PLACE, ids[:1], effort=effort.PLACEMENT)
        if question.leaf != NOWHERE:
            leaves = [fit.leaves[question.leaf]]
        else:  # The proposed group that holds most of them suggests a name.
            homes = Counter(r.leaf for r in placements_of(self._sql, self._view.tree, ids).values())
            leaves = [
                leaf
                for leaf, size in homes.most_common(1)
                if 2 * size > len(ids)
                and leaf not in self._view.settled
                and is_leaf(self._view, leaf)
            ]
        return NewQuestion(pb.SORT_KIND_SHEET, ids, leaves, effort.of_sheet(len(ids), 0))
