"""Handing questions to people: their open ones, a few checks on them, then the queue's.

An answer's write also reserves that person's next question, so that asking for it is only a read.
The statements are built once, since building one takes several times as long as running it.
"""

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
from likewise_runtime.transaction import Transaction
from likewise_triplets import lenses, queues
from likewise_triplets.answers import STANDING
from likewise_triplets.draws import draw_at_random
from likewise_triplets.identity import (
    Scope,
    Shown,
    asked_keys,
    key_of,
    of_the_lens,
    photo_of,
    shown_messages,
)
from likewise_triplets.queues import LEASE_S, SPARE
from likewise_triplets.tables import answers, leases, queue

# Of every 25 questions, one is a repeat and one, if others have answered, a second opinion.
CHECK_EVERY = 25
_TOO_FRESH_TO_REPEAT = 10
_LOOK_BACK = 200
_ATTEMPTS = 4
_RENEW_AFTER_S = 60

Lease = sa.Row[Any]

_OWN = sa.and_(of_the_lens(leases), leases.c.annotator == sa.bindparam("who"))
_OPEN = sa.select(leases).where(_OWN).filter_by(open=True).order_by(leases.c.number)
_LAST_NUMBER = sa.select(sa.func.max(leases.c.number)).where(_OWN)
_RECENT = sa.select(leases).where(_OWN).order_by(leases.c.number.desc()).limit(_LOOK_BACK)
_INSERT = leases.insert().returning(leases)
_ANSWER_COUNT = sa.select(sa.func.count()).where(
    of_the_lens(answers), answers.c.annotator == sa.bindparam("who"), STANDING
)
_ANYONES_RECENT = (
    sa.select(answers.c.key, answers.c.shown, answers.c.tie, answers.c.retracted)
    .where(of_the_lens(answers))
    .order_by(answers.c.id.desc())
    .limit(_LOOK_BACK)
)


def as_message(lease: Lease) -> pb.Question:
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
    """The questions that one person holds in one lens, in one tab."""

    context: Context
    scope: Scope
    annotator: str
    holder: str = ""

    def lease(self, count: int, held: Sequence[str], with_items: bool) -> pb.LeaseQuestionsResponse:
        with self.context.read() as sql:
            hide_titles = lenses.settings_of(sql, self.scope)["hide_titles"]
            answer_count = sql.execute(_ANSWER_COUNT, self._params).scalar_one()
            ready = self._held(self._open(sql), held)[:count]
        if len(ready) < count or min(row.leased for row in ready) < time.time() - _RENEW_AFTER_S:
            ready = []
        found: list[Lease] = []
        drawn: list[Shown] = []
        items: dict[str, Item] = {}
        for _ in range(_ATTEMPTS):
            taken = ready or self._take(count - len(found), [*held, *(r.id for r in found)], drawn)
            ids, ready = {item_id for row in taken for item_id, _ in row.shown}, []
            stored = self.context.items(
                self.scope.catalog, ids, descriptions=with_items, labels=False
            )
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
            questions=[_with_titles(as_message(row), items, hide_titles) for row in found],
            answer_count=answer_count,
            items=map(as_shown, items.values()) if with_items else (),
        )

    def reserve_next(self, tx: Transaction) -> None:
        """Unless they hold a question already, or none is queued."""
        if not self._held(self._open(tx.sql), ()):
            self._add(tx, 1, [])

    @property
    def _params(self) -> dict[str, str]:
        return self.scope.params | {"who": self.annotator}

    def _open(self, sql: sa.Connection) -> Sequence[Lease]:
        """In all of this person's tabs."""
        return sql.execute(_OPEN, self._params).all()

    def _held(self, rows: Sequence[Lease], without: Sequence[str]) -> list[Lease]:
        unwanted = set(without)
        return [row for row in rows if row.holder == self.holder and row.id not in unwanted]

    def _take(self, count: int, held: Sequence[str], drawn: list[Shown]) -> list[Lease]:
        # Nobody waits for the disk to see a question. The answer puts both on it.
        with self.context.write(lazy=True) as tx:
            lenses.settings_of(tx.sql, self.scope)
            rows, now = self._open(tx.sql), time.time()
            # A tab that was closed gives its questions back. Its answers would still be taken.
            if left := [r.id for r in rows if r.holder != self.holder and r.leased < now - LEASE_S]:
                tx.sql.execute(leases.update().where(leases.c.id.in_(left)).values(open=False))
            if taken := self._held(rows, held)[:count]:
                renew = leases.update().where(leases.c.id.in_([row.id for row in taken]))
                taken = list(tx.sql.execute(renew.values(leased=now).returning(leases)))
            taken += self._add(tx, count - len(taken), drawn)
        return sorted(taken, key=lambda row: row.number)

    def _add(self, tx: Transaction, count: int, drawn: list[Shown]) -> list[Lease]:
        added: list[Lease] = []
        number = tx.sql.scalar(_LAST_NUMBER, self._params) or 0
        while len(added) < count and (question := self._next(tx.sql, number + 1, drawn)):
            number += 1
            added.append(self._insert(tx.sql, number, *question))
        queues.keep_spare(tx.sql, self.scope, drawn)
        if added:
            queues.refill_if_low(tx, self.scope)
        return added

    def _next(
        self, sql: sa.Connection, number: int, drawn: list[Shown]
    ) -> tuple[Shown, int] | None:
        if number % CHECK_EVERY == 0 and (shown := self._repeat(sql)):
            return shown, pb.QUESTION_PURPOSE_REPEAT
        if number % CHECK_EVERY == CHECK_EVERY // 2 and (shown := self._second_opinion(sql)):
            return shown, pb.QUESTION_PURPOSE_SECOND_OPINION
        # Queued questions leave the queue as they are seen: those passed over have been asked.
        while (row := queues.pop(sql, self.scope)) is not None:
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
        rows = list(sql.execute(_RECENT, self._params))
        repeated = {row.key for row in rows if row.purpose == pb.QUESTION_PURPOSE_REPEAT}
        old = [row.id for row in rows[_TOO_FRESH_TO_REPEAT:] if row.key not in repeated]
        answered = sa.select(answers.c.shown).where(answers.c.lease_id.in_(old), STANDING)
        return _any_of(list(sql.scalars(answered.filter_by(tie=False))))

    def _second_opinion(self, sql: sa.Connection) -> Shown | None:
        recent = sql.execute(_ANYONES_RECENT, self.scope.params)
        rows = [row for row in recent if row.retracted is None and not row.tie]
        own = asked_keys(sql, self.scope, [row.key for row in rows], self.annotator)
        return _any_of([row.shown for row in rows if row.key not in own])

    def _insert(self, sql: sa.Connection, number: int, shown: Shown, purpose: int) -> Lease:
        shuffled = [shown[0], *random.sample(list(shown[1:]), 2)]
        row = self.scope.question_row(shuffled, purpose)
        row |= {"id": uuid.uuid4().hex, "annotator": self.annotator, "holder": self.holder}
        return sql.execute(
            _INSERT, row | {"number": number, "open": True, "leased": time.time()}
        ).one()

    def _with_current_photos(self, taken: list[Lease], items: Mapping[str, Item]) -> list[Lease]:
        """Closes the leases of deleted or replaced photos, without waiting for their events."""
        photos = {(item.id, photo_of(item)) for item in items.values()}
        stale = [row.id for row in taken if not photos.issuperset(map(tuple, row.shown))]
        if stale:
            with self.context.write() as tx:
                tx.sql.execute(leases.update().where(leases.c.id.in_(stale)).values(open=False))
                # The queue is older than that change, and may show the same photos again.
                tx.sql.execute(queue.delete().where(self.scope.rows_of(queue)))
        return [row for row in taken if row.id not in stale]


def _with_titles(question: pb.Question, items: Mapping[str, Item], hidden: bool) -> pb.Question:
    for shown in (question.anchor, question.option_a, question.option_b):
        item = items[shown.item_id]
        if not (shown.image_hash and (hidden or is_titled_after_file(item))):
            shown.title = item.title
    return question


def _any_of(questions: list[Shown]) -> Shown | None:
    return random.choice(questions) if questions else None
