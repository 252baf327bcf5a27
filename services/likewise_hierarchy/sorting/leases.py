"""Hands sorting questions to a person: those that they hold, then new ones and random checks."""

import time

import sqlalchemy as sa

from likewise.v1 import sorting_pb2 as pb
from likewise_domain.leases import as_shown, checked_holder
from likewise_hierarchy import trees
from likewise_hierarchy.sorting import questions
from likewise_hierarchy.sorting.questions import NewQuestion
from likewise_hierarchy.sorting.rounds import Round
from likewise_hierarchy.sorting.samples import Samples
from likewise_hierarchy.sorting.status import (
    check_target,
)
from likewise_hierarchy.tables import sort_questions
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View, Views
from likewise_runtime.errors import InvalidArgument

MOST_QUESTIONS = 1000

c = sort_questions.c


def lease(
    views: Views, samples: Samples, request: pb.LeaseSortQuestionsRequest
) -> pb.LeaseSortQuestionsResponse:
    if not 0 <= request.count <= MOST_QUESTIONS or len(request.held_question_ids) > MOST_QUESTIONS:
        raise InvalidArgument(f"count and held_question_ids are at most {MOST_QUESTIONS:,}")
    check_target(request.target)
    lens, context = Lens(request.catalog, request.lens), views.context
    annotator, holder = questions.annotator_of(request), checked_holder(request.holder)
    with context.lock("sorting", *lens):
        with views.reading(lens) as (sql, view):
            trees.require_built(view.tree)
            plan = Round(sql, lens, view, samples, annotator, request)
            kept, stale = plan.held(holder, set(request.held_question_ids), request.count or 1)
            new = plan.new((request.count or 1) - len(kept))
            if holder and not (kept or new or request.held_question_ids):
                new = plan.shared(request.count or 1)
            plan.offer_groups([*kept.values(), *new])
        # Nobody waits for the disk to see a question. The answer puts both on it.
        with context.write(lazy=True) as tx:
            for question_id in stale:
                questions.update(tx.sql, question_id, open=False)
            for question_id, question in kept.items():
                renew = sort_questions.update().filter_by(id=question_id, open=True)
                groups = questions.shown(view, question.leaves)
                tx.sql.execute(renew.values(leased=time.time(), groups=groups))
            ids = [*kept, *(_insert(tx.sql, lens, view, annotator, holder, one) for one in new)]
    with views.reading(lens) as (sql, view):
        rows = sql.execute(questions.select(lens).where(c.id.in_(ids), c.open).order_by(c.number))
        own = questions.select(lens, sa.func.sum(c.answer_count)).where(c.annotator == annotator)
        reply = pb.LeaseSortQuestionsResponse(
            questions=[questions.as_message(sql, view, row) for row in rows.all()],
            answer_count=sql.scalar(own) or 0,
        )
    if request.with_items:
        shown = {item for question in reply.questions for item in question.item_ids}
        shown.update(*(group.example_item_ids for q in reply.questions for group in q.groups))
        reply.items.extend(map(as_shown, context.items(lens.catalog, shown, descriptions=True)))
    return reply


def _insert(
    sql: sa.Connection, lens: Lens, view: View, annotator: str, holder: str, new: NewQuestion
) -> str:
    leaf, confidence = new.check or (None, None)
    return questions.insert(
        sql,
        lens,
        annotator,
        holder=holder,
        kind=new.kind,
        item_ids=new.item_ids,
        groups=questions.shown(view, new.leaves),
        open=True,
        effort=new.effort,
        checked_leaf=leaf,
        checked_confidence=confidence,
    )
