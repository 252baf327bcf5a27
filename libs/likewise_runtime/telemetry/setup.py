"""Switches on a process's logs, metrics port and trace exporter, as its settings say."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    disable_created_metrics,
    start_http_server,
)

from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.settings import Settings
from likewise_runtime.storage.records import Records
from likewise_runtime.telemetry import traces
from likewise_runtime.telemetry.gauges import Gauges
from likewise_runtime.telemetry.logs import configure_logs


@contextmanager
def observed(settings: Settings, records: Records, components: Sequence[str]) -> Iterator[None]:
    """`components` are the services in this process."""
    configure_logs(settings, components[0] if len(components) == 1 else "likewise")
    with ExitStack() as stack:
        if settings.metrics_port is not None:
            gauges = Gauges(records, components)
            stack.enter_context(_metrics_server(settings.host, settings.metrics_port, gauges))
        if settings.otlp_endpoint:
            try:
                from likewise_runtime.telemetry.otel import OtlpRecorder
            except ModuleNotFoundError:
                raise FailedPrecondition(
                    "LIKEWISE_OTLP_ENDPOINT needs OpenTelemetry: "
                    "in a clone, pip install '.[traces]'"
                ) from None
            recorder = OtlpRecorder(settings.otlp_endpoint, settings.trace_sample, components)
            stack.enter_context(closing(recorder))
            stack.enter_context(traces.exporting(recorder))
        yield


@contextmanager
def _metrics_server(host: str, port: int, gauges: Gauges) -> Iterator[None]:
    disable_created_metrics()  # type: ignore[no-untyped-call]
    registry = CollectorRegistry()
    registry.register(REGISTRY)
    registry.register(gauges)
    try:
        server, _ = start_http_server(port, host.strip("[]"), registry)
    except OSError as error:
        raise FailedPrecondition(
            f"metrics cannot be served on port {port} ({error.strerror}); set LIKEWISE_METRICS_PORT"
        ) from None
    try:
        yield
    finally:
        server.shutdown()
        server.server_close()
