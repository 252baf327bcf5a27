"""A catalog's webhooks."""

import secrets
import time
from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from likewise.v1 import webhooks_pb2 as pb
from likewise_catalog import catalogs
from likewise_catalog.tables import deliveries, webhooks
from likewise_catalog.webhooks.signatures import new_secret
from likewise_runtime.errors import AlreadyExists, FailedPrecondition, NotFound
from likewise_runtime.events.changes import newest
from likewise_runtime.events.cursors import Row, checked_types
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.tables import changes

_MOST_PER_CATALOG = 20
_OVERLAP_OF_SECRETS_S = 24 * 3600

AT_ONCE = sa.case((webhooks.c.lease == "", 0), else_=webhooks.c.not_before)
"""A `not_before` that ends a webhook's rest, but no sender's lease."""


def create(sql: sa.Connection, catalog: str, url: str, types: Iterable[str]) -> Row:
    if len(all_of(sql, catalog)) >= _MOST_PER_CATALOG:
        raise FailedPrecondition(f"a catalog has at most {_MOST_PER_CATALOG} webhooks")
    _require_unused(sql, catalog, url)
    insert = webhooks.insert().values(
        id=f"wh_{secrets.token_hex(6)}",
        catalog=catalog,
        url=url,
        types=checked_types(types),
        secret=new_secret(),
        position=newest(sql, catalog),
        created=time.time(),
    )
    return sql.execute(insert.returning(webhooks)).one()


def all_of(sql: sa.Connection, catalog: str) -> list[Row]:
    catalogs.require(sql, catalog)
    query = sa.select(webhooks).filter_by(catalog=catalog)
    return list(sql.execute(query.order_by(webhooks.c.created, webhooks.c.id)))


def require(sql: sa.Connection, catalog: str, webhook_id: str) -> Row:
    catalogs.require(sql, catalog)
    row = sql.execute(sa.select(webhooks).filter_by(catalog=catalog, id=webhook_id)).first()
    if row is None:
        raise NotFound(f"the catalog {catalog!r} has no webhook {webhook_id[:60]!r}")
    return row


def update(sql: sa.Connection, webhook: Row, url: str, request: pb.UpdateWebhookRequest) -> Row:
    values: dict[str, Any] = {"not_before": AT_ONCE}
    if url and url != webhook.url:
        _require_unused(sql, webhook.catalog, url)
        values |= {"url": url, "failures": 0, "failing_since": 0, "error": ""}
        waiting = deliveries.update().filter_by(webhook=webhook.id, state=pb.DELIVERY_STATE_PENDING)
        sql.execute(waiting.values(not_before=0))
    if request.types or request.all_types:
        values["types"] = [] if request.all_types else checked_types(request.types)
    if request.HasField("paused"):
        values["pause_reason"] = "an admin paused it" if request.paused else ""
    return change(sql, webhook, **values)


def change(sql: sa.Connection, webhook: Row, **values: Any) -> Row:
    update = webhooks.update().filter_by(id=webhook.id).values(values)
    return sql.execute(update.returning(webhooks)).one()


def delete(sql: sa.Connection, webhook: Row) -> None:
    sql.execute(deliveries.delete().filter_by(webhook=webhook.id))
    sql.execute(webhooks.delete().filter_by(id=webhook.id))


def rotate_secret(sql: sa.Connection, webhook: Row) -> Row:
    until = time.time() + _OVERLAP_OF_SECRETS_S
    return change(
        sql, webhook, secret=new_secret(), earlier_secret=webhook.secret, earlier_until=until
    )


def secrets_of(webhook: Row) -> list[str]:
    earlier = [webhook.earlier_secret] if webhook.earlier_until > time.time() else []
    return [webhook.secret, *earlier]


def pause_restored(sql: sa.Connection) -> None:
    """A copy that someone restores to try something out must not speak to the shop's receivers."""
    active = webhooks.update().filter_by(pause_reason="")
    sql.execute(active.values(pause_reason="it was restored from a backup"))


def as_message(sql: sa.Connection, webhook: Row) -> pb.Webhook:
    def count(state: int) -> int:
        these = sa.select(sa.func.count()).select_from(deliveries)
        return sql.scalar(these.filter_by(webhook=webhook.id, state=state)) or 0

    new = sql.scalar(sa.select(sa.func.count()).where(unqueued(webhook))) or 0
    return pb.Webhook(
        id=webhook.id,
        url=webhook.url,
        types=webhook.types,
        pause_reason=webhook.pause_reason,
        error=webhook.error,
        failing_since=timestamp(webhook.failing_since) if webhook.failures else None,
        pending_count=count(pb.DELIVERY_STATE_PENDING) + new,
        failed_count=count(pb.DELIVERY_STATE_FAILED),
        create_time=timestamp(webhook.created),
    )


def unqueued(webhook: Row) -> sa.ColumnElement[bool]:
    """The changes that a webhook is to get, and has no deliveries for yet."""
    c = changes.c
    new = sa.and_(c.catalog == webhook.catalog, c.number > webhook.position)
    return new & c.type.in_(webhook.types) if webhook.types else new


def _require_unused(sql: sa.Connection, catalog: str, url: str) -> None:
    if other := sql.scalar(sa.select(webhooks.c.id).filter_by(catalog=catalog, url=url)):
        raise AlreadyExists(f"the webhook {other} has that URL already; change its types instead")
