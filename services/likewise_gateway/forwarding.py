"""Forwards every public RPC to its service as bytes, working from the descriptors alone."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor

from likewise.stubs import SERVICES, descriptor_of
from likewise.v1 import common_pb2
from likewise_runtime.errors import Cancelled
from likewise_runtime.operation_service import OperationServicer
from likewise_runtime.records import Records
from likewise_runtime.rpc import Handlers, handler, handlers_of, shape_of

_NO_DEADLINE_S = 1e9


def role_of(method: MethodDescriptor) -> int:
    role: int = method.GetOptions().Extensions[common_pb2.role]  # type: ignore[index]
    return role


def public_services(
    records: Records, channel_to: Callable[[str], grpc.Channel]
) -> dict[ServiceDescriptor, Handlers]:
    operations = descriptor_of("operations")
    services = {operations: handlers_of(operations, OperationServicer(records))}
    for name in SERVICES:
        services[descriptor_of(name)] = {
            method.name: handler(method, _forwarder(channel_to(name), method))
            for method in descriptor_of(name).methods
            if role_of(method) not in (common_pb2.ROLE_UNSPECIFIED, common_pb2.ROLE_INTERNAL)
        }
    return services


def _forwarder(channel: grpc.Channel, method: MethodDescriptor) -> Callable[..., Any]:
    path = f"/{method.containing_service.full_name}/{method.name}"
    send = getattr(channel, shape_of(method))(path)

    def forward(request: Any, call: grpc.ServicerContext) -> Any:
        left = call.time_remaining()
        timeout = left if left is not None and left < _NO_DEADLINE_S else None
        if not (method.client_streaming or method.server_streaming):
            return send(request, timeout=timeout)
        started: Future[Any] = Future()
        if method.client_streaming:
            request = _relayed(request, started)
        onward = (send if method.server_streaming else send.future)(request, timeout=timeout)
        started.set_result(onward)
        if not call.add_callback(onward.cancel):
            onward.cancel()
        return onward if method.server_streaming else _result(onward)

    return forward


def _relayed(requests: Iterator[bytes], onward: "Future[Any]") -> Iterator[bytes]:
    """A stream that broke off must not reach the service as one that ended."""
    try:
        yield from requests
    except grpc.RpcError:
        onward.result().cancel()


def _result(onward: Any) -> Any:
    try:
        return onward.result()
    except grpc.FutureCancelledError:
        raise Cancelled("the call was cancelled") from None
