"""Related items as the table that the command line and the web app write."""

from collections.abc import Iterable, Iterator

from likewise.v1.search_pb2 import RelatedItems

HEADER = ("id", "rank", "related_id", "distance")


def rows_of(lists: Iterable[RelatedItems]) -> Iterator[tuple[str, int, str, float]]:
    for related in lists:
        item, pairs = related.item_id, zip(related.related_ids, related.distances, strict=True)
        for rank, (other, distance) in enumerate(pairs, 1):
            yield item, rank, other, round(distance, 6)
