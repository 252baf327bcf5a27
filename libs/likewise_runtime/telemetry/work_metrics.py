"""Counts and traces the background work of a service: its events and its operations."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import grpc
from prometheus_client import Counter, Histogram

from likewise_runtime.errors import is_transient, status_of
from likewise_runtime.telemetry import traces

_events = Counter(
    "likewise_events_handled", "Batches of events handled.", ["component", "topic", "outcome"]
)
_operations = Counter(
    "likewise_operations", "Runs of operations.", ["component", "kind", "outcome"]
)
_durations = Histogram(
    "likewise_operation_duration_seconds",
    "How long a run of an operation took.",
    ["component", "kind"],
    buckets=(0.1, 0.5, 2, 5, 15, 60, 300, 900, 3600, 14400),
)


def declare(component: str, topics: Iterable[str], kinds: Iterable[str]) -> None:
    """Starts each series at zero: Prometheus sees no increase in a series that begins at one."""
    for topic, outcome in itertools.product(topics, ("ok", "failed")):
        _events.labels(component, topic, outcome)
    for kind, outcome in itertools.product(kinds, ("ok", "failed", "retried", "stopped")):
        _operations.labels(component, kind, outcome)
        _durations.labels(component, kind)


@contextmanager
def handling(component: str, topic: str, parents: Sequence[str]) -> Iterator[None]:
    """Around the handler of a batch of events. `parents` are the traces stored with the events."""
    outcome = "failed"
    try:
        with traces.span(component, f"handle {topic}", "CONSUMER", parents):
            yield
        outcome = "ok"
    finally:
        _events.labels(component, topic, outcome).inc()


@contextmanager
def performing(component: str, kind: str, trace: str) -> Iterator[None]:
    """Around one run of a job. `trace` is the one stored with the operation."""
    outcome = "stopped"
    try:
        timed = _durations.labels(component, kind).time()
        with timed, traces.span(component, f"run {kind}", "INTERNAL", [trace]):
            yield
        outcome = "ok"
    except Exception as error:
        if (code := status_of(error)[0]) != grpc.StatusCode.CANCELLED:
            outcome = "retried" if is_transient(code) else "failed"
        raise
    finally:
        _operations.labels(component, kind, outcome).inc()
