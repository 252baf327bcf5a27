"""What every RPC has in common: parsing, metrics, its span, and errors turned into statuses."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from prometheus_client import Counter, Histogram

from likewise_runtime.errors import InvalidArgument, ServiceError, status_of
from likewise_runtime.names import DEFAULT
from likewise_runtime.rpc import channels
from likewise_runtime.rpc.caller import Metadata
from likewise_runtime.telemetry import traces

log = logging.getLogger(__name__)

Behaviour = Callable[[Any, grpc.ServicerContext], Any]
"""Takes the bytes of a request and gives those of the reply; iterators where the RPC streams."""
Handlers = dict[str, Behaviour]
Guarded = Callable[[Callable[[], Any], grpc.ServicerContext, Metadata], Any]
"""Reads the request only when it has accepted the caller, so a stranger holds no thread."""
Guard = Callable[[MethodDescriptor, Behaviour], Guarded]
"""Puts the check of the caller in front of a behaviour."""

SECONDS_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)

_LONGEST_MESSAGE = 2000
_ROWS_THAT_FAIL_ALONE = (
    "likewise.v1.ItemInput",
    "likewise.v1.ItemPatch",
    "likewise.v1.AnswerInput",
)
_ALERTED_CODES = (
    *("OK", "INTERNAL", "UNAVAILABLE", "DEADLINE_EXCEEDED"),
    *("UNAUTHENTICATED", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED"),
)

_requests = Counter("likewise_rpc_requests", "RPCs that ended.", ["component", "method", "code"])
_durations = Histogram(
    "likewise_rpc_duration_seconds",
    "How long an RPC took.",
    ["component", "method", "type"],
    buckets=SECONDS_BUCKETS,
)


def handlers_of(descriptor: ServiceDescriptor, servicer: object) -> Handlers:
    """A servicer's methods, each given requests that `parse` has passed."""
    return {
        method.name: _typed(method, getattr(servicer, method.name))
        for method in descriptor.methods
        if hasattr(servicer, method.name)
    }


def _typed(method: MethodDescriptor, serve: Callable[..., Any]) -> Behaviour:
    parse = parser_of(method)

    def behaviour(data: Any, call: grpc.ServicerContext) -> Any:
        served = serve(map(parse, data) if method.client_streaming else parse(data), call)
        if method.server_streaming:
            return (reply.SerializeToString() for reply in served)
        return served.SerializeToString()

    return behaviour


def parser_of(method: MethodDescriptor) -> Callable[[bytes], Any]:
    """Reads a request, fills in the default names and refuses text that cannot be stored."""
    request_type = GetMessageClass(method.input_type)
    named = [name for name in ("catalog", "lens") if name in method.input_type.fields_by_name]

    def parse(data: bytes) -> Any:
        try:
            request = request_type.FromString(data)
        except DecodeError:
            raise InvalidArgument(f"the request is not a {method.input_type.name}") from None
        if b"\0" in data:
            _refuse_nul(request)
        for name in named:
            if getattr(request, name) == "":
                setattr(request, name, DEFAULT)
        return request

    return parse


def _refuse_nul(message: Message) -> None:
    for field, value in message.ListFields():
        values = value if field.is_repeated else [value]
        if field.type == field.TYPE_STRING and any("\0" in text for text in values):
            raise InvalidArgument(f"{field.name} holds a NUL character")
        if field.message_type and field.message_type.full_name not in _ROWS_THAT_FAIL_ALONE:
            is_map = field.message_type.GetOptions().map_entry
            entry = value.GetEntryClass() if is_map else None
            for part in [entry(key=k, value=v) for k, v in value.items()] if entry else values:
                _refuse_nul(part)


class Refusal(ServiceError):
    """The status of a failed call, which has been logged and counted."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def _observer(
    component: str, method: MethodDescriptor
) -> Callable[[str], AbstractContextManager[None]]:
    """Its block is one call, with the caller's `traceparent`. Every failure leaves as a Refusal."""
    name = f"{method.containing_service.full_name}/{method.name}"
    streams = method.client_streaming or method.server_streaming
    durations = _durations.labels(component, method.name, "stream" if streams else "unary")
    counts = {code: _requests.labels(component, method.name, code) for code in _ALERTED_CODES}

    @contextmanager
    def observed(cause: str) -> Iterator[None]:
        started, outcome = time.monotonic(), "CANCELLED"
        try:
            with traces.span(component, name, "SERVER", [cause]):
                yield
            outcome = "OK"
        except Exception as error:
            code, message = _status(name, error)
            outcome = code.name
            raise Refusal(code, message) from None
        finally:
            durations.observe(time.monotonic() - started)
            (counts.get(outcome) or _requests.labels(component, method.name, outcome)).inc()

    return observed


def direct(component: str, method: MethodDescriptor, behaviour: Behaviour) -> Behaviour:
    """A unary RPC for a caller in this process, who lends it the call that it is serving itself."""
    observed = _observer(component, method)

    def reply(request: bytes, call: grpc.ServicerContext) -> Any:
        with observed(traces.current()):
            return behaviour(request, call)

    return reply


def handler(
    component: str, method: MethodDescriptor, behaviour: Guarded
) -> "grpc.RpcMethodHandler[Any, Any]":
    observed = _observer(component, method)

    @contextmanager
    def served(call: grpc.ServicerContext) -> Iterator[Metadata]:
        metadata: Metadata = dict(call.invocation_metadata())
        # gRPC gives each call a context of its own, so nothing set here outlives the call.
        channels.deadline.set(time.monotonic() + call.time_remaining())
        try:
            with observed(str(metadata.get(traces.HEADER, ""))):
                yield metadata
        except Refusal as refusal:
            call.abort(refusal.code, str(refusal))

    def read(requests: Iterator[bytes]) -> bytes | Iterator[bytes]:
        request = requests if method.client_streaming else next(requests, None)
        if request is None:
            raise InvalidArgument("the call has no request")
        return request

    def reply(requests: Iterator[bytes], call: grpc.ServicerContext) -> Any:
        with served(call) as metadata:
            return behaviour(partial(read, requests), call, metadata)

    def replies(requests: Iterator[bytes], call: grpc.ServicerContext) -> Iterator[Any]:
        with served(call) as metadata:
            yield from behaviour(partial(read, requests), call, metadata)

    # On the wire one request is a stream of one, and gRPC does not wait for a stream's first.
    if method.server_streaming:
        return grpc.stream_stream_rpc_method_handler(replies)
    return grpc.stream_unary_rpc_method_handler(reply)


def _status(name: str, error: Exception) -> tuple[grpc.StatusCode, str]:
    if isinstance(error, grpc.RpcError) and not isinstance(error, grpc.Call):
        return grpc.StatusCode.CANCELLED, "the stream of requests broke off"
    code, message = status_of(error)
    if code == grpc.StatusCode.INTERNAL and not isinstance(error, grpc.RpcError | Refusal):
        log.exception("%s failed", name)
    else:
        log.info("%s ended with %s", name, code.name, extra={"trace_id": traces.trace_of(error)})
    # The message travels in a header, and gRPC drops the whole status when that is too long.
    return code, message.encode(errors="replace")[:_LONGEST_MESSAGE].decode(errors="ignore")
