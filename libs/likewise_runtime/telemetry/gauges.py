"""Gauges that are read from SQL at each scrape, so that they survive restarts and replicas agree.

A service adds its own with `gauges(sql)` in its `metrics.py`.
"""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import TypeVar

import sqlalchemy as sa
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from likewise.v1 import operations_pb2 as pb
from likewise_runtime.events.dead_letters import IS_DEAD
from likewise_runtime.storage.records import Records
from likewise_runtime.tables import operations, outbox

log = logging.getLogger(__name__)

MOST_SERIES = 100
"""Catalogs and lenses are named by users, so a gauge reports about this many at most."""

Key = TypeVar("Key", bound=Sequence[str])
Reader = Callable[[sa.Connection], Iterable[GaugeMetricFamily]]


def gauge(
    name: str, text: str, labels: Sequence[str], values: Mapping[Key, float]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"likewise_{name}", text, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family


class Gauges(Collector):
    def __init__(self, records: Records, components: Sequence[str]) -> None:
        self._records = records
        self._readers = {component: _reader_of(component) for component in components}

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families: dict[str, GaugeMetricFamily] = {}
        up: dict[tuple[str, ...], float] = {}
        for component, read in self._readers.items():
            try:
                with self._records.read() as sql:
                    found = [*_backlog(sql, component), *read(sql)]
            except Exception as error:
                # The counters matter most while the database is down, so the scrape goes on.
                log.warning("the gauges of %s cannot be read: %s", component, error)
                found = []
            up[component,] = bool(found)
            for family in found:
                if families.setdefault(family.name, family) is not family:
                    families[family.name].samples += family.samples
        yield from families.values()
        yield gauge("gauges_up", "Whether the database could be read.", ["component"], up)


def _reader_of(component: str) -> Reader:
    name = f"likewise_{component}.metrics"
    module = import_module(name) if find_spec(name) else None
    return getattr(module, "gauges", lambda _: [])


def _backlog(sql: sa.Connection, component: str) -> Iterator[GaugeMetricFamily]:
    waiting = sa.select(
        sa.func.count().filter(~IS_DEAD, outbox.c.entry == ""),
        sa.func.count().filter(~IS_DEAD),
        sa.func.count().filter(IS_DEAD),
        sa.func.min(outbox.c.origin).filter(~IS_DEAD),
    )
    depth, lag, dead, oldest = sql.execute(waiting.where(outbox.c.consumer == component)).one()
    age = 0 if oldest is None else time.time() - oldest
    for name, text, value in (
        ("outbox_depth", "Waiting events that no Redis stream carries.", depth),
        ("stream_lag", "Events that the service has yet to handle.", lag),
        ("oldest_pending_seconds", "The age of the request behind the oldest such event.", age),
        ("dead_letters", "Events that the service has given up on.", dead),
    ):
        yield gauge(name, text, ["component"], {(component,): value})
    states = {"pending": pb.OPERATION_STATE_PENDING, "running": pb.OPERATION_STATE_RUNNING}
    count = sa.select(sa.func.count()).select_from(operations).filter_by(service=component)
    yield gauge(
        "operations_open",
        "Operations that have not ended.",
        ["component", "state"],
        {
            (component, name): sql.scalar(count.filter_by(state=s)) or 0
            for name, s in states.items()
        },
    )
