"""Hands a service its events, at least once, and records in the outbox how each one went."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import grpc
import sqlalchemy as sa

from likewise_runtime.context import Context
from likewise_runtime.errors import DISK_FULL, is_outage, status_of
from likewise_runtime.events.dead_letters import given_up
from likewise_runtime.events.topics import Event, Topic
from likewise_runtime.service import Service
from likewise_runtime.storage.records import Records
from likewise_runtime.tables import outbox
from likewise_runtime.telemetry import work_metrics
from likewise_runtime.transaction import caused_at

log = logging.getLogger(__name__)

SIDE_BY_SIDE = (Topic.ITEMS_STORED,)
"""Replicas share out a catalog's events of these topics. All others are handled one at a time."""

MOST_FAILURES = 8
_MOST_MERGED = 500
_LONGEST_BACK_OFF_S = 60
_LONGEST_OUTAGE_BACK_OFF_S = 8
_OUTAGE_PAUSE_S = 0.25
_MOST_QUICK_ITEMS, _QUICK_S = 4096, 6
_BULK_ITEMS = 128
_LONGEST_WAIT_FOR_TURN_S = 3
_bulk = threading.Lock()


@dataclass(frozen=True)
class Delivery:
    """Outbox rows of one catalog, lens and topic. Those that are not handled come again."""

    catalog: str
    topic: str
    row_ids: Sequence[int]
    abandoned: bool = False
    """A replica took it before, and died."""


class Inbox(Protocol):
    blocks: bool
    """Whether `take` waits for a delivery, so that its caller need not."""

    def take(self) -> AbstractContextManager[Delivery | None]:
        """The next delivery, which is this replica's until the block ends."""


def next_delivery(sql: sa.Connection, waiting: sa.ColumnElement[bool]) -> Delivery | None:
    """The first of the `waiting` rows that is due, with those that can be merged with it."""
    c = outbox.c
    due = sa.select(c.id, c.catalog, c.topic, c.lens, c.attempts).order_by(c.catalog, c.id)
    due = due.where(waiting, c.not_before <= time.time())
    first = sql.execute(due.limit(1)).first()
    if first is None:
        return None
    # An event that has failed goes alone, so that it cannot hold up its neighbours.
    alike = due.filter_by(catalog=first.catalog, topic=first.topic, lens=first.lens, attempts=0)
    ids = [first.id] if first.attempts else list(sql.scalars(alike.limit(_MOST_MERGED)))
    return Delivery(first.catalog, first.topic, ids)


def first_batch(sql: sa.Connection, row_ids: Sequence[int], most_items: int) -> list[int]:
    """The first of these rows that still exist, up to about so many items."""
    sizes = sa.select(outbox.c.id, outbox.c.item_count).where(outbox.c.id.in_(row_ids))
    batch, items = [], 0
    for row_id, count in sql.execute(sizes.order_by(outbox.c.id)).all():
        batch.append(row_id)
        if (items := items + count) >= most_items:
            break
    return batch


@contextmanager
def _turn(is_bulk: bool) -> Iterator[None]:
    """Services of one process take turns at large batches, unless one keeps the others waiting.

    Side by side, they would spend a third of their time handing the interpreter to each other.
    """
    has_turn = is_bulk and _bulk.acquire(timeout=_LONGEST_WAIT_FOR_TURN_S)
    try:
        yield
    finally:
        if has_turn:
            _bulk.release()


class OutboxInbox:
    """Reads the outbox itself, a catalog at a time in turn."""

    blocks = False

    def __init__(self, records: Records, service: str) -> None:
        self._records = records
        self._mine = outbox.c.consumer == service
        self._any = sa.select(outbox.c.id).where(self._mine).limit(1)
        self._last_catalog = ""

    @contextmanager
    def take(self) -> Iterator[Delivery | None]:
        with self._records.read() as sql:
            delivery = None if sql.scalar(self._any) is None else self._next(sql)
        self._last_catalog = delivery.catalog if delivery else ""
        yield delivery

    def _next(self, sql: sa.Connection) -> Delivery | None:
        delivery = next_delivery(sql, self._mine & (outbox.c.catalog > self._last_catalog))
        if delivery is None and self._last_catalog:
            return next_delivery(sql, self._mine)
        return delivery


class Consumer:
    def __init__(self, context: Context, service: Service, inbox: Inbox) -> None:
        self._context = context
        self._service = service
        self._inbox = inbox
        self._met_outage = False
        self._batch_items = service.batch_items

    def step(self) -> bool:
        """Handles one batch of events, if any is due."""
        context = self._context
        with self._inbox.take() as delivery:
            if delivery is None:
                return self._inbox.blocks
            shared = delivery.topic in SIDE_BY_SIDE
            # Rows are read under the lock: meanwhile their catalog may have been deleted.
            with context.records.lock(context.service, "#events", delivery.catalog, shared=shared):
                if rows := self._rows(delivery):
                    began = time.monotonic()
                    outcome = self._attempt(rows, delivery.abandoned)
                    done = 0 if self._met_outage else sum(row.item_count for row in rows)
                    self._pace(done, time.monotonic() - began)
                    with context.records.write(context.service) as sql:
                        sql.execute(outcome)
        context.records.announce(context.service)
        # In an outage, racing through a long backlog would only put every event off.
        if self._met_outage:
            self._met_outage = False
            time.sleep(_OUTAGE_PAUSE_S)
        return True

    def _pace(self, items: int, seconds: float) -> None:
        """Batches grow while they are full and quick, as behind a GPU. Each costs many syncs."""
        quick = min(2 * items, _MOST_QUICK_ITEMS, int(items * _QUICK_S / max(seconds, 1e-3)))
        self._batch_items = max(self._service.batch_items, quick)

    def _rows(self, delivery: Delivery) -> Sequence[sa.Row[Any]]:
        mine = sa.select(outbox).where(outbox.c.not_before <= time.time()).order_by(outbox.c.id)
        mine = mine.filter_by(
            consumer=self._context.service, catalog=delivery.catalog, topic=delivery.topic
        )
        with self._context.read() as sql:
            batch = first_batch(sql, delivery.row_ids, self._batch_items)
            return sql.execute(mine.where(outbox.c.id.in_(batch))).all()

    def _attempt(self, rows: Sequence[sa.Row[Any]], abandoned: bool) -> sa.Executable:
        first = rows[0]
        if abandoned:
            # It counts against the event, or one that kills its replica would do so for ever.
            cause = "the replica that was handling it went silent"
            return self._put_off(rows, grpc.StatusCode.ABORTED, cause, blamed=True)
        ids = list(dict.fromkeys(item for row in rows for item in row.item_ids))
        try:
            with (
                _turn(len(ids) >= _BULK_ITEMS and first.topic not in SIDE_BY_SIDE),
                caused_at(min(row.origin for row in rows)),
                work_metrics.handling(self._context.service, first.topic, [r.trace for r in rows]),
            ):
                self._handle(Event(Topic(first.topic), first.catalog, first.lens, ids))
        except Exception as error:
            code, message = status_of(error)
            if code == grpc.StatusCode.INTERNAL and not first.failures:
                log.exception("%s could not handle %s", self._context.service, first.topic)
            self._met_outage = is_outage(code) or message.startswith(DISK_FULL)
            return self._put_off(rows, code, message, blamed=not self._met_outage)
        return outbox.delete().where(outbox.c.id.in_([row.id for row in rows]))

    def _put_off(
        self, rows: Sequence[sa.Row[Any]], code: grpc.StatusCode, message: str, *, blamed: bool
    ) -> sa.Update:
        first = rows[0]
        longest = _LONGEST_BACK_OFF_S if blamed else _LONGEST_OUTAGE_BACK_OFF_S
        pause = min(longest, 0.25 * 2 ** min(first.attempts, 10))
        later: dict[str, object] = {"not_before": time.time() + pause}
        if blamed and first.failures + 1 >= MOST_FAILURES:
            later = given_up()
            log.error("%s gave up event %d: %s", self._context.service, first.id, message)
        update = outbox.update().where(outbox.c.id.in_([row.id for row in rows]))
        return update.values(
            attempts=first.attempts + 1,
            failures=first.failures + blamed,
            error_code=code.value[0],
            error=message.replace("\0", ""),
            **later,
        )

    def _handle(self, event: Event) -> None:
        if handler := self._service.handlers.get(event.topic):
            handler(event)
        if event.topic == Topic.CATALOG_DELETED:
            self._delete_rows(catalog=event.catalog)
            self._context.blobs.delete(self._context.blob_prefix(event.catalog))
        if event.topic == Topic.LENS_DELETED:
            self._delete_rows(catalog=event.catalog, lens=event.lens)

    def _delete_rows(self, **which: str) -> None:
        with self._context.write() as tx:
            for table in reversed(self._service.tables.sorted_tables):
                if all(column in table.c for column in which):
                    tx.sql.execute(table.delete().filter_by(**which))
