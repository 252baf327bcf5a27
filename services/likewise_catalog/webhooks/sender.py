"""Sends deliveries, apart from events and operations, so that nothing waits for a receiver."""

import logging
import threading
import time
import uuid

import sqlalchemy as sa
from prometheus_client import Counter

from likewise.v1.changes_pb2 import Change
from likewise.v1.webhooks_pb2 import DELIVERY_STATE_PENDING
from likewise_catalog.tables import deliveries, webhooks
from likewise_catalog.webhooks import queue, registry
from likewise_catalog.webhooks.attempts import Attempt
from likewise_formats.addresses import AddressGuard
from likewise_runtime.context import Context
from likewise_runtime.errors import is_transient, status_of
from likewise_runtime.events import cursors
from likewise_runtime.events.cursors import Row
from likewise_runtime.tables import changes

log = logging.getLogger(__name__)

_LEASE_S = 30
"""Longer than a request may take."""
_FAREWELL_S = 1
"""How long a process that ends waits for receivers that have been answering."""

_attempts = Counter("likewise_webhook_attempts", "Requests to webhooks' receivers.", ["outcome"])
_DELIVERED, _FAILED = _attempts.labels("delivered"), _attempts.labels("failed")

_W = webhooks.c
_NOW: sa.BindParameter[float] = sa.bindparam("now", type_=sa.Double())
_BEHIND = sa.exists().where(changes.c.catalog == _W.catalog, changes.c.number > _W.position)
_DUE = sa.and_(
    _W.pause_reason == "",
    _W.not_before <= _NOW,
    sa.exists().where(
        deliveries.c.webhook == _W.id,
        deliveries.c.state == DELIVERY_STATE_PENDING,
        deliveries.c.not_before <= _NOW,
    ),
)
_WITH_WORK = sa.select(_W.id).where(_BEHIND | _DUE)


class Sender:
    """Each webhook with work has a thread of its own, in one replica at a time."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.guard = AddressGuard(filter(str.strip, context.settings.allow_networks.split(",")))
        self._threads: dict[threading.Thread, Row] = {}
        self._closed = threading.Event()

    def step(self) -> bool:
        self._threads = {t: row for t, row in self._threads.items() if t.is_alive()}
        with self._context.read() as sql:
            ids = sql.scalars(_WITH_WORK, {"now": time.time()}).all()
        for webhook_id in ids:
            if webhook := self._claim(webhook_id):
                thread = threading.Thread(
                    target=self._serve, args=[webhook], name="webhook", daemon=True
                )
                self._threads[thread] = webhook
                thread.start()
        return False

    def post(self, webhook: Row, change: Change) -> Attempt:
        # Every command starts this service, and few of them need the HTTP libraries.
        from likewise_catalog.webhooks import receivers

        return receivers.post(webhook.url, registry.secrets_of(webhook), change, self.guard)

    def close(self) -> None:
        """A command that ran the services by itself still tells of its last change."""
        try:
            self.step()
            deadline = time.monotonic() + _FAREWELL_S
            for thread, webhook in self._threads.items():
                thread.join(0 if webhook.failures else max(0, deadline - time.monotonic()))
            self._closed.set()
            for webhook in (row for thread, row in self._threads.items() if thread.is_alive()):
                self._release(webhook, 0)
        except Exception as error:
            log.warning("webhooks are left for the next start: %s", status_of(error)[1])
        finally:
            self._closed.set()

    def _claim(self, webhook_id: str) -> Row | None:
        with self._context.write(lazy=True) as tx:
            this = sa.select(webhooks).filter_by(id=webhook_id)
            if (webhook := tx.sql.execute(this).first()) is None:
                return None
            queue.fill(tx.sql, webhook)
            now = time.time()
            if not tx.sql.execute(this.where(_DUE), {"now": now}).first():
                return None
            return registry.change(
                tx.sql, webhook, lease=uuid.uuid4().hex, not_before=now + _LEASE_S
            )

    def _serve(self, claimed: Row) -> None:
        try:
            rest = 0.0
            while not rest and not self._closed.is_set():
                with self._context.read() as sql:
                    webhook = _still_leased(sql, claimed)
                    due = queue.next_due(sql, webhook) if webhook else None
                if webhook is None or due is None or webhook.pause_reason:
                    break
                rest = self._deliver(webhook, due)
            if not self._closed.is_set():
                self._release(claimed, rest)
        except Exception as error:
            # The lease runs out, and the delivery is made again.
            if not is_transient(status_of(error)[0]):
                log.exception("the webhook %s could not be served", claimed.id)

    def _deliver(self, webhook: Row, due: Row) -> float:
        attempt = self.post(webhook, cursors.as_message(due))
        (_FAILED if attempt.error else _DELIVERED).inc()
        if self._closed.is_set():
            return 0
        with self._context.write(lazy=True) as tx:
            now = _still_leased(tx.sql, webhook)
            # What an earlier address said is nothing to its successor.
            if now is None or now.url != webhook.url:
                return 0
            registry.change(tx.sql, now, not_before=time.time() + _LEASE_S)
            patience = self._context.settings.webhook_retry_hours * 3600
            return queue.record(tx.sql, now, due, attempt, patience)

    def _release(self, webhook: Row, rest: float) -> None:
        mine = webhooks.update().filter_by(id=webhook.id, lease=webhook.lease)
        with self._context.write(lazy=True) as tx:
            tx.sql.execute(mine.values(lease="", not_before=time.time() + rest))


def _still_leased(sql: sa.Connection, webhook: Row) -> Row | None:
    return sql.execute(sa.select(webhooks).filter_by(id=webhook.id, lease=webhook.lease)).first()
