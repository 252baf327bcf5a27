"""Prometheus gauges: the sorting answers and random checks of each lens."""

from collections.abc import Iterator

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily

from likewise_hierarchy.tables import sort_questions
from likewise_runtime.names import DEFAULT
from likewise_runtime.telemetry.gauges import MOST_SERIES, gauge


def gauges(sql: sa.Connection) -> Iterator[GaugeMetricFamily]:
    c = sort_questions.c
    by, answers = (c.catalog, c.lens), sa.func.sum(c.answer_count)
    query = sa.select(*by, answers, sa.func.count(c.agreed)).group_by(*by)
    rows = sql.execute(query.order_by(answers.desc(), *by).limit(MOST_SERIES)).all()
    for at, (name, meaning) in enumerate(
        (
            ("sort_answers", "Sorting answers and imported placements that have not been undone."),
            ("sort_checks", "Random checks among them, on which the menu's estimate rests."),
        )
    ):
        counts = {(DEFAULT, DEFAULT): 0} | {(row[0], row[1]): row[2 + at] for row in rows}
        yield gauge(name, meaning, ["catalog", "lens"], counts)
