"""Forwards every public RPC to its service as bytes, working from the descriptors alone."""

from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor

from likewise.stubs import CALL_SECONDS, STREAM_SECONDS, descriptor_of
from likewise.v1.common_pb2 import ROLE_ADMIN, ROLE_READER
from likewise_gateway.grants import current_caller
from likewise_gateway.policy import role_of
from likewise_runtime.errors import Cancelled
from likewise_runtime.rpc.caller import ANNOTATOR_HEADER
from likewise_runtime.rpc.handlers import Behaviour, Handlers


def forwarders(service: str, channel: grpc.Channel) -> Handlers:
    return {
        method.name: _forwarder(channel, method)
        for method in descriptor_of(service).methods
        if ROLE_READER <= role_of(method) <= ROLE_ADMIN
    }


def _forwarder(channel: grpc.Channel, method: MethodDescriptor) -> Behaviour:
    path = f"/{method.containing_service.full_name}/{method.name}"
    sides = method.client_streaming, method.server_streaming
    send = getattr(channel, "_".join("stream" if side else "unary" for side in sides))(path)

    def forward(request: Any, call: grpc.ServicerContext) -> Any:
        caller = current_caller.get()
        bound = caller.answers_only_as_themselves
        metadata = [(ANNOTATOR_HEADER, caller.grant.name.encode())] if bound else []
        # The channel shortens either deadline to the caller's.
        if not any(sides):
            return send(request, timeout=CALL_SECONDS, metadata=metadata)
        relay = Relay()
        requests = relay.requests(request) if method.client_streaming else request
        start = send if method.server_streaming else send.future
        onward = start(requests, timeout=STREAM_SECONDS, metadata=metadata)
        relay.onward.set_result(onward)
        if not call.add_callback(onward.cancel):
            onward.cancel()
        return relay.replies() if method.server_streaming else relay.result()

    return forward


class Relay:
    """A stream that broke off or was refused must not reach the service as one that ended."""

    def __init__(self) -> None:
        self.onward: Future[Any] = Future()
        self._failure: Exception | None = None

    def requests(self, requests: Iterator[bytes]) -> Iterator[bytes]:
        try:
            yield from requests
        except Exception as error:
            self.fail(error)

    def fail(self, error: Exception) -> None:
        self._failure = error
        self.onward.result().cancel()

    def replies(self) -> Iterator[bytes]:
        try:
            yield from self.onward.result()
        except grpc.RpcError as error:
            raise self._failure or error from None

    def result(self) -> Any:
        try:
            return self.onward.result().result()
        except grpc.FutureCancelledError:
            raise self._failure or Cancelled("the call was cancelled") from None
