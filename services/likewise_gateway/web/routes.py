"""Turns plain functions of a Visit into routes."""

from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from likewise_formats.limits import MIB
from likewise_gateway.web.guards import check_csrf_token
from likewise_gateway.web.identity import identify
from likewise_gateway.web.visit import Visit

View = Callable[[Visit], Response]

_FORM_BYTES = MIB
_FORM_FIELDS = 5000


class Area:
    """The routes of one part of the app. Views block on gRPC, so each runs in a thread."""

    def __init__(self, prefix: str = "/c/{catalog}") -> None:
        self.routes: list[Route] = []
        self._prefix = prefix

    def get(self, path: str) -> Callable[[View], View]:
        return self._route("GET", path, 0)

    def post(self, path: str, *, file_bytes: int = 0) -> Callable[[View], View]:
        """`file_bytes` is the size of the largest file that the view takes."""
        return self._route("POST", path, file_bytes)

    def _route(self, method: str, path: str, file_bytes: int) -> Callable[[View], View]:
        def add(view: View) -> View:
            async def endpoint(request: Request) -> Response:
                identity = await run_in_threadpool(identify, request)
                if method == "GET":
                    return await run_in_threadpool(view, Visit(request, identity, FormData()))
                _check_size(request, file_bytes)
                files = 1 if file_bytes else 0
                async with request.form(max_files=files, max_fields=_FORM_FIELDS) as form:
                    check_csrf_token(request, form.get("csrf"))
                    return await run_in_threadpool(view, Visit(request, identity, form))

            self.routes.append(Route(self._prefix + path, endpoint, methods=[method]))
            return view

        return add


def _check_size(request: Request, file_bytes: int) -> None:
    if "transfer-encoding" in request.headers:
        raise HTTPException(411, "Send the request with a Content-Length.")
    if int(request.headers.get("content-length", 0)) > file_bytes + _FORM_BYTES:
        limit = (file_bytes or _FORM_BYTES) // MIB
        raise HTTPException(413, f"That is larger than the limit of {limit:,} MiB.")
