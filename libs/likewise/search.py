"""Look-alike search."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from likewise._base import Part, pages
from likewise.v1 import search_pb2 as pb
from likewise.v1.operations_pb2 import Operation

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Search(Part):
    def similar(
        self,
        query: str | bytes | None = None,
        limit: int = 10,
        *,
        text: str = "",
        vector: Iterable[float] = (),
        tags: Sequence[str] = (),
        node_id: str = "",
        published: bool = False,
        details: bool = False,
    ) -> list[pb.Match]:
        """The items most like an item (its id) or a photo (its bytes), nearest first.

        `text` and `vector` stand alone or go with a photo. `details` adds titles and attributes.
        """
        narrowed = pb.SearchFilter(tags=tags, node_id=node_id, published=published)
        request = pb.SearchSimilarRequest(
            text=text, vector=vector, limit=limit, filter=narrowed, with_details=details
        )
        if isinstance(query, str):
            request.item_id = query
        elif query is not None:
            request.image = query
        return list(self._rpc.search.SearchSimilar(request).matches)

    def text(
        self,
        text: str,
        limit: int = 10,
        *,
        tags: Sequence[str] = (),
        node_id: str = "",
        published: bool = False,
        details: bool = False,
    ) -> list[pb.Match]:
        """The items that best fit some words, whatever the lens."""
        narrowed = pb.SearchFilter(tags=tags, node_id=node_id, published=published)
        request = pb.SearchTextRequest(
            text=text, limit=limit, filter=narrowed, with_details=details
        )
        return list(self._rpc.search.SearchText(request).matches)

    def index(self) -> pb.Index:
        return self._rpc.search.GetIndex(pb.GetIndexRequest()).index

    def vectors(self) -> tuple[list[str], "NDArray[np.float32]"]:
        """Every item's id and vector. Euclidean distance between them is the live metric."""
        import numpy as np

        ids: list[str] = []
        values = bytearray()
        for part in self._rpc.search.ExportVectors(pb.ExportVectorsRequest()):
            ids += part.item_ids
            values += part.vectors
        return ids, np.frombuffer(values, "<f4").reshape(len(ids), part.index.dimension)

    def find_duplicates(self, max_distance: float = 0) -> Operation:
        """Starts a look for products listed twice, whose groups `duplicates` then lists."""
        request = pb.FindDuplicatesRequest(max_distance=max_distance)
        return self._rpc.search.FindDuplicates(request).operation

    def duplicates(self) -> Iterator[pb.DuplicateGroup]:
        for page in pages(self._rpc.search.ListDuplicateGroups, pb.ListDuplicateGroupsRequest()):
            yield from page.groups

    def dismiss_duplicates(self, item_ids: Sequence[str], others: Sequence[str] = ()) -> str:
        """Each item differs from the rest, and from `others`, which stay a group. Returns an id."""
        request = pb.DismissDuplicatesRequest(item_ids=item_ids, other_item_ids=others)
        return self._rpc.search.DismissDuplicates(request).dismissal_id

    def dismissals(self) -> Iterator[pb.DuplicateDismissal]:
        """Newest first."""
        request = pb.ListDuplicateDismissalsRequest()
        for page in pages(self._rpc.search.ListDuplicateDismissals, request):
            yield from page.dismissals

    def undo_dismissal(self, dismissal_id: str) -> None:
        request = pb.UndoDuplicateDismissalRequest(dismissal_id=dismissal_id)
        self._rpc.search.UndoDuplicateDismissal(request)
