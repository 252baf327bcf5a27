"""What the parts of the client share."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from likewise.stubs import Stubs

Reply = TypeVar("Reply")


class Part:
    """A group of calls. Its stubs fill in the client's catalog and lens, and a request_id."""

    def __init__(self, rpc: Stubs) -> None:
        self._rpc = rpc


def pages(call: Callable[[Any], Reply], request: Any) -> Iterator[Reply]:
    """Every page of a list."""
    request.page_size = request.page_size or 1000
    while True:
        reply: Any = call(request)
        yield reply
        if not reply.next_page_token:
            return
        request.page_token = reply.next_page_token
