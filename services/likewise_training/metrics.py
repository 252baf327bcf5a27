"""Prometheus gauges: each lens's live metric."""

import math
import time
from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily

from likewise.v1 import training_pb2 as pb
from likewise_runtime.names import DEFAULT
from likewise_runtime.telemetry.gauges import MOST_SERIES, gauge
from likewise_training.tables import states
from likewise_training.versions import Versions

_LABELS = ("catalog", "lens")


def gauges(sql: sa.Connection) -> Iterator[GaugeMetricFamily]:
    by = states.c.catalog, states.c.lens
    busiest = sa.select(*by).order_by(states.c.live_version.desc(), *by).limit(MOST_SERIES)
    lenses = [(DEFAULT, DEFAULT), *((catalog, lens) for catalog, lens in sql.execute(busiest))]
    live = {lens: Versions(sql, *lens).get() for lens in lenses}
    for name, text, read in (
        ("live_metric_version", "The live metric's version.", lambda metric: metric.version),
        ("live_metric_age_seconds", "The time since the live metric was trained.", _age),
        ("validation_accuracy", "The live metric's accuracy on held-out answers.", _accuracy),
    ):
        yield gauge(name, text, _LABELS, {lens: read(metric) for lens, metric in live.items()})


def _age(metric: pb.Metric) -> float:
    return time.time() - metric.create_time.seconds if metric.version else math.nan


def _accuracy(metric: pb.Metric) -> float:
    return metric.figures.accuracy.value if metric.figures.HasField("accuracy") else math.nan
