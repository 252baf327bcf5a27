"""How right the draft is, by its random checks, and what is left to do."""

from collections import Counter

import numpy as np
import sqlalchemy as sa

from likewise.v1 import sorting_pb2 as pb
from likewise_core.sorting.estimate import effort_to_reach, estimate_share
from likewise_core.sorting.labels import TRUST
from likewise_hierarchy.places import CONFIRMED, PREDICTED
from likewise_hierarchy.sorting import questions
from likewise_hierarchy.sorting.judgments import Judgments, Record
from likewise_hierarchy.tables import placements, sort_questions
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View
from likewise_runtime.errors import InvalidArgument

_TARGET = 0.9
_TOLERANCE = 0.05
"""People slip, so an interval wholly above the target might never come."""
_WEAKEST = 10
_STEPS = 500

c = sort_questions.c


def confidence_of(view: View, leaf: int, standing: int, stored: float | None) -> float:
    """The chance that an item's leaf is right, as the estimate takes it."""
    if leaf not in view.settled:
        return 0
    if stored is None:
        return 0.5 if standing == PREDICTED else TRUST
    return max(stored, 1 / _STEPS)


def status_of(sql: sa.Connection, lens: Lens, view: View, target: float) -> pb.SortStatus:
    if target and not 0.5 <= target <= 0.999:
        raise InvalidArgument(f"target is a share from 0.5 to 0.999, not {target:g}")
    census, doubt = _census(sql, view)
    answered = questions.select(lens, c.checked_confidence, c.agreed).where(c.agreed.is_not(None))
    checks = sql.execute(answered.order_by(c.number)).all()
    by_person = questions.select(
        lens, c.annotator, sa.func.sum(c.answer_count), sa.func.sum(c.effort)
    )
    people = sql.execute(by_person.where(c.answer_count > 0).group_by(c.annotator)).all()
    records = Judgments.read(sql, lens).records()
    weak = [(leaf, count) for leaf, count in doubt.most_common() if questions.is_leaf(view, leaf)]
    status = pb.SortStatus(
        check_count=len(checks),
        item_count=sum(census.values()),
        confirmed_count=view.standings.get(CONFIRMED, 0),
        answer_count=sum(count for _, count, _ in people),
        effort=sum(spent for _, _, spent in people),
        target=target or _TARGET,
        weakest_groups=[
            pb.WeakGroup(group=questions.group(sql, view, leaf), doubtful_count=count)
            for leaf, count in weak[:_WEAKEST]
            if count >= 0.5
        ],
        people=[
            _sorter(name, count, records.get(name, Record()))
            for name, count, _ in sorted(people, key=lambda row: (-row[1], row[0]))
        ],
        settled_leaf_count=len(view.outline.settled_leaves()),
    )
    share = estimate_share(
        np.array([row.checked_confidence for row in checks]),
        np.array([row.agreed for row in checks], bool),
        np.repeat(list(census), list(census.values())) if census else np.empty(0),
    )
    if share:
        status.estimate, status.low, status.high = share.estimate, share.low, share.high
        status.effort_left = effort_to_reach(
            status.target, share.estimate, status.item_count, status.effort
        )
        status.can_stop = (
            share.estimate >= status.target and share.low >= status.target - _TOLERANCE
        )
    return status


def _census(sql: sa.Connection, view: View) -> tuple[Counter[float], Counter[int]]:
    """How many items have each confidence, and how many of each leaf's may belong elsewhere."""
    p = placements.c
    step = sa.func.round(p.confidence * _STEPS).label("step")
    query = sa.select(p.leaf, p.standing, step, sa.func.count()).where(p.tree == view.tree.id)
    census: Counter[float] = Counter()
    doubt: dict[int, float] = {}
    for leaf, standing, steps, count in sql.execute(query.group_by(p.leaf, p.standing, "step")):
        confidence = confidence_of(view, leaf, standing, None if steps is None else steps / _STEPS)
        census[confidence] += count
        doubt[leaf] = doubt.get(leaf, 0) + (1 - confidence) * count
    return census, Counter(doubt)


def _sorter(name: str, answer_count: int, record: Record) -> pb.Sorter:
    return pb.Sorter(
        annotator=name,
        answer_count=answer_count,
        rechecked_count=record.rechecked,
        upheld_count=record.upheld,
        weight=record.trust,
    )
