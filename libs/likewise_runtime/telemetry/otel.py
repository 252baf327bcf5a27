"""Sends spans to an OpenTelemetry collector. Imported only when one is configured."""

from collections.abc import Sequence

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import TraceIdRatioBased
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from likewise_runtime.errors import status_of
from likewise_runtime.telemetry.traces import HEADER, Kind

_EXPORT_S = 5
_W3C = TraceContextTextMapPropagator()


class OtlpRecorder:
    """Each component is a service of its own to the collector, also within one process."""

    def __init__(self, endpoint: str, sample: float, components: Sequence[str]) -> None:
        exporter = OTLPSpanExporter(f"{endpoint.rstrip('/')}/v1/traces", timeout=_EXPORT_S)
        self._processor = BatchSpanProcessor(exporter)
        self._tracers = {}
        for component in components:
            # The trace id alone decides, so services agree and a client cannot force recording.
            resource = Resource.create({"service.name": f"likewise-{component}"})
            provider = TracerProvider(TraceIdRatioBased(sample), resource, shutdown_on_exit=False)
            provider.add_span_processor(self._processor)
            self._tracers[component] = provider.get_tracer("likewise")

    def start(self, component: str, name: str, kind: Kind, causes: Sequence[str]) -> "_Span":
        parent, *others = [_W3C.extract({HEADER: cause}) for cause in causes] or [Context()]
        links = [trace.Link(trace.get_current_span(other).get_span_context()) for other in others]
        tracer = self._tracers.get(component) or trace.NoOpTracer()
        return _Span(tracer.start_span(name, parent, trace.SpanKind[kind], links=links))

    def close(self) -> None:
        """Sends what is left."""
        self._processor.shutdown()  # type: ignore[no-untyped-call]


class _Span:
    def __init__(self, span: trace.Span) -> None:
        self._span = span
        ids = span.get_span_context()
        self.traceparent = f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}"

    def end(self, error: Exception | None) -> None:
        if error:
            # Only the code: a message may quote a catalog's text.
            self._span.set_status(trace.StatusCode.ERROR, status_of(error)[0].name)
        self._span.end()
