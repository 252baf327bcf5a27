"""The client for asyncio. Its types are in aio.pyi, which is generated from the client's."""

from typing import Any, Self

from likewise._bridge import Mirror
from likewise.client import Client

__all__ = ["AsyncClient"]


class AsyncClient(Mirror):
    """`Client`, with the same arguments, parts and methods.

    Await a method, or use `async for` if it gives an iterator. Cancelling ends its RPC. An iterable
    argument may be asynchronous. Callbacks run on the event loop, and may be coroutine functions.
    """

    _original: Client

    def __init__(self, address: str, **options: Any) -> None:
        super().__init__(Client(address, **options))

    def using(self, **changes: Any) -> Self:
        other = object.__new__(type(self))
        Mirror.__init__(other, self._original.using(**changes))
        return other

    async def close(self) -> None:
        self._original.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
