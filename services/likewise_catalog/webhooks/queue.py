"""Deliveries: a row for each change that a webhook is to get, with how its last attempt went."""

import random
import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from likewise.v1 import webhooks_pb2 as pb
from likewise.v1.webhooks_pb2 import DELIVERY_STATE_DELIVERED as DELIVERED
from likewise.v1.webhooks_pb2 import DELIVERY_STATE_FAILED as FAILED
from likewise.v1.webhooks_pb2 import DELIVERY_STATE_PENDING as PENDING
from likewise_catalog.tables import catalogs, deliveries
from likewise_catalog.webhooks import registry
from likewise_catalog.webhooks.attempts import OUTAGE_STATUSES, Attempt
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument, NotFound
from likewise_runtime.events import cursors
from likewise_runtime.events.changes import newest
from likewise_runtime.events.cursors import Row
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.rpc.pages import LARGEST_PAGE, page
from likewise_runtime.storage.records import ROWS_PER_WRITE
from likewise_runtime.tables import changes

_GONE = 410
_FAILURES_OF_AN_OUTAGE = 3
_DAY_S = 24 * 3600

_D = deliveries.c
_WITH_CHANGES = deliveries.join(
    changes, (changes.c.catalog == _D.catalog) & (changes.c.number == _D.number)
)


def fill(sql: sa.Connection, webhook: Row) -> Row:
    """Makes the deliveries of the changes since the webhook's position."""
    last, c = newest(sql, webhook.catalog), changes.c
    if last <= webhook.position:
        return webhook
    same = map(sa.literal, (webhook.id, PENDING, time.time()))
    new = sa.select(c.catalog, c.number, *same).where(registry.unqueued(webhook), c.number <= last)
    names = ["catalog", "number", "webhook", "state", "queued"]
    sql.execute(deliveries.insert().from_select(names, new))
    return registry.change(sql, webhook, position=last)


def next_due(sql: sa.Connection, webhook: Row) -> Row | None:
    """The oldest change that is to be sent now, with its delivery's `attempts`."""
    query = sa.select(changes, _D.attempts).select_from(_WITH_CHANGES)
    due = query.where(_D.webhook == webhook.id, _D.state == PENDING, _D.not_before <= time.time())
    return sql.execute(due.order_by(_D.number).limit(1)).first()


def record(sql: sa.Connection, webhook: Row, due: Row, attempt: Attempt, patience: float) -> float:
    """Returns how long the receiver is to be left alone. `patience` is in seconds."""
    now, attempts = time.time(), due.attempts + 1
    waiting = deliveries.update().filter_by(webhook=webhook.id, state=PENDING)
    this = waiting.filter_by(number=due.number)
    outcome = {"attempts": attempts, "attempted": now, "status": attempt.status}
    if not attempt.error:
        sql.execute(this.values(**outcome, error="", state=DELIVERED))
        if webhook.failures >= _FAILURES_OF_AN_OUTAGE:
            sql.execute(waiting.where(_D.status.in_(OUTAGE_STATUSES)).values(not_before=0))
        registry.change(sql, webhook, failures=0, failing_since=0, error="")
        return 0
    spread = random.uniform(1, 1.2)
    retry = now + spread * attempt.retry_in(attempts)
    sql.execute(this.values(**outcome, error=attempt.error, not_before=retry))
    # A receiver that is down gets too few requests for each delivery to have had its own.
    overdue = (waiting if attempt.is_outage else this).where(_D.queued <= now - patience)
    sql.execute(overdue.values(state=FAILED, error=attempt.error))
    values: dict[str, Any] = {"failures": webhook.failures + 1, "error": attempt.error}
    if attempt.status == _GONE:
        values["pause_reason"] = "its receiver answered 410 Gone"
    registry.change(sql, webhook, **values, failing_since=webhook.failing_since or now)
    return spread * attempt.rest(webhook.failures + 1)


def replay(sql: sa.Connection, webhook: Row, change_ids: Sequence[str]) -> int:
    if len(change_ids) > LARGEST_PAGE:
        raise InvalidArgument(f"name at most {LARGEST_PAGE:,} changes, or none for all that failed")
    which: sa.ColumnElement[bool] = _D.state != DELIVERED
    if change_ids:
        which = _D.number.in_([cursors.number_of(one) for one in change_ids])
        query = sa.select(*changes.c["number", "nonce"]).select_from(_WITH_CHANGES)
        found = map(cursors.id_of, sql.execute(query.where(_D.webhook == webhook.id, which)))
        if missing := set(change_ids).difference(found):
            raise NotFound(f"the webhook {webhook.id} has no delivery of the change {min(missing)}")
    registry.change(sql, webhook, not_before=registry.AT_ONCE)
    again = deliveries.update().filter_by(webhook=webhook.id).where(which)
    fresh = {"state": PENDING, "queued": time.time(), "attempts": 0, "not_before": 0}
    return sql.execute(again.values(fresh)).rowcount


def list_page(
    sql: sa.Connection, webhook: Row, request: pb.ListDeliveriesRequest
) -> pb.ListDeliveriesResponse:
    of_change = [column for column in changes.c if column.name != "item_ids"]
    own = _D["state", "attempts", "attempted", "status", "error", "not_before"]
    query = sa.select(*of_change, *own).select_from(_WITH_CHANGES).where(_D.webhook == webhook.id)
    if request.state:
        query = query.where(_D.state == request.state)
    rows, token = page(sql, query, request, [_D.number], descending=True)
    return pb.ListDeliveriesResponse(
        deliveries=[_as_message(row, webhook) for row in rows], next_page_token=token
    )


def expire(context: Context) -> None:
    """Drops old changes, and their deliveries in whatever state."""
    before = time.time() - context.settings.change_days * _DAY_S
    with context.read() as sql:
        names = sql.scalars(sa.select(catalogs.c.name)).all()
        old = {name: cursors.expired(sql, name, before) for name in names}
    for catalog, numbers in old.items():
        for start in numbers[::ROWS_PER_WRITE]:
            with context.write(lazy=True) as tx:
                # Asked again, since the catalog may have been deleted and made anew.
                end = min(start + ROWS_PER_WRITE, cursors.expired(tx.sql, catalog, before).stop)
                for table in (deliveries, changes):
                    doomed = table.delete().filter_by(catalog=catalog).where(table.c.number < end)
                    tx.sql.execute(doomed)


def _as_message(row: Row, webhook: Row) -> pb.Delivery:
    is_retried = row.state == PENDING and row.attempts and not webhook.pause_reason
    rest = 0 if webhook.lease else webhook.not_before
    return pb.Delivery(
        change=cursors.as_message(row),
        item_count=row.item_count,
        state=row.state,
        attempts=row.attempts,
        attempt_time=timestamp(row.attempted) if row.attempted else None,
        status=row.status,
        error=row.error,
        retry_time=timestamp(max(row.not_before, rest, time.time())) if is_retried else None,
    )
