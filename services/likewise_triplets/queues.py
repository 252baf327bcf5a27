"""When a lens's queue of questions is refilled, and how long it is."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from likewise.v1.triplets_pb2 import QUESTION_PURPOSE_RANDOM
from likewise_runtime.operations.rows import OPEN
from likewise_runtime.tables import operations
from likewise_runtime.transaction import Transaction
from likewise_triplets.identity import Scope, Shown, of_the_lens
from likewise_triplets.tables import leases, queue

KIND = "choose-questions"
LEASE_S = 600
SPARE = 40
"""Random questions that last until an empty queue is refilled, and are too few to put that off."""
RESERVE = 600
"""Random questions that keep a crowd going while its first picks are being chosen."""

_SHORTEST_QUEUE, _LONGEST_QUEUE = 100, 1000
_BUSY_WINDOW_S = 30

_FIRST = sa.select(queue.c.id).where(of_the_lens(queue)).order_by(queue.c.reserve, queue.c.id)
_POP = queue.delete().where(queue.c.id == _FIRST.limit(1).scalar_subquery()).returning(queue)
_LEFT = sa.select(sa.func.count()).where(
    of_the_lens(queue), queue.c.reserve == sa.bindparam("kept")
)
_RECENT = sa.select(sa.func.count()).where(
    of_the_lens(leases), leases.c.leased > sa.bindparam("since")
)
_REFILLING = sa.select(operations.c.id).where(of_the_lens(operations), OPEN).filter_by(kind=KIND)


def pop(sql: sa.Connection, scope: Scope) -> sa.Row[Any] | None:
    return sql.execute(_POP, scope.params).first()


def left(sql: sa.Connection, scope: Scope, *, reserve: bool = False) -> int:
    return int(sql.execute(_LEFT, scope.params | {"kept": reserve}).scalar_one())


def refill_if_low(tx: Transaction, scope: Scope) -> None:
    low = left(tx.sql, scope) < queue_length(tx.sql, scope) / 2
    if low and not tx.sql.execute(_REFILLING, scope.params).first():
        tx.schedule(KIND, scope.catalog, scope.lens)


def keep_spare(sql: sa.Connection, scope: Scope, drawn: Sequence[Shown]) -> None:
    """Queues what a draw left over, unless the queue has been filled meanwhile."""
    if drawn and sql.scalar(scope.select(queue, queue.c.id).limit(1)) is None:
        rows = [scope.question_row(shown, QUESTION_PURPOSE_RANDOM) for shown in drawn]
        sql.execute(queue.insert(), rows)


def refresh(tx: Transaction, scope: Scope) -> None:
    """The queue is out of date: renews it while people are answering, and otherwise drops it."""
    if _leases_within(tx.sql, scope, LEASE_S):
        tx.schedule(KIND, scope.catalog, scope.lens, delay=5)
    else:
        tx.sql.execute(queue.delete().where(scope.rows_of(queue)))


def queue_length(sql: sa.Connection, scope: Scope) -> int:
    """Short, so that picks follow the answers closely, unless many people are drawing on it."""
    return min(max(_SHORTEST_QUEUE, _leases_within(sql, scope, _BUSY_WINDOW_S)), _LONGEST_QUEUE)


def _leases_within(sql: sa.Connection, scope: Scope, seconds: float) -> int:
    return int(sql.execute(_RECENT, scope.params | {"since": time.time() - seconds}).scalar_one())
