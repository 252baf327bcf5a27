"""Handing questions to people: their open ones, a few checks on them, then the queue's."""

import random
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from likewise.v1 import triplets_pb2 as pb
from likewise.v1.catalog_pb2 import Item
from likewise_domain.leases import as_shown
from likewise_domain.titles import is_titled_after_file
from likewise_runtime.context import Context
from likewise_runtime.operations.rows import timestamp
from likewise_triplets import lenses
from likewise_triplets.answers import STANDING
from likewise_triplets.draws import draw_at_random
from likewise_triplets.identity import Scope, Shown, asked_keys, key_of, photo_of, shown_messages
from likewise_triplets.queues import LEASE_S, SPARE, keep_spare, refill_if_low
from likewise_triplets.tables import answers, leases, queue

# Of every 25 questions, one is a repeat and one, if others have answered, a second opinion.
CHECK_EVERY = 25
_TOO_FRESH_TO_REPEAT = 10
_LOOK_BACK = 200
_ATTEMPTS = 4


def as_message(lease: sa.Row[Any]) -> pb.Question:
    anchor, a, b = shown_messages(lease.shown)
    return pb.Question(
        id=lease.id,
        anchor=anchor,
        option_a=a,
        option_b=b,
        purpose=lease.purpose,
        expire_time=timestamp(lease.leased + LEASE_S),
    )


@dataclass(frozen=True)
class PersonLeases:
    """The questions that one person holds in one lens."""

    context: Context
    scope: Scope
    annotator: str
    holder: str = ""

    def lease(self, count: int, held: Sequence[str], with_items: bool) -> pb.LeaseQuestionsResponse:
        found: list[sa.Row[Any]] = []
        drawn: list[Shown] = []
        items: dict[str, Item] = {}
        for _ in range(_ATTEMPTS):
            taken = self._take(count - len(found), [*held, *(row.id for row in found)], drawn)
            ids = {item_id for row in taken for item_id, _ in row.shown}
            stored = self.context.items(self.scope.catalog, ids, descriptions=with_items)
            current = {item.id: item for item in stored}
            found += self._with_current_photos(taken, current)
            items |= current
            if len(found) == count:
                break
            drawn = draw_at_random(
                self.context, self.scope, self.annotator, count - len(found), SPARE
            )
            if not drawn and not taken:
                break
        return pb.LeaseQuestionsResponse(
            questions=self._with_titles([as_message(row) for row in found], items),
            answer_count=self.answer_count(),
            items=map(as_shown, items.values()) if with_items else (),
        )

    def answer_count(self) -> int:
        with self.context.read() as sql:
            own = self._own(answers, sa.func.count()).where(STANDING)
            return int(sql.execute(own).scalar_one())

    def _take(self, count: int, held: Sequence[str], drawn: list[Shown]) -> list[sa.Row[Any]]:
        # Nobody waits for the disk to see a question. The answer puts both on it.
        with self.context.write(lazy=True) as tx:
            lenses.settings_of(tx.sql, self.scope)
            # A tab that was closed gives its questions back. Its answers would still be taken.
            left = leases.update().where(self.scope.rows_of(leases), leases.c.holder != self.holder)
            left = left.filter_by(annotator=self.annotator, open=True)
            tx.sql.execute(left.where(leases.c.leased < time.time() - LEASE_S).values(open=False))
            unanswered = self._own(leases, leases.c.id).filter_by(open=True, holder=self.holder)
            unanswered = unanswered.where(leases.c.id.not_in(held)).order_by(leases.c.number)
            renew = leases.update().where(
                leases.c.id.in_(list(tx.sql.scalars(unanswered.limit(count))))
            )
            taken = list(tx.sql.execute(renew.values(leased=time.time()).returning(leases)))
            number = tx.sql.scalar(self._own(leases, sa.func.max(leases.c.number))) or 0
            while len(taken) < count and (question := self._next(tx.sql, number + 1, drawn)):
                number += 1
                taken.append(self._insert(tx.sql, number, *question))
            keep_spare(tx.sql, self.scope, drawn)
            if taken:
                refill_if_low(tx, self.scope)
        return sorted(taken, key=lambda row: row.number)

    def _next(
        self, sql: sa.Connection, number: int, drawn: list[Shown]
    ) -> tuple[Shown, int] | None:
        if number % CHECK_EVERY == 0 and (shown := self._repeat(sql)):
            return shown, pb.QUESTION_PURPOSE_REPEAT
        if number % CHECK_EVERY == CHECK_EVERY // 2 and (shown := self._second_opinion(sql)):
            return shown, pb.QUESTION_PURPOSE_SECOND_OPINION
        # Queued questions leave the queue as they are seen: those passed over have been asked.
        first = self.scope.select(queue, queue.c.id).order_by(queue.c.id).limit(1)
        pop = queue.delete().where(queue.c.id == first.scalar_subquery()).returning(queue)
        while (row := sql.execute(pop).first()) is not None:
            if self._is_new(sql, row.key):
                return row.shown, row.purpose
        while drawn:
            if self._is_new(sql, key_of(shown := drawn.pop(0))):
                return shown, pb.QUESTION_PURPOSE_RANDOM
        return None

    def _is_new(self, sql: sa.Connection, key: str) -> bool:
        return not asked_keys(sql, self.scope, [key], self.annotator)

    def _repeat(self, sql: sa.Connection) -> Shown | None:
        """One of this person's earlier answers that was not a repeat and has not had one."""
        recent = self._own(leases).order_by(leases.c.number.desc()).limit(_LOOK_BACK)
        rows = list(sql.execute(recent))
        repeated = {row.key for row in rows if row.purpose == pb.QUESTION_PURPOSE_REPEAT}
        old = [row.id for row in rows[_TOO_FRESH_TO_REPEAT:] if row.key not in repeated]
        answered = sa.select(answers.c.shown).where(answers.c.lease_id.in_(old), STANDING)
        return _any_of(list(sql.scalars(answered.filter_by(tie=False))))

    def _second_opinion(self, sql: sa.Connection) -> Shown | None:
        recent = self.scope.select(answers).order_by(answers.c.id.desc()).limit(_LOOK_BACK)
        rows = [row for row in sql.execute(recent) if row.retracted is None and not row.tie]
        own = asked_keys(sql, self.scope, [row.key for row in rows], self.annotator)
        return _any_of([row.shown for row in rows if row.key not in own])

    def _insert(self, sql: sa.Connection, number: int, shown: Shown, purpose: int) -> sa.Row[Any]:
        shuffled = [shown[0], *random.sample(list(shown[1:]), 2)]
        insert = leases.insert().values(
            id=uuid.uuid4().hex,
            annotator=self.annotator,
            holder=self.holder,
            number=number,
            open=True,
            leased=time.time(),
            **self.scope.question_row(shuffled, purpose),
        )
        return sql.execute(insert.returning(leases)).one()

    def _with_titles(
        self, questions: list[pb.Question], items: Mapping[str, Item]
    ) -> list[pb.Question]:
        with self.context.read() as sql:
            hidden = lenses.settings_of(sql, self.scope)["hide_titles"]
        for question in questions:
            for shown in (question.anchor, question.option_a, question.option_b):
                item = items[shown.item_id]
                if not (shown.image_hash and (hidden or is_titled_after_file(item))):
                    shown.title = item.title
        return questions

    def _with_current_photos(
        self, taken: list[sa.Row[Any]], items: Mapping[str, Item]
    ) -> list[sa.Row[Any]]:
        """Closes the leases of deleted or replaced photos, without waiting for their events."""
        photos = {(item.id, photo_of(item)) for item in items.values()}
        stale = [row.id for row in taken if not photos.issuperset(map(tuple, row.shown))]
        if stale:
            with self.context.write() as tx:
                tx.sql.execute(leases.update().where(leases.c.id.in_(stale)).values(open=False))
                # The queue is older than that change, and may show the same photos again.
                tx.sql.execute(queue.delete().where(self.scope.rows_of(queue)))
        return [row for row in taken if row.id not in stale]

    def _own(self, table: sa.Table, *columns: sa.ColumnElement[Any]) -> sa.Select[Any]:
        return self.scope.select(table, *columns).where(table.c.annotator == self.annotator)


def _any_of(questions: list[Shown]) -> Shown | None:
    return random.choice(questions) if questions else None
