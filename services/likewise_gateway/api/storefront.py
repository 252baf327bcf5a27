"""Answers the storefront's routes: who may ask from where, and what caches may keep."""

import asyncio
import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request
from starlette.responses import Response

from likewise.stubs import descriptor_of
from likewise.v1 import storefront_pb2 as pb
from likewise_gateway import publishable_keys
from likewise_gateway.api import bodies, replies, routes
from likewise_gateway.api.calls import Call, Calls
from likewise_gateway.api.failures import Code, Failure, failure_of
from likewise_gateway.api.routes import Route
from likewise_gateway.image_tickets import PREFIX as TICKET_PREFIX
from likewise_gateway.storefront import PHOTO_BYTES
from likewise_gateway.web.guards import YEAR_S, Site
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.rpc.caller import ORIGIN_HEADER, bearer_of

FRESH_SECONDS = 60

_SERVICE = descriptor_of("storefront").full_name
_CALL_SECONDS = 120
_UPLOAD_SECONDS = 60
_MOST_UPLOADS = 32
_FORM_BYTES = 4096
_ANYWHERE = {"access-control-allow-origin": "*", "cross-origin-resource-policy": "cross-origin"}


class Storefront:
    def __init__(self, calls: Calls, site: Site) -> None:
        self._calls = calls
        self._site = site
        self._uploads = asyncio.Semaphore(_MOST_UPLOADS)

    async def answer(self, request: Request, route: Route) -> Response:
        query = routes.query_of(request)
        key = _key_of(request, query, route)
        is_public = key.startswith(publishable_keys.PREFIX)
        is_foreign = route is not routes.IMAGE and self._site.is_foreign(request)
        if is_foreign and not is_public:
            raise Failure(
                Code.PERMISSION_DENIED,
                "another site's page needs a publishable key: add key=lwp_... to the address",
            )
        origin = request.headers.get("origin", "") if is_foreign else ""
        metadata = self._calls.metadata_of(request, key, **{ORIGIN_HEADER: origin})

        async def call(rpc: str, message: Any, write: Callable[[bytes], Any] = bytes) -> Any:
            asked = Call(f"/{_SERVICE}/{rpc}", metadata, _CALL_SECONDS)
            return await self._calls.unary(asked, message.SerializeToString, write)

        check = pb.CheckStorefrontRequest(catalog=request.path_params["catalog"])
        try:
            try:
                message = await self._message(request, route, query)
            except (InvalidArgument, Failure):
                # Only those whom the key lets in may learn what else is wrong.
                await call("CheckStorefront", check)
                raise
            if request.method == "OPTIONS":
                await call("CheckStorefront", check)
                response = _preflight(request, route)
            else:
                write = partial(replies.body_of, route, self._site.origin_of(request))
                response = _cacheable(request, route, *await call(route.rpc, message, write))
        except Exception as error:
            response = failure_of(error).response()
        # The gateway checks the origin right after the key, so any other outcome has passed it.
        if origin and response.status_code not in (401, 403):
            response.headers["access-control-allow-origin"] = origin
            response.headers["access-control-expose-headers"] = "etag, retry-after"
        if route is routes.IMAGE:
            response.headers.update(_ANYWHERE)
        else:
            response.headers["vary"] = "origin, authorization"
        return response

    async def _message(self, request: Request, route: Route, query: routes.Query) -> Any:
        if request.method == "OPTIONS":
            return None
        if request.method.replace("HEAD", "GET") != route.verb:
            refusal = Failure(Code.UNIMPLEMENTED, f"this route takes {route.verb}", 405)
            refusal.headers["allow"] = route.verb
            raise refusal
        message = route.request_of(request.path_params, query)
        if route is routes.PHOTO:
            message.photo = await self._photo(request)
        return message

    async def _photo(self, request: Request) -> bytes:
        """Anyone can send these, so how many are held at once is limited, and for how long."""
        if (size := request.headers.get("content-length", "")).isdecimal():
            bodies.check_size(int(size), PHOTO_BYTES + _FORM_BYTES)
        if self._uploads.locked():
            busy = Failure(Code.RESOURCE_EXHAUSTED, "many photos are arriving; try again shortly")
            busy.headers["retry-after"] = "1"
            raise busy
        try:
            async with self._uploads, asyncio.timeout(_UPLOAD_SECONDS):
                body = await bodies.whole(request.stream(), PHOTO_BYTES + _FORM_BYTES)
        except TimeoutError:
            message = f"the photo did not arrive within {_UPLOAD_SECONDS} seconds"
            raise Failure(Code.DEADLINE_EXCEEDED, message, 408) from None
        is_form = request.headers.get("content-type", "").lower().startswith("multipart/")
        return await _file_in(request, body) if is_form else body


async def _file_in(request: Request, body: bytes) -> bytes:
    async def chunks() -> Any:
        yield body

    try:
        form = await MultiPartParser(request.headers, chunks(), max_files=1, max_fields=0).parse()
    except (MultiPartException, ValueError):
        raise InvalidArgument(
            "a form must hold one file and nothing else; the other parameters go in the address"
        ) from None
    try:
        return b"".join([await one.read() for one in form.values() if isinstance(one, UploadFile)])
    finally:
        await form.close()


def _key_of(request: Request, query: routes.Query, route: Route) -> str:
    in_address = next((value.strip() for name, value in query if name == routes.KEY), "")
    public = (publishable_keys.PREFIX, *[TICKET_PREFIX] * (route is routes.IMAGE))
    if in_address and not in_address.startswith(public):
        raise Failure(
            Code.UNAUTHENTICATED,
            f"only a publishable key, which starts with {publishable_keys.PREFIX}, may stand in an "
            "address; send any other from a server, in the header 'authorization: Bearer KEY'",
        )
    return in_address or bearer_of(request.headers)


def _preflight(request: Request, route: Route) -> Response:
    headers = {
        "access-control-allow-methods": route.verb,
        "access-control-allow-headers": request.headers.get("access-control-request-headers", ""),
        "access-control-max-age": "7200",
    }
    return Response(status_code=204, headers=headers)


def _cacheable(request: Request, route: Route, body: bytes, media_type: str) -> Response:
    """A shared cache tells callers apart by address, so it may keep what a key there opened."""
    if route.verb != "GET":
        return Response(body, media_type=media_type)
    audience = "public" if request.query_params.get(routes.KEY, "").strip() else "private"
    age = f"{YEAR_S}, immutable" if route is routes.IMAGE else FRESH_SECONDS
    tag = f'"{hashlib.blake2b(body, digest_size=12).hexdigest()}"'
    headers = {"etag": tag, "cache-control": f"{audience}, max-age={age}"}
    # A proxy that compresses the reply makes its tag a weak one.
    known = ",".join(request.headers.getlist("if-none-match")).replace("W/", "").split(",")
    if not {tag, "*"}.isdisjoint(map(str.strip, known)):
        return Response(status_code=304, headers=headers)
    return Response(body, headers=headers, media_type=media_type)
