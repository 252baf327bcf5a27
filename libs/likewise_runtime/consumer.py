"""Delivers a service's events from the outbox, at least once, a catalog at a time in turn."""

import logging
import time
from typing import Any

import grpc
import sqlalchemy as sa

from likewise_runtime.context import Context
from likewise_runtime.errors import status_of
from likewise_runtime.events import Event, Topic
from likewise_runtime.service import Service
from likewise_runtime.tables import outbox
from likewise_runtime.transaction import caused_at

log = logging.getLogger(__name__)

_MOST_MERGED = 500
_LONGEST_BACK_OFF_S = 60


class Consumer:
    def __init__(self, context: Context, service: Service) -> None:
        self._context = context
        self._service = service
        self._last_catalog = ""

    def step(self) -> bool:
        """Handles one batch of events, if any is due."""
        rows = self._next_batch()
        if not rows:
            return False
        first = rows[0]
        self._last_catalog = first.catalog
        ids = list(dict.fromkeys(item for row in rows for item in row.item_ids))
        these = outbox.c.id.in_([row.id for row in rows])
        outcome: sa.Executable = outbox.delete().where(these)
        try:
            with caused_at(min(row.origin for row in rows)):
                self._handle(Event(Topic(first.topic), first.catalog, first.lens, ids))
        except Exception as error:
            code, message = status_of(error)
            if code == grpc.StatusCode.INTERNAL and not first.attempts:
                log.exception("%s could not handle %s", self._context.service, first.topic)
            retry = time.time() + min(_LONGEST_BACK_OFF_S, 0.25 * 2 ** min(first.attempts, 10))
            failure = {"error_code": code.value[0], "error": message, "not_before": retry}
            outcome = outbox.update().where(these).values(attempts=first.attempts + 1, **failure)
        with self._context.records.write() as sql:
            sql.execute(outcome)
        self._context.records.announce()
        return True

    def _next_batch(self) -> list[sa.Row[Any]]:
        due = sa.select(outbox).filter_by(consumer=self._context.service)
        due = due.where(outbox.c.not_before <= time.time()).order_by(outbox.c.catalog, outbox.c.id)
        with self._context.read() as sql:
            first = sql.execute(due.where(outbox.c.catalog > self._last_catalog).limit(1)).first()
            first = first or sql.execute(due.limit(1)).first()
            if first is None:
                return []
            # An event that has failed goes alone, so that it cannot hold up its neighbours.
            if first.attempts:
                return [first]
            alike = due.filter_by(catalog=first.catalog, topic=first.topic, lens=first.lens)
            rows, items = [], 0
            with sql.execute(alike.filter_by(attempts=0).limit(_MOST_MERGED)) as found:
                for row in found:
                    rows.append(row)
                    items += row.item_count
                    if items >= self._service.batch_items:
                        break
            return rows

    def _handle(self, event: Event) -> None:
        if handler := self._service.handlers.get(event.topic):
            handler(event)
        if event.topic == Topic.CATALOG_DELETED:
            with self._context.records.write() as sql:
                for table in reversed(self._service.tables.sorted_tables):
                    if "catalog" in table.c:
                        sql.execute(table.delete().filter_by(catalog=event.catalog))
            self._context.blobs.delete(self._context.blob_prefix(event.catalog))
