"""A channel that completes requests, retries what is safe to retry and raises LikewiseError."""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any

import grpc

from likewise.errors import LikewiseError

_RETRY_AFTER_S = (0.1, 0.4, 1.5)


class ScopedChannel:
    """Has the four methods of `grpc.Channel` that generated stubs call."""

    def __init__(self, channel: grpc.Channel, address: str, scope: Mapping[str, str]) -> None:
        self._channel = channel
        self._address = address
        self._scope = scope

    def unary_unary(self, *method: Any, **codec: Any) -> Callable[..., Any]:
        send = self._channel.unary_unary(*method, **codec)

        def call(request: Any, **options: Any) -> Any:
            request = self._completed(request)
            # Every write carries a request_id by now, so sending it again is safe.
            pauses = list(_RETRY_AFTER_S)
            while True:
                try:
                    return send(request, **options)
                except grpc.RpcError as error:
                    if not pauses or error.code() != grpc.StatusCode.UNAVAILABLE:
                        raise self._failure(error) from None
                    time.sleep(pauses.pop(0))

        return call

    def unary_stream(self, *method: Any, **codec: Any) -> Callable[..., Any]:
        send = self._channel.unary_stream(*method, **codec)
        return lambda request, **options: self._replies(
            send(self._completed(request), **options), []
        )

    def stream_unary(self, *method: Any, **codec: Any) -> Callable[..., Any]:
        send = self._channel.stream_unary(*method, **codec)

        def call(requests: Iterable[Any], **options: Any) -> Any:
            raised: list[Exception] = []
            started: Future[Any] = Future()
            # Ending the stream early would pass a part off as the whole.
            sent = self._requests(requests, raised, lambda: started.result().cancel())
            started.set_result(reply := send.future(sent, **options))
            try:
                return reply.result()
            except (grpc.RpcError, grpc.FutureCancelledError) as error:
                raise raised[0] if raised else self._failure(error) from None

        return call

    def stream_stream(self, *method: Any, **codec: Any) -> Callable[..., Any]:
        send = self._channel.stream_stream(*method, **codec)

        def call(requests: Iterable[Any], **options: Any) -> Iterator[Any]:
            raised: list[Exception] = []
            return self._replies(send(self._requests(requests, raised), **options), raised)

        return call

    def _completed(self, request: Any) -> Any:
        copy = type(request)()
        copy.CopyFrom(request)
        for name, value in {**self._scope, "request_id": uuid.uuid4().hex}.items():
            if getattr(copy, name, None) == "":
                setattr(copy, name, value)
        return copy

    def _requests(
        self, requests: Iterable[Any], raised: list[Exception], abort: Callable[[], object] = bool
    ) -> Iterator[Any]:
        """gRPC reads requests in a thread of its own, and would only log the caller's errors."""
        try:
            yield from map(self._completed, requests)
        except Exception as error:
            raised.append(error)
            abort()

    def _replies(self, replies: Any, raised: list[Exception]) -> Iterator[Any]:
        try:
            yield from replies
        except grpc.RpcError as error:
            raise self._failure(error) from None
        finally:
            replies.cancel()
        if raised:
            raise raised[0]

    def _failure(self, error: Any) -> LikewiseError:
        message = error.details() or error.code().name
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            message = f"Likewise at {self._address} is not available: {message}"
        return LikewiseError(error.code(), message)
