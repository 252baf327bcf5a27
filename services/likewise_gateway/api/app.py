"""Takes the API's requests from the HTTP port, and leaves the rest to the web app."""

import time

from prometheus_client import Counter, Histogram
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from likewise_gateway.api import connect, openapi, routes
from likewise_gateway.api.calls import Calls
from likewise_gateway.api.failures import Code, Failure, failure_of
from likewise_gateway.api.storefront import Storefront
from likewise_gateway.web.guards import UNKNOWN_HOST, Site
from likewise_runtime.rpc.handlers import SECONDS_BUCKETS
from likewise_runtime.settings import Settings

RPC_PREFIX = "/likewise.v1."
OPENAPI_PATH = "/openapi.json"

_HEADERS = [
    (b"content-security-policy", b"default-src 'none'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
]
_ALERTED_STATUSES = ("200", "401", "403", "429", "500", "503", "504")

_requests = Counter("likewise_api_requests", "Requests to the HTTP API.", ["route", "status"])
_durations = Histogram(
    "likewise_api_duration_seconds",
    "The time until the HTTP API's reply began.",
    ["route"],
    buckets=SECONDS_BUCKETS,
)


class Api:
    def __init__(self, pages: ASGIApp, calls: Calls, settings: Settings) -> None:
        self._pages = pages
        self._calls = calls
        self._site = Site(settings)
        self._storefront = Storefront(calls, self._site)
        # The API reads no cookie, so with keys on, a page under a foreign name gains nothing.
        self._any_host = bool(settings.admin_key)
        for name in ("rpc", *(route.name for route in routes.ROUTES)):
            _durations.labels(name)
            for status in _ALERTED_STATUSES:
                _requests.labels(name, status)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path: str = scope["path"]
        if not (path.startswith((routes.PREFIX, RPC_PREFIX)) or path == OPENAPI_PATH):
            return await self._pages(scope, receive, send)
        started, request = time.monotonic(), Request(scope, receive)
        route = routes.matching(request)
        try:
            response = await self._answer(request, route)
        except Exception as error:
            response = failure_of(error).response()
        name = route.name if route else "rpc" if path.startswith(RPC_PREFIX) else "other"
        _durations.labels(name).observe(time.monotonic() - started)
        _requests.labels(name, str(response.status_code)).inc()
        response.raw_headers += _HEADERS
        response.headers.setdefault("cache-control", "no-store")
        response.headers.setdefault("cross-origin-resource-policy", "same-origin")
        return await response(scope, receive, send)

    async def _answer(self, request: Request, route: routes.Route | None) -> Response:
        if not (self._any_host or self._site.answers_to(request)):
            raise Failure(Code.INVALID_ARGUMENT, UNKNOWN_HOST)
        if route:
            return await self._storefront.answer(request, route)
        if (path := request.scope["path"]) == OPENAPI_PATH:
            return await openapi.response()
        if not path.startswith(RPC_PREFIX):
            raise Failure(Code.NOT_FOUND, f"there is no such route; {OPENAPI_PATH} lists them")
        if request.method != "GET" and self._site.is_foreign(request):
            raise Failure(
                Code.PERMISSION_DENIED,
                f"another site's page may call only the routes under {routes.PREFIX}catalogs, "
                "with a publishable key",
            )
        return await connect.answer(self._calls, request)
