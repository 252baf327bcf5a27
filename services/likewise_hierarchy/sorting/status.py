"""How right the draft is, by its random checks, and what is left to do."""

from collections import Counter

import numpy as np
import sqlalchemy as sa

from likewise.v1 import sorting_pb2 as pb
from likewise_core.sorting.effort import PLACEMENT
from likewise_core.sorting.estimate import Share, checks_to_show, effort_to_reach, estimate_share
from likewise_core.sorting.labels import TRUST
from likewise_hierarchy.places import CONFIRMED, PREDICTED
from likewise_hierarchy.sorting import questions
from likewise_hierarchy.sorting.judgments import Judgments, Record
from likewise_hierarchy.tables import sort_questions, tallies
from likewise_hierarchy.tallies import UNJUDGED
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View
from likewise_runtime.errors import InvalidArgument

TARGET = 0.9
QUESTIONS_PER_PROOF = 2
"""While only checks are lacking, one of so many questions is a check."""

_WEAKEST = 10
_LEAST_CONFIDENCE = 0.002

c, t = sort_questions.c, tallies.c
_SUMS = sa.cast(sa.func.sum(t.item_count), sa.BigInteger), sa.func.sum(t.confidence_sum)


def confidence_of(view: View, leaf: int, standing: int, stored: float | None) -> float:
    """The chance that an item's leaf is right, as the estimate takes it."""
    return _confidence(standing, stored) if leaf in view.settled else 0


def _confidence(standing: int, stored: float | None) -> float:
    if stored is None:
        return 0.5 if standing == PREDICTED else TRUST
    return max(stored, _LEAST_CONFIDENCE)


def check_target(target: float) -> None:
    if target and not 0.5 <= target <= 0.999:
        raise InvalidArgument(f"target is a share from 0.5 to 0.999, not {target:g}")


def share_of(sql: sa.Connection, lens: Lens, view: View) -> tuple[Share | None, int]:
    """With the number of checks that it rests on."""
    answered = questions.select(lens, c.checked_confidence, c.agreed).where(c.agreed.is_not(None))
    checks = sql.execute(answered.order_by(c.number)).all()
    # Few leaves are proposed once a menu is worth checking, so their list is the short one.
    is_proposed = t.leaf.in_(view.leaf_sizes.keys() - view.settled).label("is_proposed")
    query = sa.select(is_proposed, t.standing, t.band, *_SUMS).filter_by(tree=view.tree.id)
    rows = sql.execute(query.group_by("is_proposed", t.standing, t.band)).all()
    confidences = [0 if proposed else _mean(*rest) for proposed, *rest in rows]
    share = estimate_share(
        np.array([row.checked_confidence for row in checks]),
        np.array([row.agreed for row in checks], bool),
        np.array(confidences),
        np.array([row[3] for row in rows], float),
    )
    return share, len(checks)


def status_of(sql: sa.Connection, lens: Lens, view: View, target: float) -> pb.SortStatus:
    check_target(target)
    (share, check_count), doubt = share_of(sql, lens, view), _doubts(sql, view)
    by_person = questions.select(
        lens, c.annotator, sa.func.sum(c.answer_count), sa.func.sum(c.effort)
    )
    people = sql.execute(by_person.where(c.answer_count > 0).group_by(c.annotator)).all()
    records = Judgments.read(sql, lens).records()
    weak = [(leaf, count) for leaf, count in doubt.most_common() if questions.is_leaf(view, leaf)]
    status = pb.SortStatus(
        check_count=check_count,
        item_count=view.sizes[0],
        confirmed_count=view.standings.get(CONFIRMED, 0),
        answer_count=sum(count for _, count, _ in people),
        effort=sum(spent for _, _, spent in people),
        target=target or TARGET,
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
    if share:
        status.estimate, status.low, status.high = share.estimate, share.low, share.high
        status.can_stop = share.meets(status.target)
        proof = checks_to_show(status.target, share, check_count) * QUESTIONS_PER_PROOF * PLACEMENT
        status.effort_left = proof + effort_to_reach(
            status.target, share.estimate, status.item_count, status.effort
        )
    return status


def _doubts(sql: sa.Connection, view: View) -> Counter[int]:
    """How many of each leaf's items may belong elsewhere."""
    band = sa.case((t.band == UNJUDGED, UNJUDGED), else_=0).label("judged")
    query = sa.select(t.leaf, t.standing, band, *_SUMS).filter_by(tree=view.tree.id)
    doubt: dict[int, float] = {}
    for leaf, *cell in sql.execute(query.group_by(t.leaf, t.standing, "judged")):
        confidence = _mean(*cell) if leaf in view.settled else 0
        doubt[leaf] = doubt.get(leaf, 0) + (1 - confidence) * cell[2]
    return Counter(doubt)


def _mean(standing: int, band: int, count: int, total: float) -> float:
    return _confidence(standing, None if band == UNJUDGED else total / count)


def _sorter(name: str, answer_count: int, record: Record) -> pb.Sorter:
    return pb.Sorter(
        annotator=name,
        answer_count=answer_count,
        rechecked_count=record.rechecked,
        upheld_count=record.upheld,
        weight=record.trust,
    )
