"""Prometheus gauges: each catalog's size, and what people decided about its tags."""

import math
from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily

from likewise_catalog.tables import catalogs, tag_decisions
from likewise_catalog.webhooks.gauges import webhook_gauges
from likewise_runtime.telemetry.gauges import MOST_SERIES, gauge


def gauges(sql: sa.Connection) -> Iterator[GaugeMetricFamily]:
    largest = sa.select(catalogs).order_by(catalogs.c.item_count.desc(), catalogs.c.name)
    sizes = {(row.name,): row.item_count for row in sql.execute(largest.limit(MOST_SERIES))}
    yield gauge("items", "Items in a catalog.", ["catalog"], sizes)

    by = tag_decisions.c.catalog, tag_decisions.c.accepted
    counted = sql.execute(sa.select(*by, sa.func.count()).group_by(*by))
    counts = {(catalog, accepted): count for catalog, accepted, count in counted}
    decisions: dict[tuple[str, ...], float] = {}
    ratios: dict[tuple[str, ...], float] = {}
    for (name,) in sizes:
        yes, no = counts.get((name, True), 0), counts.get((name, False), 0)
        decisions |= {(name, "accepted"): yes, (name, "rejected"): no}
        ratios[name,] = yes / (yes + no) if yes + no else math.nan
    yield gauge("tag_decisions", "People's standing decisions.", ["catalog", "decision"], decisions)
    yield gauge("tag_acceptance_ratio", "The share of them that accept.", ["catalog"], ratios)
    yield from webhook_gauges(sql)
