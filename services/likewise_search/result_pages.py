"""Fills a page with one result for each group of duplicates, or each value of an attribute."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest

from likewise_formats.filters import Not
from likewise_runtime.context import Context
from likewise_search import duplicates
from likewise_search.conditions import all_of, any_of
from likewise_search.payloads import ITEM, Among, Value, equal_to
from likewise_search.scopes import Scope
from likewise_search.vector_store import Hit

_DEEPEST = 1000

Find = Callable[[Scope], Sequence[Hit]]
"""The `limit` best items that meet `where` and are not `without`, best first."""


def page_of(context: Context, catalog: str, scope: Scope, find: Find) -> list[Hit]:
    """Each further round leaves out what is taken, so that even a rare value is soon reached."""
    if not (scope.one_per or scope.without_duplicates):
        return [hit for hit in find(scope) if hit.distance <= scope.max_distance]
    page = _Page(context, catalog, scope)
    seen: list[str] = []
    asked = replace(scope, limit=2 * scope.limit)
    while True:
        hits = [hit for hit in find(asked) if hit.distance <= scope.max_distance]
        page.offer(hits)
        if len(page.hits) == scope.limit or len(hits) < asked.limit:
            return sorted(page.hits, key=lambda hit: hit.distance)
        seen += (hit.item_id for hit in hits if hit.value not in page.values)
        taken = any_of(Among(ITEM, tuple(seen)), *(equal_to(scope.one_per, v) for v in page.values))
        limit = max(asked.limit, min(2 * asked.limit, _DEEPEST))
        asked = replace(scope, limit=limit, where=all_of(scope.where, Not(taken)))


def in_turns(context: Context, catalog: str, scope: Scope, pages: list[list[Hit]]) -> list[Hit]:
    """Each page's first, nearest first, then each one's second, and so on."""
    turns = (sorted(filter(None, turn), key=lambda h: h.distance) for turn in zip_longest(*pages))
    page = _Page(context, catalog, scope)
    page.offer([hit for turn in turns for hit in turn])
    return page.hits


class _Page:
    def __init__(self, context: Context, catalog: str, scope: Scope) -> None:
        self.hits: list[Hit] = []
        self.values: set[Value] = set()
        self._context = context
        self._catalog = catalog
        self._scope = scope
        self._products: set[str | int] = set()

    def offer(self, hits: Sequence[Hit]) -> None:
        scope, groups = self._scope, {}
        if scope.without_duplicates:
            with self._context.read() as sql:
                ids = [*scope.without, *(hit.item_id for hit in hits)]
                groups = duplicates.group_numbers(sql, self._catalog, ids)
        self._products.update(groups.get(item, item) for item in scope.without)
        for hit in hits:
            product = groups.get(hit.item_id, hit.item_id)
            is_taken = product in self._products or hit.value in self.values
            if len(self.hits) < scope.limit and not is_taken:
                self.hits.append(hit)
                self._products.add(product)
                if hit.value is not None:
                    self.values.add(hit.value)
