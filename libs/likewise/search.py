"""Look-alike search."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from likewise._base import Part, pages
from likewise.v1 import search_pb2 as pb
from likewise.v1.operations_pb2 import Operation

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Narrowing(TypedDict, total=False):
    filter: str
    """Such as `price < 30 AND in_stock = true`. `quote` makes any text a value."""
    exclude: Sequence[str]
    max_distance: float | None
    one_per: str
    """An attribute: of the items that share a value of it, only the nearest is given."""
    without_duplicates: bool


class WholeNarrowing(Narrowing, total=False):
    tags: Sequence[str]
    node_id: str
    published: bool


def quote(value: str) -> str:
    """As a value in a filter, whatever it holds."""
    return json.dumps(value, ensure_ascii=False)


def search_filter(**narrowing: Unpack[WholeNarrowing]) -> pb.SearchFilter:
    if unknown := narrowing.keys() - WholeNarrowing.__optional_keys__:
        raise TypeError(f"a search takes no argument {min(unknown)!r}")
    if isinstance(narrowing.get("exclude"), str):
        raise TypeError("exclude takes a list of ids")
    renamed = {"filter": "expression", "exclude": "excluded_item_ids"}
    fields: dict[str, Any] = {renamed.get(name, name): value for name, value in narrowing.items()}
    return pb.SearchFilter(**fields)


def _query_field(query: str | bytes | Sequence[str] | None) -> dict[str, Any]:
    if isinstance(query, str):
        return {"item_id": query}
    return {"image" if isinstance(query, bytes) else "item_ids": query}


class Search(Part):
    def similar(
        self,
        query: str | bytes | Sequence[str] | None = None,
        limit: int = 10,
        *,
        text: str = "",
        vector: Iterable[float] = (),
        tags: Sequence[str] = (),
        node_id: str = "",
        published: bool = False,
        details: bool = False,
        **narrowing: Unpack[Narrowing],
    ) -> list[pb.Match]:
        """The items most like an item (its id), a photo (its bytes) or a basket (a list of ids).

        `text` and `vector` stand alone or go with a photo. `details` adds titles and attributes.
        """
        narrowed = search_filter(tags=tags, node_id=node_id, published=published, **narrowing)
        request = pb.SearchSimilarRequest(
            text=text,
            vector=vector,
            limit=limit,
            filter=narrowed,
            with_details=details,
            **_query_field(query),
        )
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
        **narrowing: Unpack[Narrowing],
    ) -> list[pb.Match]:
        """The items that best fit some words, whatever the lens."""
        narrowed = search_filter(tags=tags, node_id=node_id, published=published, **narrowing)
        request = pb.SearchTextRequest(
            text=text, limit=limit, filter=narrowed, with_details=details
        )
        return list(self._rpc.search.SearchText(request).matches)

    def batch(
        self,
        queries: Iterable[str | bytes | Sequence[str] | pb.SearchQuery],
        limit: int = 10,
        *,
        details: bool = False,
        **narrowing: Unpack[WholeNarrowing],
    ) -> list[pb.SearchResult]:
        """For each of up to 100 queries, its `matches` or its `error`.

        A `SearchQuery` is sent as it is, with a limit and a filter of its own.
        """
        narrowed = search_filter(**narrowing)
        asked = [
            query
            if isinstance(query, pb.SearchQuery)
            else pb.SearchQuery(limit=limit, filter=narrowed, **_query_field(query))
            for query in queries
        ]
        request = pb.BatchSearchRequest(queries=asked, with_details=details)
        return list(self._rpc.search.BatchSearch(request).results)

    def related(
        self,
        limit: int = 10,
        *,
        on_progress: Callable[[int, int], None] | None = None,
        **narrowing: Unpack[WholeNarrowing],
    ) -> Iterator[pb.RelatedItems]:
        """Every item's look-alikes, by id. The filter applies to the look-alikes."""
        request = pb.ExportRelatedRequest(limit=limit, filter=search_filter(**narrowing))
        for part in self._rpc.search.ExportRelated(request):
            if on_progress:
                on_progress(part.done, part.total)
            yield from part.items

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
