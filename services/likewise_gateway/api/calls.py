"""Calls the gateway for an HTTP request. Keys, roles, limits and metrics are the gateway's."""

import asyncio
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import anyio
import grpc
from starlette.requests import Request

from likewise_gateway.api.failures import Code, Failure, failure_of
from likewise_gateway.proxy import Relay
from likewise_runtime.errors import Unavailable
from likewise_runtime.rpc import local
from likewise_runtime.rpc.caller import KEYS_EXPECTED_HEADER
from likewise_runtime.rpc.handlers import Refusal
from likewise_runtime.telemetry import traces

Reply = TypeVar("Reply")

_THREADS = 128
_LONGEST_HEADER = 1024
_UNPRINTABLE = re.compile(r"[^ -~]")


@dataclass(frozen=True)
class Call:
    path: str
    metadata: local.Pairs
    seconds: float


class Calls:
    def __init__(self, address: str, channel: grpc.Channel, needs_keys: bool) -> None:
        self._address = address
        self._channel = channel
        self._always = [(KEYS_EXPECTED_HEADER, "1")] if needs_keys else []
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="http")
        self._watches: set[Relay] = set()

    def metadata_of(self, request: Request, key: str, **others: str) -> local.Pairs:
        """Never a cookie, which a browser would also send for another site's page."""
        headers = others | {
            "authorization": key and f"Bearer {key}",
            traces.HEADER: request.headers.get(traces.HEADER, ""),
        }
        given = ((name, text[:_LONGEST_HEADER]) for name, text in headers.items() if text)
        return [*self._always, *((name, _UNPRINTABLE.sub("?", text)) for name, text in given)]

    async def unary(
        self, call: Call, read: Callable[[], bytes], write: Callable[[bytes], Reply]
    ) -> Reply:
        """`read` gives the request and `write` takes the reply, both off the event loop."""
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(call.seconds):
                return await loop.run_in_executor(
                    self._threads, lambda: write(self._unary(call, read))
                )
        except TimeoutError:
            raise Failure(Code.DEADLINE_EXCEEDED, "the call did not end in time") from None

    def _unary(self, call: Call, read: Callable[[], bytes]) -> bytes:
        """A gateway in this process is called directly: the hop would take as long as a search."""
        if handler := local.running.get(self._address, {}).get(call.path):
            here = local.LocalCall(call.metadata, call.seconds)
            try:
                return here.run(handler, read)
            except Refusal as refusal:
                raise Failure(refusal.code, str(refusal), trailers=here.trailers) from None
        send: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(call.path)
        return send(read(), timeout=call.seconds, metadata=tuple(call.metadata))

    async def stream(
        self,
        call: Call,
        request: Request,
        messages: AsyncIterator[bytes],
        read: Callable[[bytes], bytes],
        write: Callable[[bytes], bytes],
    ) -> AsyncGenerator[bytes]:
        """Any RPC, while its `messages` arrive. It is cancelled when they break off."""
        loop, relay = asyncio.get_running_loop(), Relay()
        inlet, outlet = anyio.create_memory_object_stream[bytes | Exception](1)

        def requests() -> Iterator[bytes]:
            with suppress(anyio.EndOfStream):
                while True:
                    message = asyncio.run_coroutine_threadsafe(outlet.receive(), loop).result()
                    if isinstance(message, Exception):
                        raise message
                    yield read(message)

        async def feed() -> None:
            try:
                async for message in messages:
                    await inlet.send(message)
            except Exception as error:
                await inlet.send(failure_of(error))
                return
            inlet.close()
            while (await request.receive())["type"] != "http.disconnect":
                pass
            onward.cancel()

        send: grpc.StreamStreamMultiCallable[bytes, bytes] = self._channel.stream_stream(call.path)
        onward = send(
            relay.requests(requests()), timeout=call.seconds, metadata=tuple(call.metadata)
        )
        relay.onward.set_result(onward)
        feeding, replies = asyncio.create_task(feed()), map(write, relay.replies())
        # A stream may idle for days, so it must not hold a thread that searches need.
        thread = ThreadPoolExecutor(1, thread_name_prefix="http-stream")
        if call.path.rpartition("/")[2].startswith("Watch"):
            self._watches.add(relay)
        try:
            while (reply := await loop.run_in_executor(thread, next, replies, None)) is not None:
                yield reply
        finally:
            self._watches.discard(relay)
            onward.cancel()
            feeding.cancel()
            inlet.close()
            outlet.close()
            thread.shutdown(wait=False)

    def end_watches(self) -> None:
        """They do not end by themselves, and their callers can resume elsewhere."""
        for relay in list(self._watches):
            relay.fail(Unavailable("this gateway is stopping"))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
