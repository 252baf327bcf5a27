"""Prometheus gauges: the answers of each lens."""

from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily

from likewise_runtime.names import DEFAULT
from likewise_runtime.telemetry.gauges import MOST_SERIES, gauge
from likewise_triplets.answers import STANDING
from likewise_triplets.tables import answers


def gauges(sql: sa.Connection) -> Iterator[GaugeMetricFamily]:
    by = answers.c.catalog, answers.c.lens
    counted = sa.select(*by, sa.func.count()).where(STANDING).group_by(*by)
    rows = sql.execute(counted.order_by(sa.func.count().desc(), *by).limit(MOST_SERIES))
    counts = {(DEFAULT, DEFAULT): 0} | {(catalog, lens): count for catalog, lens, count in rows}
    yield gauge("answers", "Answers that have not been undone.", ["catalog", "lens"], counts)
