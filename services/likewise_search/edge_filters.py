"""Conditions as Qdrant Edge's filters."""

import qdrant_edge as edge
from cachetools import LRUCache

from likewise_formats.filters import And, Not, Or
from likewise_search.payloads import ITEM, Among, Condition, InNode, Missing, OfPoints, Range

_ITEMS_OF_NODES = 100_000


class Filters:
    """Those of one collection. Make a new one when its points change."""

    def __init__(self, shard: edge.EdgeShard) -> None:
        self._shard = shard
        self._nodes: LRUCache[InNode, tuple[edge.HasIdCondition, int]] = LRUCache(
            _ITEMS_OF_NODES, lambda kept: kept[1]
        )

    def __call__(self, where: Condition) -> edge.Filter:
        if isinstance(where, Or):
            return edge.Filter(should=[*map(self._part, where.parts)])
        parts = where.parts if isinstance(where, And) else (where,)
        must = [self._part(part) for part in parts if not isinstance(part, Not)]
        must_not = [self._part(part.part) for part in parts if isinstance(part, Not)]
        return edge.Filter(must or None, must_not=must_not or None)

    def _part(self, where: Condition) -> "edge.ConditionType":
        match where:
            case InNode(_, items) if 0 < len(items) <= _ITEMS_OF_NODES:
                if (kept := self._nodes.get(where)) is None:
                    kept = self._nodes[where] = self._points_of(list(items)), len(items)
                return kept[0]
            case Among(key, texts):
                return edge.FieldCondition(key, edge.MatchAny(list(texts)))
            case Range(key, gt, gte, lt, lte):
                return edge.FieldCondition(key, range=edge.RangeFloat(gte, gt, lte, lt))
            case OfPoints(ids):
                return edge.HasIdCondition(set(ids))
            case Missing(key):
                return edge.IsEmptyCondition(key)
        return self(where)

    def _points_of(self, item_ids: list[str]) -> edge.HasIdCondition:
        """Points are found three times as fast by their own ids."""
        chosen = of_items(item_ids)
        count = self._shard.count(edge.CountRequest(True, chosen))
        found, _ = self._shard.scroll(edge.ScrollRequest(None, count + 1, chosen, False, False))
        return edge.HasIdCondition({point.id for point in found})


def of_items(item_ids: list[str]) -> edge.Filter:
    return edge.Filter([edge.FieldCondition(ITEM, edge.MatchAny(item_ids))])
