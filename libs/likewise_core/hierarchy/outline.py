"""The nodes of a taxonomy, without its items. Items lie in leaves, and only there."""

import unicodedata
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import accumulate, count
from typing import Any

ROOT = 0


@dataclass(frozen=True)
class Node:
    """A group of items, and what people have decided about it."""

    id: int
    parent: int | None
    name: str = ""
    renamed: bool = False
    """A person or the shop gave the name. Implies `settled`."""
    settled: bool = False
    """A rebuild does not rename, re-parent or drop it, divide it if it is a leaf, or take items
    in or out. Otherwise it is proposed, and a rebuild may replace it."""
    pinned: bool = False
    """A rebuild changes nothing under it."""
    sources: tuple[str, ...] = ()
    """The shop's categories that it stands for, whatever it is called now."""
    is_rest: bool = False
    """It holds the items that belong to its parent itself."""

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> "Node":
        """From `vars(node)` that has been through JSON."""
        return cls(**{**fields, "sources": tuple(fields.get("sources", ()))})


@dataclass(frozen=True)
class Outline:
    """An immutable tree of nodes. `next_id` only rises, so no id is used twice."""

    nodes: Mapping[int, Node]
    next_id: int

    @classmethod
    def empty(cls) -> "Outline":
        return cls({ROOT: Node(ROOT, None, "All items")}, ROOT + 1)

    @cached_property
    def _children(self) -> dict[int | None, list[int]]:
        children = defaultdict(list)
        for node in sorted(self.nodes):
            children[self.nodes[node].parent].append(node)
        return dict(children)

    def children(self, node: int) -> list[int]:
        return self._children.get(node, [])

    def path(self, node: int) -> list[int]:
        """From the root down to `node`."""
        path = [node]
        while (parent := self.nodes[path[-1]].parent) is not None:
            path.append(parent)
        return path[::-1]

    def names(self, node: int) -> list[str]:
        """The names on the path to `node`, without the root's."""
        return [self.nodes[step].name for step in self.path(node)[1:]]

    def subtree(self, node: int = ROOT) -> list[int]:
        """`node` and all under it, each before its children."""
        found, stack = [], [node]
        while stack:
            found.append(stack.pop())
            stack += reversed(self.children(found[-1]))
        return found

    def leaves(self, node: int = ROOT) -> list[int]:
        return [below for below in self.subtree(node) if not self.children(below)]

    def frozen(self) -> set[int]:
        """Pinned nodes and all under them."""
        return {
            below for node in self.nodes.values() if node.pinned for below in self.subtree(node.id)
        }

    def settled(self) -> set[int]:
        """Pinning settles too, for as long as it lasts."""
        return set(self._settled)

    def settled_leaves(self) -> list[int]:
        return sorted(self._settled.difference(self._children, [ROOT]))

    def protected(self) -> set[int]:
        """The nodes that a rebuild must keep: the root, the settled ones, and all between."""
        found = self.settled()
        above = found
        while above := {self.nodes[node].parent or ROOT for node in above} - found:
            found |= above
        return found | {ROOT}

    @cached_property
    def _settled(self) -> set[int]:
        return self.frozen().union(node.id for node in self.nodes.values() if node.settled)

    def settling(self, nodes: Iterable[int]) -> "Outline":
        """The root is never settled, or a catalog that began small could get no groups."""
        return self.with_nodes(replace(self.nodes[n], settled=True) for n in nodes if n != ROOT)

    def child_named(self, parent: int, name: str) -> int | None:
        wanted = _folded(name)
        named = (c for c in self.children(parent) if _folded(self.nodes[c].name) == wanted)
        return next(named, None)

    def find(self, names: Iterable[str]) -> int | None:
        """The node at the end of a path of names, in any case."""
        node: int | None = ROOT
        for name in names:
            node = None if node is None else self.child_named(node, name)
        return node

    def sizes(self, leaf_sizes: Mapping[int, int]) -> dict[int, int]:
        """The number of items under every node."""
        sizes: dict[int, int] = {}
        for node in reversed(self.subtree()):
            sizes[node] = leaf_sizes.get(node, 0) + sum(sizes[c] for c in self.children(node))
        return sizes

    def quotas(
        self, node: int, leaf_sizes: Mapping[int, int], count: int, without: Iterable[int] = ()
    ) -> dict[int, int]:
        """Shares `count` picks among a node's leaves by their sizes, skipping nodes `without`."""
        skipped = {leaf for other in without for leaf in self.leaves(other)}
        leaves = [leaf for leaf in self.leaves(node) if leaf not in skipped]
        ends = list(accumulate((leaf_sizes.get(leaf, 0) for leaf in leaves), initial=0))
        count = min(count, ends[-1])
        picks = ((2 * pick + 1) * ends[-1] // (2 * count) for pick in range(count))
        return Counter(leaves[bisect_right(ends, pick) - 1] for pick in picks)

    def with_nodes(self, nodes: Iterable[Node]) -> "Outline":
        """Adds nodes, or replaces those with the same ids."""
        changed = {node.id: node for node in nodes if node != self.nodes.get(node.id)}
        if not changed:
            return self
        return Outline({**self.nodes, **changed}, max(self.next_id, max(changed) + 1))

    def with_spare_leaf(self) -> tuple["Outline", int]:
        """A proposed leaf at the top, for items that fit nowhere. Its name is a stopgap."""
        names = (f"Unsorted {number}".removesuffix(" 1") for number in count(1))
        name = next(name for name in names if self.child_named(ROOT, name) is None)
        return self.with_nodes([Node(self.next_id, ROOT, name)]), self.next_id

    def changed(self, node: int, **fields: Any) -> "Outline":
        return self.with_nodes([replace(self.nodes[node], **fields)])

    def without(self, nodes: Iterable[int]) -> "Outline":
        if not (gone := set(nodes)):
            return self
        return Outline({i: node for i, node in self.nodes.items() if i not in gone}, self.next_id)


@lru_cache(20_000)
def _folded(name: str) -> str:
    """Some programs save an accented letter as two characters."""
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())
