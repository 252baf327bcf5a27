"""gRPC servers with health and reflection, and what every RPC has in common."""

import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from likewise.stubs import MESSAGE_OPTIONS
from likewise_runtime.errors import FailedPrecondition, status_of
from likewise_runtime.names import DEFAULT

log = logging.getLogger(__name__)

Handlers = dict[str, "grpc.RpcMethodHandler[Any, Any]"]

_THREADS = 128
_LONGEST_MESSAGE = 2000


class Server:
    """Binds at once, so that its address is known before its services are built."""

    def __init__(self, name: str, port: int = 0) -> None:
        pool = ThreadPoolExecutor(_THREADS, thread_name_prefix=name)
        self._server = grpc.server(pool, options=[*MESSAGE_OPTIONS, ("grpc.so_reuseport", 0)])
        try:
            self.address = f"127.0.0.1:{self._server.add_insecure_port(f'127.0.0.1:{port}')}"
        except RuntimeError:
            raise FailedPrecondition(f"port {port} is in use; choose another with --port") from None
        # A pool of its own lets health checks through while every other thread is busy.
        self._health = health.HealthServicer()
        self._health.Check = _OwnPool(self._health.Check)  # type: ignore[method-assign]

    def start(self, services: Mapping[ServiceDescriptor, Handlers]) -> None:
        names = [descriptor.full_name for descriptor in services]
        for name, handlers in zip(names, services.values(), strict=True):
            self._server.add_generic_rpc_handlers(
                [grpc.method_handlers_generic_handler(name, handlers)]
            )
            self._health.set(name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names += [health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, self._server)
        self._server.start()

    def stop(self, grace: float = 0) -> None:
        self._health.enter_graceful_shutdown()
        self._server.stop(grace).wait()


class _OwnPool:
    def __init__(self, method: Callable[[Any, Any], Any]) -> None:
        self._method = method
        self.experimental_thread_pool = ThreadPoolExecutor(2, thread_name_prefix="health")

    def __call__(self, request: Any, call: Any) -> Any:
        return self._method(request, call)


def handlers_of(descriptor: ServiceDescriptor, servicer: object) -> Handlers:
    """A servicer's methods, with default names filled in and errors turned into statuses."""
    return {
        method.name: _typed_handler(method, getattr(servicer, method.name))
        for method in descriptor.methods
        if hasattr(servicer, method.name)
    }


def _typed_handler(
    method: MethodDescriptor, behaviour: Callable[..., Any]
) -> "grpc.RpcMethodHandler[Any, Any]":
    request_type = GetMessageClass(method.input_type)
    named = [name for name in ("catalog", "lens") if name in method.input_type.fields_by_name]

    def parse(data: bytes) -> Any:
        request = request_type.FromString(data)
        for name in named:
            if getattr(request, name) == "":
                setattr(request, name, DEFAULT)
        return request

    return handler(method, behaviour, parse, lambda reply: reply.SerializeToString())


def handler(
    method: MethodDescriptor,
    behaviour: Callable[..., Any],
    parse: Callable[[bytes], Any] | None = None,
    serialise: Callable[[Any], bytes] | None = None,
) -> "grpc.RpcMethodHandler[Any, Any]":
    """Without `parse` and `serialise`, `behaviour` takes and gives bytes."""

    def reply(request: Any, call: grpc.ServicerContext) -> Any:
        try:
            return behaviour(request, call)
        except Exception as error:
            _abort(method, call, error)

    def replies(request: Any, call: grpc.ServicerContext) -> Iterator[Any]:
        try:
            yield from behaviour(request, call)
        except Exception as error:
            _abort(method, call, error)

    make = getattr(grpc, f"{shape_of(method)}_rpc_method_handler")
    made: grpc.RpcMethodHandler[Any, Any] = make(
        replies if method.server_streaming else reply, parse, serialise
    )
    return made


def shape_of(method: MethodDescriptor) -> str:
    """gRPC's name for a method's kind, such as "unary_stream"."""
    sides = method.client_streaming, method.server_streaming
    return "_".join("stream" if streaming else "unary" for streaming in sides)


def _abort(method: MethodDescriptor, call: grpc.ServicerContext, error: Exception) -> NoReturn:
    code, message = status_of(error)
    if code == grpc.StatusCode.INTERNAL and not isinstance(error, grpc.RpcError):
        log.exception("%s failed", method.full_name)
    # The message travels in a header, and gRPC drops the whole status when that is too long.
    call.abort(code, message.encode(errors="replace")[:_LONGEST_MESSAGE].decode(errors="ignore"))
