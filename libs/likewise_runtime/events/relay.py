"""Carries outbox rows into the Redis streams. Every replica relays, for all services."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import grpc
import sqlalchemy as sa

from likewise.stubs import SERVICES
from likewise_runtime.errors import Unavailable
from likewise_runtime.events import dead_letters
from likewise_runtime.events.consumer import SIDE_BY_SIDE, first_batch, next_delivery
from likewise_runtime.events.streams import (
    DEAD_LETTERS,
    as_entry,
    forget_idle_consumers,
    reaching_redis,
    stream_of,
)
from likewise_runtime.storage.records import Records, unlocked
from likewise_runtime.tables import outbox

# A catalog has few entries in a stream at a time. So a large ingest cannot keep other catalogs
# waiting, and the events that pile up behind an entry travel as one.
_ENTRIES_SIDE_BY_SIDE = 16
_ITEMS_SIDE_BY_SIDE = 64
_DEAD_LETTERS_SHOWN = 1000

_WAITING = outbox.c.entry == ""
_NO_ERROR = {"error_code": 0, "error": ""}


class Relay:
    def __init__(self, client: Any, records: Records, lease_s: float) -> None:
        self._redis = client
        self._records = records
        self._audit_s = lease_s / 3
        self._audit_at = 0.0

    def step(self) -> bool:
        if time.monotonic() > self._audit_at:
            self._audit_at = time.monotonic() + self._audit_s
            self._audit()
        with self._records.read() as sql:
            if not _queues_with_room(sql):
                return False
        try:
            with self._records.write("relay") as sql, reaching_redis():
                return sum(self._send(sql, *queue) for queue in _queues_with_room(sql)) > 0
        except Unavailable as outage:
            self._report(outage)
            raise

    def _send(self, sql: sa.Connection, service: str, catalog: str, in_stream: int) -> bool:
        queue = (outbox.c.consumer == service) & (outbox.c.catalog == catalog)
        delivery = next_delivery(sql, queue & _WAITING)
        if delivery is None or (in_stream and delivery.topic not in SIDE_BY_SIDE):
            return False
        if delivery.topic in SIDE_BY_SIDE:
            some = first_batch(sql, delivery.row_ids, _ITEMS_SIDE_BY_SIDE)
            delivery = replace(delivery, row_ids=some)
        # Rows that another transaction has are being deleted or retried: a later step sees to them.
        free = sa.select(outbox.c.id).where(outbox.c.id.in_(delivery.row_ids))
        if not (ids := list(sql.scalars(free.with_for_update(skip_locked=True)))):
            return False
        entry = self._redis.xadd(stream_of(service), as_entry(replace(delivery, row_ids=ids)))
        sql.execute(outbox.update().where(outbox.c.id.in_(ids)).values(entry=entry))
        reported = queue & (outbox.c.attempts == 0) & (outbox.c.error != "")
        sql.execute(outbox.update().where(unlocked(outbox, reported)).values(_NO_ERROR))
        return True

    def _report(self, outage: Unavailable) -> None:
        """Shows in the backlog, and to whoever waits for it, why it does not move."""
        rows = unlocked(outbox, _WAITING & (outbox.c.error == ""))
        cause = {"error_code": grpc.StatusCode.UNAVAILABLE.value[0], "error": str(outage)}
        with self._records.write("relay") as sql:
            sql.execute(outbox.update().where(rows).values(cause))

    def _audit(self) -> None:
        """Takes back the rows whose entry Redis no longer has, after a flush or a failover."""
        with self._records.read() as sql:
            sent = sa.select(outbox.c.consumer, outbox.c.entry).where(~_WAITING).distinct()
            entries = sql.execute(sent).all()
        try:
            with reaching_redis():
                lost = [(s, e) for s, e in entries if not self._redis.xrange(stream_of(s), e, e)]
                self._mirror_dead_letters()
                for service in SERVICES:
                    forget_idle_consumers(self._redis, service)
        except Unavailable:
            # If they do survive the outage, the events come twice, which does no harm.
            lost = [(service, entry) for service, entry in entries]
        for service, entry in lost:
            with self._records.write("relay") as sql:
                back = outbox.update().filter_by(consumer=service, entry=entry)
                sql.execute(back.values(entry=""))

    def _mirror_dead_letters(self) -> None:
        with self._records.lock("dead letters"):
            with self._records.read() as sql:
                dead = {str(d.id): d for d in dead_letters.find(sql, limit=_DEAD_LETTERS_SHOWN)}
            for entry, fields in self._redis.xrange(DEAD_LETTERS):
                if dead.pop(fields["id"], None) is None:
                    self._redis.xdel(DEAD_LETTERS, entry)
            for letter in dead.values():
                self._redis.xadd(DEAD_LETTERS, letter._asdict())


def _queues_with_room(sql: sa.Connection) -> Sequence[sa.Row[str, str, int]]:
    """Each service and catalog that has rows due, with the number of its entries in the stream."""
    c = outbox.c
    due = _WAITING & (c.not_before <= time.time())
    entries = sa.func.count(sa.func.nullif(c.entry, "").distinct())
    side_by_side = sa.func.count().filter(due, c.topic.in_([t.value for t in SIDE_BY_SIDE])) > 0
    room = (entries == 0) | (side_by_side & (entries < _ENTRIES_SIDE_BY_SIDE))
    query = sa.select(c.consumer, c.catalog, entries).group_by(c.consumer, c.catalog)
    return sql.execute(query.having(sa.func.count().filter(due) > 0, room)).all()
