"""Every public RPC by the Connect protocol, and streams also as plain lines of JSON."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from google.protobuf.descriptor import MethodDescriptor
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from likewise.stubs import CALL_SECONDS, STREAM_SECONDS
from likewise_formats.limits import MIB
from likewise_gateway.api import bodies
from likewise_gateway.api.calls import Call, Calls
from likewise_gateway.api.failures import Code, Failure, failure_of
from likewise_gateway.api.methods import public_methods
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.rpc.caller import bearer_of

JSON, LINES, PROTO = "application/json", "application/x-ndjson", "application/proto"
ENVELOPES = ("application/connect+json", "application/connect+proto")

_SMALL_BODY = MIB
"""A larger one is read while the gateway checks the key, so a stranger cannot fill the memory."""


async def answer(calls: Calls, request: Request) -> Response:
    path = request.scope["path"]
    if (method := public_methods().get(path)) is None:
        message = f"there is no RPC {path[1:200]!r}; /openapi.json lists them"
        raise Failure(Code.UNIMPLEMENTED, message, 404)
    if request.method != "POST":
        refusal = Failure(Code.UNIMPLEMENTED, "an RPC is called with POST", 405)
        refusal.headers["allow"] = "POST"
        raise refusal
    wire = _Wire.of(method, request)
    streams = method.client_streaming or method.server_streaming
    metadata = calls.metadata_of(request, bearer_of(request.headers))
    call = Call(path, metadata, _seconds(request, STREAM_SECONDS if streams else CALL_SECONDS))
    size = request.headers.get("content-length", "")
    if not streams and size.isdecimal() and int(size) <= _SMALL_BODY:
        read = partial(wire.read, await bodies.whole(request.stream(), _SMALL_BODY))
        return Response(await calls.unary(call, read, wire.write), media_type=wire.reply_type)
    if wire.split is bodies.alone and size.isdecimal():
        bodies.check_size(int(size))
    body = _Body(request)
    replies = calls.stream(call, request, wire.split(body.chunks()), wire.read, wire.write)
    early = await _early_replies(replies, body, until_the_end=wire.reply_type in (JSON, PROTO))
    if wire.reply_type in (JSON, PROTO):
        if early.failure:
            raise early.failure
        return Response(early.replies[0], media_type=wire.reply_type)
    if early.failure and not early.replies and wire.reply_type == LINES:
        raise early.failure
    return _Stream(early, replies, wire)


def request_types(method: MethodDescriptor) -> tuple[str, ...]:
    """None of them can be sent by a form, or by another site's script without a preflight."""
    if method.client_streaming:
        return JSON, LINES, *ENVELOPES
    return (JSON, *ENVELOPES) if method.server_streaming else (JSON, PROTO)


@dataclass(frozen=True)
class _Wire:
    """How one call's messages are written."""

    method: MethodDescriptor
    request_type: str
    zipped: bool

    @classmethod
    def of(cls, method: MethodDescriptor, request: Request) -> "_Wire":
        given = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if given not in (known := request_types(method)):
            refusal = Failure(
                Code.INVALID_ARGUMENT,
                f"send the header 'content-type: {JSON}', or else {' or '.join(known[1:])}",
                415,
            )
            refusal.headers["accept-post"] = ", ".join(known)
            raise refusal
        header = "connect-content-encoding" if given in ENVELOPES else "content-encoding"
        encodings = ("identity",) if given == LINES else ("identity", "gzip")
        if (encoding := request.headers.get(header, "identity").lower()) not in encodings:
            raise Failure(Code.UNIMPLEMENTED, f"{header} can be {' or '.join(encodings)}")
        return cls(method, given, encoding == "gzip")

    @property
    def reply_type(self) -> str:
        if self.request_type in (JSON, LINES):
            return LINES if self.method.server_streaming else JSON
        return self.request_type

    @property
    def split(self) -> Callable[[bodies.Chunks], bodies.Chunks]:
        if self.request_type in ENVELOPES:
            return bodies.envelopes
        return bodies.lines if self.request_type == LINES else bodies.alone

    def read(self, data: bytes) -> bytes:
        if self.request_type in ENVELOPES:
            data = bodies.opened(data)
        elif self.zipped:
            data = bodies.unzipped(data)
        if self.request_type.endswith("proto"):
            return data
        return bodies.from_json(self.method.input_type, data)

    def write(self, data: bytes) -> bytes:
        if not self.request_type.endswith("proto"):
            data = bodies.to_json(self.method.output_type, data)
        if self.request_type in ENVELOPES:
            return bodies.sealed(data)
        return data + b"\n" if self.reply_type == LINES else data

    def end(self, failure: Failure | None) -> bytes:
        ending = {"error": failure.as_json()} if failure else {}
        if self.request_type not in ENVELOPES:
            return bodies.dumped(ending) + b"\n" if failure else b""
        if failure and failure.headers:
            ending["metadata"] = {name: [value] for name, value in failure.headers.items()}
        return bodies.sealed(bodies.dumped(ending), bodies.END_OF_STREAM)


def _seconds(request: Request, longest: float) -> float:
    if not (text := request.headers.get("connect-timeout-ms")):
        return longest
    if not (text.isascii() and text.isdecimal() and len(text) <= 10):
        raise InvalidArgument("connect-timeout-ms must be a whole number of up to 10 digits")
    return min(int(text) / 1000, longest)


class _Body:
    def __init__(self, request: Request) -> None:
        self._request = request
        # Over HTTP/1 most clients and proxies do not read a reply while they are still sending.
        self.blocks_replies = request.scope["http_version"] != "2"

    async def chunks(self) -> bodies.Chunks:
        async for chunk in self._request.stream():
            yield chunk
        self.blocks_replies = False


@dataclass(frozen=True)
class _Early:
    replies: list[bytes]
    failure: Failure | None = None


async def _early_replies(
    replies: AsyncGenerator[bytes], body: _Body, until_the_end: bool
) -> _Early:
    """At least the first, since only then is it known that the call was not refused."""
    held = []
    try:
        async for reply in replies:
            held.append(reply)
            if not (until_the_end or body.blocks_replies):
                break
    except Exception as error:
        return _Early(held, failure_of(error))
    return _Early(held)


class _Stream(Response):
    """Not Starlette's, which would take the request's remaining messages to watch for its end."""

    def __init__(self, early: _Early, later: AsyncGenerator[bytes], wire: _Wire) -> None:
        self.status_code, self.media_type = 200, wire.reply_type
        self.init_headers({"x-accel-buffering": "no"})
        self._early = early
        self._later = later
        self._wire = wire

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(data: bytes, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": data, "more_body": more})

        failure = self._early.failure
        async with aclosing(self._later) as later:
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
            await write(b"".join(self._early.replies))
            try:
                async for reply in later:
                    await write(reply)
            except Exception as error:
                failure = failure_of(error)
        await write(self._wire.end(failure), more=False)
