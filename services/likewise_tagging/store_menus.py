"""Which of a store's categories a product joins and leaves, so that the store shows the menu."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from likewise.v1 import hierarchy_pb2 as pb
from likewise_core.hierarchy.categories import SEPARATOR, path_of, place_of, source_of
from likewise_formats.exports.store import Levels, Update, shown


def category_key(levels: Levels) -> str:
    """As nodes name the shop's categories."""
    return source_of(path_of(levels))


class StoreMenu:
    def __init__(
        self,
        nodes: Sequence[pb.TreeNode],
        collections: Mapping[str, bool],
        shop_paths: Iterable[Levels],
        proposed: bool,
    ) -> None:
        """`nodes` come after their parents. `collections` says which branches are no places."""
        self._collections, self._proposed = collections, proposed
        self._spellings: dict[str, Levels] = {}
        for path in shop_paths:
            for depth in range(1, len(path) + 1):
                self._spellings.setdefault(category_key(path[:depth]), path[:depth])
        self._homes: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        self._named: set[str] = set()
        chains: dict[str, list[pb.TreeNode]] = {}
        for node in nodes:
            chain = chains[node.id] = [*chains[node.parent_id], node] if node.parent_id else []
            if node.settled:
                self._named.add(category_key(path := self._path(chain)))
                for source in node.shop_categories:
                    self._homes[source].add(tuple(path))

    def spelled(self, levels: Levels) -> list[str]:
        """In the shop's spelling, as far down as it has the path."""
        for depth in range(len(levels), 0, -1):
            if known := self._spellings.get(category_key(levels[:depth])):
                return [*known, *levels[len(known) :]]
        return list(levels)

    def file(self, update: Update, own: Sequence[Levels], placement: pb.Placement | None) -> None:
        """`own` are the product's categories in the store."""
        now = {category_key(path): self._now(path) for path in own}
        if placement and (filed := self._path(placement.path)):
            self._place(update, own, now, placement, filed)
        for path in own:
            if not update.leaves(path) and now[category_key(path)] != list(path):
                update.renamed.append(path)
                update.more_categories.append(now[category_key(path)])

    def _place(
        self,
        update: Update,
        own: Sequence[Levels],
        now: Mapping[str, Levels],
        placement: pb.Placement,
        filed: list[str],
    ) -> None:
        place = source_of(place_of(own, self._collections))
        stands_for = any(place in node.shop_categories for node in placement.path)
        if category_key(filed) in map(category_key, now.values()):
            update.category = filed
        elif placement.standing == pb.STANDING_GIVEN and not stands_for:
            return  # The shop has moved it since this tree was made.
        elif not place or _is_above(now[place], filed):
            update.category = filed
        elif stands_for:  # Its category was split.
            update.category = filed
            update.renamed += [path for path in own if category_key(path) == place]
        elif not self._compete(place, filed):
            update.category = filed
        elif placement.standing == pb.STANDING_CONFIRMED:
            update.category = filed
            update.wrong += _place_and_parents(own, place, now, filed)
        else:
            update.hold(
                f"category {shown(filed)}",
                f"that is only predicted, and the store has it in {shown(now[place])}; confirm "
                "it, or adopt your categories",
            )

    def _compete(self, place: str, filed: Levels) -> bool:
        """Otherwise the menu is a second one, beside the shop's."""
        known = place in self._homes or place in self._named
        return known or category_key(filed) in self._spellings

    def _now(self, path: Levels) -> list[str]:
        """Where the menu has one of the shop's categories, after renames, moves and merges."""
        homes = self._homes.get(key := category_key(path), ())
        home = next(iter(homes)) if len(homes) == 1 else path
        return list(home if home and category_key(home) != key else path)

    def _path(self, chain: Iterable[pb.TreeNode]) -> list[str]:
        named = (node for node in chain if node.renamed or not node.rest)
        return self.spelled([node.name for node in named if node.settled or self._proposed])


def _place_and_parents(
    own: Sequence[Levels], place: str, now: Mapping[str, Levels], filed: Levels
) -> list[Levels]:
    """Shops tick a category's parents too. Those go with it, unless another path needs them."""
    (wrong, *_) = (path for path in own if category_key(path) == place)
    line = [path for path in own if path == wrong or _is_above(path, wrong)]
    staying = [filed, *(now[category_key(path)] for path in own if path not in line)]
    needed = (p for p in line if any(_is_above(now[category_key(p)], other) for other in staying))
    kept = [path for path in needed if path != wrong]
    return [path for path in line if path not in kept]


def _is_above(path: Levels, other: Levels) -> bool:
    return category_key(other).startswith(category_key(path) + SEPARATOR)
