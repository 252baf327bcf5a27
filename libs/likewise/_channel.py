"""A channel that completes requests, retries what is safe to retry and raises LikewiseError."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from typing import Any

import grpc

from likewise import _interruption
from likewise._interruption import covered, pause
from likewise.errors import LikewiseError
from likewise.stubs import RETRY_HEADER, STREAM_SECONDS

_RETRY_AFTER_S = (0.1, 0.4, 1.5)
_PATIENCE_WITH_RATE_LIMIT_S = 10
_STREAMS_OF_STATES = ("/WatchOperation", "/Settle")
"""Each of their replies replaces the one before, so they can begin again at any point."""
_FEED = "/WatchChanges"
"""It goes on from the cursor of its last reply, and is worth waiting out an outage for."""
_FEED_RETRY_AFTER_S = (*_RETRY_AFTER_S, *[3.0] * 200)


class ScopedChannel:
    """Has the four methods of `grpc.Channel` that generated stubs call."""

    def __init__(
        self,
        channel: grpc.Channel,
        address: str,
        scope: Mapping[str, str],
        headers: Sequence[tuple[str, str]],
        timeout: float,
    ) -> None:
        self._channel = channel
        self._address = address
        self._scope = scope
        self._headers = headers
        self._timeout = timeout

    def unary_unary(self, *method: Any, **codec: Any) -> Callable[..., Any]:
        send = self._channel.unary_unary(*method, **codec)

        def call(request: Any, **options: Any) -> Any:
            request, retries = self._completed(request), _Retries()
            # Every write carries a request_id by now, so sending it again is safe.
            while True:
                given = self._options(options, self._timeout)
                try:
                    # Only a future can be cancelled, and it costs a further thread.
                    if _interruption.current.get():
                        return covered(send.future(request, **given)).result()
                    return send(request, **given)
                except grpc.RpcError as error:
                    if not retries.wait_after(error):
                        raise self._failure(error) from None

        return call

    def unary_stream(self, path: str, **codec: Any) -> Callable[..., Any]:
        send = self._channel.unary_stream(path, **codec)
        is_feed = path.endswith(_FEED)
        resumes = is_feed or path.endswith(_STREAMS_OF_STATES)

        def call(request: Any, **options: Any) -> Iterator[Any]:
            request, retries, begun = self._completed(request), _Retries(), False
            # Whoever has a cursor has reached this server before.
            if is_feed and request.cursor not in ("", "now"):
                retries = _Retries(_FEED_RETRY_AFTER_S)
            while True:
                given = self._options(options, None if is_feed else STREAM_SECONDS)
                replies = covered(send(request, **given))
                try:
                    for reply in replies:
                        begun, retries = True, _Retries()
                        if is_feed:
                            request.cursor, retries = reply.cursor, _Retries(_FEED_RETRY_AFTER_S)
                        yield reply
                    return
                except grpc.RpcError as error:
                    if (begun and not resumes) or not retries.wait_after(error):
                        raise self._failure(error) from None
                finally:
                    replies.cancel()

        return call

    def stream_unary(self, *method: Any, **codec: Any) -> Callable[..., Any]:
        send = self._channel.stream_unary(*method, **codec)

        def call(requests: Iterable[Any], **options: Any) -> Any:
            raised: list[Exception] = []
            started: Future[Any] = Future()
            # Ending the stream early would pass a part off as the whole.
            sent = self._requests(requests, raised, lambda: started.result().cancel())
            started.set_result(reply := covered(send.future(sent, **self._options(options))))
            try:
                return reply.result()
            except (grpc.RpcError, grpc.FutureCancelledError) as error:
                raise raised[0] if raised else self._failure(error) from None

        return call

    def stream_stream(self, *method: Any, **codec: Any) -> Callable[..., Any]:
        send = self._channel.stream_stream(*method, **codec)

        def call(requests: Iterable[Any], **options: Any) -> Iterator[Any]:
            raised: list[Exception] = []
            sent = self._requests(requests, raised)
            return self._replies(covered(send(sent, **self._options(options))), raised)

        return call

    def _options(
        self, given: Mapping[str, Any], timeout: float | None = STREAM_SECONDS
    ) -> dict[str, Any]:
        metadata = [*self._headers, *given.get("metadata", ())]
        return {"timeout": timeout, **given, "metadata": metadata}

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
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            message = f"Likewise at {self._address} did not answer in time: {message}"
        return LikewiseError(error.code(), message)


class _Retries:
    def __init__(self, pauses: Sequence[float] = _RETRY_AFTER_S) -> None:
        self._pauses = list(pauses)
        self._patience: float = _PATIENCE_WITH_RATE_LIMIT_S

    def wait_after(self, error: Any) -> bool:
        """Sleeps, if the call is worth another try."""
        if error.code() == grpc.StatusCode.UNAVAILABLE and self._pauses:
            pause(self._pauses.pop(0))
            return True
        asked = dict(error.trailing_metadata() or ()).get(RETRY_HEADER)
        if asked is None or (seconds := int(asked) / 1000) > self._patience:
            return False
        self._patience -= seconds
        pause(seconds)
        return True
