"""Prometheus gauges of the deliveries that are not made."""

import time
from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily

from likewise.v1.webhooks_pb2 import DELIVERY_STATE_FAILED, DELIVERY_STATE_PENDING
from likewise_catalog.tables import deliveries, webhooks
from likewise_runtime.names import DEFAULT
from likewise_runtime.telemetry.gauges import MOST_SERIES, gauge

_STATES = {DELIVERY_STATE_PENDING: "pending", DELIVERY_STATE_FAILED: "failed"}


def webhook_gauges(sql: sa.Connection) -> Iterator[GaugeMetricFamily]:
    w, d = webhooks.c, deliveries.c
    worst = sa.select(w.catalog).group_by(w.catalog).order_by(sa.func.max(w.failures).desc())
    names = {DEFAULT, *sql.scalars(worst.limit(MOST_SERIES))}
    counts = {(name, state): 0 for name in names for state in _STATES.values()}
    waits = {(name,): 0.0 for name in names}
    by = w.catalog, w.pause_reason, d.state
    unmade = sa.select(*by, sa.func.count(), sa.func.min(d.queued)).group_by(*by)
    unmade = unmade.where(w.catalog.in_(names), d.webhook == w.id, d.state.in_(_STATES))
    for catalog, pause_reason, state, count, oldest in sql.execute(unmade):
        counts[catalog, _STATES[state]] += count
        if state == DELIVERY_STATE_PENDING and not pause_reason:
            waits[catalog,] = time.time() - oldest
    yield gauge("webhook_deliveries", "Deliveries that are not made.", ["catalog", "state"], counts)
    text = "How long the oldest pending delivery to an active webhook has waited."
    yield gauge("webhook_wait_seconds", text, ["catalog"], waits)
