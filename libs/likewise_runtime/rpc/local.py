"""Unary calls to a server of this process. They pass its guard and metrics, but no socket."""

import time
from collections.abc import Callable, Sequence
from contextvars import Context
from typing import Any, NoReturn

import grpc

from likewise_runtime.rpc.handlers import Refusal

Pairs = Sequence[tuple[str, str]]

running: dict[str, dict[str, "grpc.RpcMethodHandler[Any, Any]"]] = {}
"""The handlers of this process's servers, by address and then by the RPC's path."""


class LocalCall:
    """As much of a `grpc.ServicerContext` as unary RPCs use."""

    def __init__(self, metadata: Pairs, seconds: float) -> None:
        self.trailers: Pairs = ()
        self._metadata = metadata
        self._deadline = time.monotonic() + seconds

    def run(self, handler: Any, read: Callable[[], bytes]) -> bytes:
        """Fails with a Refusal. `read` gives the request, and is called once the guard agrees."""
        reply: bytes = Context().run(handler.stream_unary, iter(read, None), self)
        return reply

    def invocation_metadata(self) -> Pairs:
        return self._metadata

    def time_remaining(self) -> float:
        return max(0, self._deadline - time.monotonic())

    def is_active(self) -> bool:
        return self.time_remaining() > 0

    def set_trailing_metadata(self, trailers: Pairs) -> None:
        self.trailers = trailers

    def abort(self, code: grpc.StatusCode, message: str) -> NoReturn:
        raise Refusal(code, message)
