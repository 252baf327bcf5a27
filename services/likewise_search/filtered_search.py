"""The nearest points that meet a condition, as surely as the nearest of all.

Qdrant's own walk of the graph under a filter goes astray where the filter rejects the query's
surroundings, as "anything but shirts" does for a shirt. So the graph is walked without the filter,
and Qdrant filters what lies around the query. If too few are left, it scans all that are kept.
"""

from likewise_core.arrays import Floats
from likewise_search.conditions import all_of
from likewise_search.payloads import ITEM, Among, Condition, OfPoints
from likewise_search.vector_store import GRAPH_FROM_POINTS, Hit, VectorStore

_SPARE = 2
_WIDER = 4
_SCANNED_IN_A_STEP = 16
"""So many points are scanned in the time that the graph takes to give one more."""


def nearest_where(
    store: VectorStore, name: str, size: int, vector: Floats, limit: int, where: Condition, key: str
) -> list[Hit]:
    """`size` is about the number of points in the collection."""
    if size < GRAPH_FROM_POINTS:
        return store.search(name, vector, limit, where, key=key, exact=True)
    kept = (
        len(where.texts)
        if isinstance(where, Among) and where.key == ITEM
        else store.estimate(name, where)
    )
    depth = _SPARE * limit * max(size, kept) // max(kept, 1)
    while depth * _SCANNED_IN_A_STEP <= kept:
        around = all_of(OfPoints(store.neighbours(name, vector, depth)), where)
        hits = store.search(name, vector, limit, around, key=key, exact=True)
        if len(hits) == limit:
            return hits
        depth *= _WIDER
    if kept <= store.scans_up_to:
        hits = store.search(name, vector, limit, where, key=key)
        if len(hits) == limit:
            return hits
    return store.search(name, vector, limit, where, key=key, exact=True)
