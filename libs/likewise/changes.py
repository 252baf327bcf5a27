"""The change feed."""

from collections.abc import Iterator, Sequence

from likewise._base import Part
from likewise.v1 import changes_pb2 as pb


class Changes(Part):
    """A cursor is a change's id or a page's `cursor`. One that is too old fails with OUT_OF_RANGE.

    An empty one starts at the oldest change that is kept, and "now" after the newest.
    """

    def page(
        self, cursor: str = "", *, types: Sequence[str] = (), limit: int = 1000
    ) -> pb.ListChangesResponse:
        """The next changes, with the cursor to keep and whether there are `more`."""
        request = pb.ListChangesRequest(cursor=cursor, types=types_of(types), page_size=limit)
        return self._rpc.changes.ListChanges(request)

    def cursor(self) -> str:
        """The cursor for the changes from now on."""
        return self.page("now").cursor

    def since(self, cursor: str = "", *, types: Sequence[str] = ()) -> Iterator[pb.Change]:
        """The changes until now, oldest first."""
        while True:
            page = self.page(cursor, types=types)
            yield from page.changes
            if not page.more:
                return
            cursor = page.cursor

    def watch(self, cursor: str = "now", *, types: Sequence[str] = ()) -> Iterator[pb.Change]:
        """The same without end. It waits out an outage of ten minutes, and misses nothing."""
        request = pb.WatchChangesRequest(cursor=cursor, types=types_of(types))
        for reply in self._rpc.changes.WatchChanges(request):
            yield from reply.changes


def types_of(types: Sequence[str]) -> Sequence[str]:
    """One name is not read as its letters."""
    return [types] if isinstance(types, str) else types
