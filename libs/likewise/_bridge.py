"""Gives the client's methods to asyncio, by running each call in a worker thread."""

import asyncio
import contextvars
import functools
import inspect
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, get_origin

from likewise import _interruption

MOST_CALLS = 256
"""In a process at a time. Further ones wait for their turn."""

# asyncio's own pool has a few threads, which some streams would take from the whole program.
_workers = ThreadPoolExecutor(MOST_CALLS, thread_name_prefix="likewise")
_END = object()


class Mirror:
    """An object whose methods are awaited, or iterated with `async for` if they are iterators."""

    def __init__(self, original: object) -> None:
        self._original = original

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._original, name)
        if callable(found):
            streams = get_origin(found.__annotations__.get("return")) is Iterator
            found = functools.wraps(found)(_iterated(found) if streams else _awaited(found))
        elif type(found).__module__.startswith("likewise."):
            found = Mirror(found)
        setattr(self, name, found)
        return found

    def __dir__(self) -> list[str]:
        return [name for name in dir(self._original) if not name.startswith("_")]


class _Call:
    """One use of a method, and the way back to the event loop for its arguments."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._context = contextvars.copy_context()
        self.interruption = _interruption.Interruption()
        self._context.run(_interruption.current.set, self.interruption)

    async def start(self, method: Callable[..., Any], arguments: Any, options: Any) -> Any:
        named = {name: self._adapted(value) for name, value in options.items()}
        return await self.run(functools.partial(method, *map(self._adapted, arguments), **named))

    async def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return await self._loop.run_in_executor(_workers, self._context.run, function, *arguments)

    def _adapted(self, value: Any) -> Any:
        if isinstance(value, AsyncIterable):
            return iter(functools.partial(self._on_loop, anext, aiter(value), _END), _END)
        if callable(value) and not isinstance(value, type):
            return functools.partial(self._on_loop, value)
        return value

    def _on_loop(self, function: Callable[..., Any], *arguments: Any) -> Any:
        async def call() -> Any:
            result = function(*arguments)
            return await result if inspect.isawaitable(result) else result

        # Calls that the caller's own code makes are not this one's to interrupt.
        context = contextvars.copy_context()
        context.run(_interruption.current.set, None)
        running = context.run(asyncio.run_coroutine_threadsafe, call(), self._loop)
        self.interruption.cover(running)
        return running.result()


def _awaited(method: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    async def awaited(*arguments: Any, **options: Any) -> Any:
        call = _Call()
        try:
            return await call.start(method, arguments, options)
        finally:
            call.interruption.interrupt()

    return awaited


def _iterated(method: Callable[..., Iterator[Any]]) -> Callable[..., AsyncIterator[Any]]:
    async def iterated(*arguments: Any, **options: Any) -> AsyncIterator[Any]:
        call = _Call()
        try:
            values = await call.start(method, arguments, options)
            while (value := await call.run(next, values, _END)) is not _END:
                yield value
        finally:
            call.interruption.interrupt()

    return iterated
