"""Reading a tree: its nodes, their sizes and their items."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import Any

import sqlalchemy as sa
from cachetools import LRUCache, cached

from likewise.v1 import triplets_pb2
from likewise_core.hierarchy.outline import ROOT, Outline
from likewise_hierarchy import tallies
from likewise_hierarchy.places import PREDICTED
from likewise_hierarchy.tables import placements
from likewise_hierarchy.trees import DRAFT, PUBLISHED, Lens, Tree, find, outline_of
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, NotFound
from likewise_runtime.names import DEFAULT


def node_id(node: int) -> str:
    return "root" if node == ROOT else f"n{node}"


@dataclass(frozen=True)
class View:
    """One revision of a tree. Pass its methods the connection that it was read with."""

    tree: Tree
    outline: Outline
    leaf_sizes: Mapping[int, int]
    standings: Mapping[int, int] = field(default_factory=dict)
    """How many items have each."""
    labelled_sizes: Mapping[int, int] = field(default_factory=dict)
    """How many confirmed and given items each leaf has."""

    @cached_property
    def sizes(self) -> dict[int, int]:
        return self.outline.sizes(self.leaf_sizes)

    @cached_property
    def shown(self) -> list[int]:
        """All but the empty proposed nodes: depth first, larger siblings first."""
        found, stack = [], [ROOT]
        while stack:
            found.append(stack.pop())
            stack += reversed(self.children(found[-1]))
        return found

    @cached_property
    def settled(self) -> set[int]:
        return self.outline.settled()

    @cached_property
    def _visible(self) -> set[int]:
        return self.outline.protected().union(node for node, size in self.sizes.items() if size)

    def children(self, node: int) -> list[int]:
        children = (child for child in self.outline.children(node) if child in self._visible)
        return sorted(children, key=lambda child: -self.sizes[child])

    def node(self, given_id: str) -> int:
        """The node that a caller names."""
        if given_id in ("", node_id(ROOT)):
            return ROOT
        if re.fullmatch(r"n[1-9][0-9]{0,17}", given_id) and int(given_id[1:]) in self._visible:
            return int(given_id[1:])
        raise NotFound(f"the {self.tree.role} tree has no node {given_id!r}")

    def select(self, node: int, *columns: sa.ColumnElement[Any]) -> sa.Select[*tuple[Any, ...]]:
        """Columns of the placements under a node."""
        query = sa.select(*columns).where(placements.c.tree == self.tree.id)
        if node == ROOT:
            return query
        return query.where(placements.c.leaf.in_(self.outline.leaves(node)))

    def search(self, text: str, max_depth: int) -> list[int]:
        """The shown nodes whose name holds `text`, down to `max_depth` unless that is 0."""
        return [
            node
            for node in self.shown
            if text.casefold() in self.outline.nodes[node].name.casefold()
            and (max_depth <= 0 or len(self.outline.path(node)) - 1 <= max_depth)
        ]

    def stream(self, sql: sa.Connection, node: int) -> Iterator[sa.Row[*tuple[Any, ...]]]:
        """All items under a node with their leaves, the most typical of each leaf first."""
        c = placements.c
        query = self.select(node, c.item_id, c.leaf).order_by(c.leaf, c.distance, c.item_id)
        return iter(sql.execute(query.execution_options(yield_per=10_000)))

    def central(self, sql: sa.Connection, leaf: int, count: int) -> list[str]:
        """The items nearest to a leaf's centre."""
        return list(sql.scalars(_CENTRAL, {"tree": self.tree.id, "leaf": leaf, "count": count}))

    def typical(
        self, sql: sa.Connection, node: int, count: int, without: Collection[int] = ()
    ) -> list[str]:
        """Central items of leaves all over a node, but for those under the nodes `without`."""
        quotas = self.outline.quotas(node, self.leaf_sizes, count, without)
        return [item for leaf, quota in quotas.items() for item in self.central(sql, leaf, quota)]


_CENTRAL = (
    sa.select(placements.c.item_id)
    .filter_by(tree=sa.bindparam("tree"), leaf=sa.bindparam("leaf"))
    .order_by(placements.c.distance, placements.c.item_id)
    .limit(sa.bindparam("count"))
)


class Views:
    """The trees of all lenses, with the revisions last read kept in memory."""

    def __init__(self, context: Context) -> None:
        self.context = context
        revisions = cached(LRUCache(32), lambda _, tree: (tree.id, tree.revisions), Lock())
        versions = cached(LRUCache(16), lambda _, tree: (tree.id, tree.version), Lock())
        self._cached, self.outline = revisions(self._load), versions(outline_of)

    def of(self, sql: sa.Connection, tree: Tree) -> View:
        return self._cached(sql, tree)

    def current(self, sql: sa.Connection, lens: Lens, published: bool = False) -> View:
        """Fails with NOT_FOUND for an unknown catalog or lens."""
        if tree := find(sql, lens, PUBLISHED if published else DRAFT):
            return self.of(sql, tree)
        self.require(lens)
        if published:
            raise FailedPrecondition(
                f"the lens {lens.lens!r} has no published tree; run `likewise tree publish` first"
            )
        return View(Tree(), Outline.empty(), {})

    @contextmanager
    def reading(self, lens: Lens, published: bool = False) -> Iterator[tuple[sa.Connection, View]]:
        with self.context.read() as sql:
            yield sql, self.current(sql, lens, published)

    def require(self, lens: Lens) -> None:
        if lens.lens == DEFAULT:
            self.context.require_catalog(lens.catalog)
        else:
            self.context.peers.triplets.GetLens(triplets_pb2.GetLensRequest(**lens._asdict()))

    def _load(self, sql: sa.Connection, tree: Tree) -> View:
        sizes: Counter[int] = Counter()
        standings: Counter[int] = Counter()
        labelled: Counter[int] = Counter()
        for leaf, standing, count in tallies.by_standing(sql, tree.id):
            sizes[leaf] += count
            standings[standing] += count
            if standing != PREDICTED:
                labelled[leaf] += count
        return View(tree, self.outline(sql, tree), dict(sizes), dict(standings), dict(labelled))
