"""Calls between services: each carries the service key, a deadline and the trace."""

import math
import secrets
import time
from contextvars import ContextVar
from typing import Any, Self, cast

import grpc

from likewise.stubs import CALL_SECONDS, open_channel
from likewise_runtime.settings import Settings
from likewise_runtime.telemetry import traces

_STREAM_SECONDS = 3600
_KEY_OF_THIS_PROCESS = secrets.token_urlsafe(32)

deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
"""When the caller of the RPC being served gives up, by `time.monotonic`."""


def service_key(settings: Settings) -> str:
    """Empty when keys are off. Services that share a process need none to be configured."""
    configured = settings.service_key.get_secret_value()
    return configured or (_KEY_OF_THIS_PROCESS if settings.admin_key else "")


def peer_channel(address: str, settings: Settings) -> grpc.Channel:
    channel = open_channel(address, proxied=False)
    return cast(grpc.Channel, _PeerChannel(channel, service_key(settings)))


class _PeerChannel:
    """Not an interceptor, which would cost a future for every unary call."""

    def __init__(self, channel: grpc.Channel, key: str) -> None:
        self._channel = channel
        self._metadata = [("authorization", f"Bearer {key}")] if key else []

    def unary_unary(self, *method: Any, **codec: Any) -> "_Method":
        return _Method(self._channel.unary_unary(*method, **codec), self._metadata, CALL_SECONDS)

    def unary_stream(self, *method: Any, **codec: Any) -> "_Method":
        return self._streaming(self._channel.unary_stream(*method, **codec))

    def stream_unary(self, *method: Any, **codec: Any) -> "_Method":
        return self._streaming(self._channel.stream_unary(*method, **codec))

    def stream_stream(self, *method: Any, **codec: Any) -> "_Method":
        return self._streaming(self._channel.stream_stream(*method, **codec))

    def _streaming(self, send: Any) -> "_Method":
        return _Method(send, self._metadata, _STREAM_SECONDS)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _Method:
    def __init__(self, send: Any, metadata: list[tuple[str, str]], seconds: float) -> None:
        self._send = send
        self._metadata = metadata
        self._seconds = seconds

    def __call__(self, request: Any, **options: Any) -> Any:
        return self._send(request, **self._completed(**options))

    def future(self, request: Any, **options: Any) -> Any:
        return self._send.future(request, **self._completed(**options))

    def _completed(self, timeout: float = 0, metadata: Any = (), **others: Any) -> dict[str, Any]:
        left = max(0, deadline.get() - time.monotonic())
        metadata = [*self._metadata, *metadata]
        if trace := traces.current():
            metadata.append((traces.HEADER, trace))
        return others | {"timeout": min(timeout or self._seconds, left), "metadata": metadata}
