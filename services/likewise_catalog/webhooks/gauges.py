"""Prometheus gauges of the deliveries that are not made."""

import time
from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily

from likewise.v1.webhooks_pb2 import DELIVERY_STATE_FAILED, DELIVERY_STATE_PENDING
from likewise_catalog.tables import deliveries, webhooks
from likewise_runtime.telemetry.gauges import MOST_SERIES, gauge

_STATES = {"pending": DELIVERY_STATE_PENDING, "failed": DELIVERY_STATE_FAILED}


def webhook_gauges(sql: sa.Connection) -> Iterator[GaugeMetricFamily]:
    counts: dict[tuple[str, ...], float] = {}
    ages: dict[tuple[str, ...], float] = {}
    first = sa.select(webhooks).order_by(webhooks.c.failures.desc(), webhooks.c.id)
    for webhook in sql.execute(first.limit(MOST_SERIES)).all():
        key = webhook.catalog, webhook.id
        totals = sa.select(sa.func.count(), sa.func.min(deliveries.c.queued))
        totals = totals.where(deliveries.c.webhook == webhook.id)
        for name, state in _STATES.items():
            counts[*key, name], oldest = sql.execute(
                totals.where(deliveries.c.state == state)
            ).one()
            if state == DELIVERY_STATE_PENDING:
                ages[key] = time.time() - oldest if oldest and not webhook.pause_reason else 0
    labels = ["catalog", "webhook"]
    yield gauge("webhook_deliveries", "Deliveries that are not made.", [*labels, "state"], counts)
    text = "How long an active webhook's oldest pending delivery has waited."
    yield gauge("webhook_wait_seconds", text, labels, ages)
