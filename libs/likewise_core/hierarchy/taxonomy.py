"""Collapses a dendrogram into a few browsable levels.

Agglomerative trees are brittle: a few more items redraw many branches without making them better.
So at every node, the division that people already know stays unless the new dendrogram's is
clearly better, and what is settled stays in any case.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import count
from typing import NamedTuple

import numpy as np

from likewise_core.arrays import Floats, Ints
from likewise_core.hierarchy._division import UNASSIGNED, by_dendrogram, explained, reassigned
from likewise_core.hierarchy._previous import PreviousTaxonomy
from likewise_core.hierarchy.dendrogram import Dendrogram
from likewise_core.hierarchy.groups import group_rows
from likewise_core.hierarchy.outline import ROOT, Node, Outline

MAX_DEPTH = 6
MAX_WIDTH = 30

_MAX_LEAVES = 5_000


@dataclass(frozen=True)
class Shape:
    """The most levels below the root, and the most children of a node."""

    depth: int = 3
    width: int = 10

    def __post_init__(self) -> None:
        if not 1 <= self.depth <= MAX_DEPTH:
            raise ValueError(f"depth must be from 1 to {MAX_DEPTH}, got {self.depth}")
        if not 2 <= self.width <= MAX_WIDTH:
            raise ValueError(f"width must be from 2 to {MAX_WIDTH}, got {self.width}")


class Inertia(Enum):
    """How much a rebuild prefers the groups that it finds in place."""

    NONE = auto()
    GROUPS = auto()
    """For a new metric: groups stay if they still fit, and items move to the nearest."""
    ITEMS = auto()
    """For the same metric: groups stay if they still fit, with the items that they have."""


_GOOD_ENOUGH = {Inertia.GROUPS: 0.9, Inertia.ITEMS: 0.75}
"""The share of what the dendrogram's division explains that lets a known division stay."""


class Taxonomy(NamedTuple):
    outline: Outline
    leaves: Ints
    """The leaf of each row; -1 for a row that the taxonomy does not have yet."""


def collapse(
    vectors: Floats,
    dendrogram: Dendrogram,
    shape: Shape,
    previous: Taxonomy | None = None,
    *,
    inertia: Inertia = Inertia.ITEMS,
) -> Taxonomy:
    """The taxonomy of `vectors`. New nodes have no names yet."""
    previous = previous or Taxonomy(Outline.empty(), np.full(len(vectors), UNASSIGNED))
    if not len(vectors):
        outline = previous.outline
        return Taxonomy(
            outline.without(outline.nodes.keys() - outline.protected()), previous.leaves
        )
    known = PreviousTaxonomy(vectors, previous.outline, previous.leaves)
    return _Collapse(vectors, dendrogram, shape, known, inertia).run()


def completed(vectors: Floats, taxonomy: Taxonomy) -> Taxonomy:
    """Puts the rows that have no leaf in the nearest."""
    rows, known = np.arange(len(vectors)), taxonomy.leaves != UNASSIGNED
    return taxonomy._replace(leaves=reassigned(vectors, rows, taxonomy.leaves, known))


class _Collapse:
    def __init__(
        self,
        vectors: Floats,
        dendrogram: Dendrogram,
        shape: Shape,
        previous: PreviousTaxonomy,
        inertia: Inertia,
    ) -> None:
        self._vectors, self._dendrogram, self._shape = vectors, dendrogram, shape
        self._previous, self._inertia = previous, inertia
        self._new_ids = count(previous.outline.next_id)
        self._leaf_size = max(np.clip(len(vectors) ** 0.5, 3, 20), len(vectors) / _MAX_LEAVES)

    def run(self) -> Taxonomy:
        old = self._previous.outline.nodes
        nodes = {ROOT: old[ROOT]}
        leaves = np.empty(len(self._vectors), np.int64)
        queue: list[tuple[int, Ints, int]] = [(ROOT, np.arange(len(self._vectors)), 0)]
        for node, rows, depth in queue:
            leaves[rows] = node
            for child, members in self._children(node, rows, depth).items():
                nodes[child] = replace(old.get(child, Node(child, node)), parent=node)
                queue.append((child, members, depth + 1))
        return Taxonomy(Outline(nodes, next(self._new_ids)), leaves)

    def _children(self, node: int, rows: Ints, depth: int) -> dict[int, Ints]:
        previous = self._previous
        if node in previous.settled and not previous.outline.children(node):
            return {}
        kept = [child for child in previous.outline.children(node) if child in previous.protected]
        if not len(rows):
            return dict.fromkeys(kept, rows)
        parts = min(self._shape.width, round(len(rows) / self._leaf_size))
        known = self._known_division(node, rows, depth)
        children = {child: rows[known == child] for child in kept}
        if not children and (depth >= self._shape.depth or parts < 2):
            return {}
        free = ~np.isin(known, list(children))
        rows = rows[free]
        if not len(rows):
            return children
        if children:
            parts = max(1, min(parts - len(children), round(len(rows) / self._leaf_size)))
        labels = self._best_division(rows, known[free], parts)
        groups = sorted(group_rows(labels).values(), key=len, reverse=True)
        if len(groups) > 1 or children:
            for members in groups:
                children[previous.claim(rows[members]) or next(self._new_ids)] = rows[members]
        return children

    def _known_division(self, node: int, rows: Ints, depth: int) -> Ints:
        """The node's earlier children, with rows that have come since in the nearest open one."""
        labels = self._previous.children_of(node, rows)
        movable = ~np.isin(labels, list(self._previous.settled))
        rows, start = rows[movable], labels[movable]
        if (start == UNASSIGNED).all():
            return labels
        fixed = start != UNASSIGNED
        if self._inertia is not Inertia.ITEMS:
            fixed &= self._previous.anchor_depth[rows] > depth
        labels[movable] = reassigned(self._vectors, rows, start, fixed)
        return labels

    def _best_division(self, rows: Ints, known: Ints, parts: int) -> Ints:
        fresh = rival = by_dendrogram(self._vectors, self._dendrogram, rows, parts)
        known_parts, fresh_parts = len(np.unique(known)), len(np.unique(fresh))
        # A cut that stops short of `parts` has found clearly separate groups.
        if self._inertia is Inertia.NONE or known_parts < 2 or known_parts < fresh_parts < parts:
            return fresh
        if fresh_parts == known_parts + 1:
            # One more child always explains more, which is no reason to redraw them all.
            rival = by_dendrogram(self._vectors, self._dendrogram, rows, known_parts)
        needed = _GOOD_ENOUGH[self._inertia] * explained(self._vectors, rows, rival)
        return known if explained(self._vectors, rows, known) >= needed else fresh
