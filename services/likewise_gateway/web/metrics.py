"""Counts and times the web app's requests, and answers probes."""

import time

from prometheus_client import Counter, Histogram
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likewise_runtime.rpc.handlers import SECONDS_BUCKETS

_requests = Counter("likewise_http_requests", "Requests to the web app.", ["status"])
_durations = Histogram(
    "likewise_http_duration_seconds", "The time until a reply began.", buckets=SECONDS_BUCKETS
)


class Measuring:
    """Stands before the Host check, since a probe calls the pod by its address."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        for hundreds in (2, 3, 4, 5):
            _requests.labels(f"{hundreds}xx")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == "/healthz":
            return await PlainTextResponse("ok")(scope, receive, send)
        started, status = time.monotonic(), 500

        async def send_measured(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                _durations.observe(time.monotonic() - started)
            await send(message)

        try:
            return await self._app(scope, receive, send_measured)
        finally:
            _requests.labels(f"{status // 100}xx").inc()
