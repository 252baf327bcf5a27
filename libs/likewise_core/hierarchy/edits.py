"""People's edits of an outline. Each settles its nodes, so that a rebuild keeps what was done."""

import random
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likewise_core.arrays import Floats, Ints
from likewise_core.hierarchy._division import UNASSIGNED, by_dendrogram, reassigned
from likewise_core.hierarchy._exact import merge_clusters
from likewise_core.hierarchy._linkage import linkage
from likewise_core.hierarchy._merges import to_linkage
from likewise_core.hierarchy.cuts import cut
from likewise_core.hierarchy.dendrogram import Dendrogram
from likewise_core.hierarchy.names import MAX_NAME
from likewise_core.hierarchy.outline import ROOT, Node, Outline

MAX_EDITED_DEPTH = 12
MAX_TRIPLETS = 64

_TOO_DEEP = f"a tree has at most {MAX_EDITED_DEPTH} levels"
_SPLIT_SAMPLE = 3_000
"""Someone is waiting for a split, so a larger leaf is divided as a sample of it is."""


class EditError(ValueError):
    """The edit makes no sense for this tree."""


class Edited(NamedTuple):
    outline: Outline
    rehomed: Mapping[int, int]
    """Former leaves, each with the node that takes its items."""


def checked_name(name: str) -> str:
    name = " ".join(name.split())
    if len(name) > MAX_NAME:
        raise EditError(f"a name has at most {MAX_NAME} characters, and this one has {len(name)}")
    if any(character < " " for character in name):
        raise EditError("a name cannot hold control characters")
    if re.search("(^| )>( |$)", name):
        raise EditError(f"{name!r} cannot be a name, because ' > ' parts the levels of a path")
    return name


def rename(outline: Outline, node: int, name: str) -> Outline:
    """An empty name leaves the node to be named automatically."""
    name, parent = checked_name(name), outline.nodes[node].parent
    if parent is None:
        return outline.changed(node, name=name or Outline.empty().nodes[ROOT].name)
    siblings = (outline.nodes[other] for other in outline.children(parent) if other != node)
    if name and any(n.settled and n.name.casefold() == name.casefold() for n in siblings):
        raise EditError(f"{outline.nodes[parent].name!r} already has a child named {name!r}")
    settled = bool(name) or outline.nodes[node].settled
    return outline.changed(node, name=name, renamed=bool(name), settled=settled)


def add_path(outline: Outline, names: Sequence[str]) -> tuple[Edited, int]:
    """The node at a path, settled with all above it. Nodes that the path lacks are made."""
    names = [checked_name(name) for name in names]
    if not names or not all(names):
        raise EditError("a path needs a name at every level, as in 'Home > Mugs'")
    node = ROOT
    rehomed: dict[int, int] = {}
    for name in names:
        child = outline.child_named(node, name)
        if child is None:
            (outline, moved), child = add_leaf(outline, node, name)
            rehomed |= moved
        node = child
    steps = (outline.nodes[step] for step in outline.path(node)[1:])
    outline = outline.with_nodes(replace(step, renamed=True, settled=True) for step in steps)
    return Edited(outline, rehomed), node


def as_leaf(outline: Outline, node: int) -> tuple[Edited, int]:
    """A leaf for items that belong to `node` and to none of its settled parts."""
    below = outline.subtree(node)[1:]
    if not outline.protected().intersection(below):
        return Edited(outline.without(below), dict.fromkeys(below, node)), node
    for leaf in outline.children(node):
        if not outline.children(leaf) and outline.nodes[leaf].is_rest:
            return Edited(outline, {}), leaf
    rest = Node(outline.next_id, node, settled=True, is_rest=True)
    return Edited(_checked(outline.with_nodes([rest])), {}), rest.id


def release(outline: Outline, node: int) -> Outline:
    """Makes a node and all under it proposed again. They keep their names until renamed."""
    below = map(outline.nodes.__getitem__, outline.subtree(node))
    return outline.with_nodes(Node(n.id, n.parent, n.name) for n in below)


def add_leaf(outline: Outline, parent: int, name: str) -> tuple[Edited, int]:
    """A new, empty child of `parent`, and its id."""
    outline, rehomed = _with_room_under(outline, parent)
    leaf = Node(outline.next_id, parent, settled=True)
    if len(outline.path(parent)) > MAX_EDITED_DEPTH:
        raise EditError(_TOO_DEEP)
    return Edited(rename(outline.with_nodes([leaf]), leaf.id, name), rehomed), leaf.id


def move(outline: Outline, node: int, parent: int) -> Edited:
    moved = outline.nodes[node]
    if node in outline.path(parent):
        raise EditError(f"{moved.name!r} cannot move into itself")
    if moved.parent == parent:
        raise EditError(f"{moved.name!r} is already in {outline.nodes[parent].name!r}")
    outline, rehomed = _with_room_under(outline, parent)
    return Edited(_checked(outline.changed(node, parent=parent, settled=True)), rehomed)


def merge(outline: Outline, nodes: Sequence[int], name: str = "") -> Edited:
    """Leaves become one leaf. Otherwise the first node gets all their children and the leaves."""
    if len(set(nodes)) != len(nodes) or len(nodes) < 2:
        raise EditError("a merge needs at least two different nodes")
    for node in nodes:
        if outer := set(outline.path(node)[:-1]) & set(nodes):
            names = outline.nodes[node].name, outline.nodes[outer.pop()].name
            raise EditError("{!r} lies inside {!r}, so they cannot merge".format(*names))
    first, *rest = nodes
    joined = [outline.nodes[node] for node in nodes]
    given = {node.name.casefold(): node.name for node in joined if node.renamed}
    name = name.strip() or (given.popitem()[1] if len(given) == 1 else "")
    inner = [node for node in nodes if outline.children(node)]
    if inner:
        # They are settled so that the merge can still be undone after a rebuild.
        adopted = [child for node in inner for child in outline.children(node)]
        adopted += [node for node in rest if node not in inner]
        outline, rehomed = _with_room_under(outline, first)
        outline = outline.with_nodes(
            replace(outline.nodes[node], parent=first, settled=True) for node in adopted
        ).without(set(inner) - {first})
    else:
        outline, rehomed = outline.without(rest), dict.fromkeys(rest, first)
    sources = tuple(dict.fromkeys(source for node in joined for source in node.sources))
    pinned = any(node.pinned for node in joined)
    outline = outline.changed(first, settled=True, pinned=pinned, sources=sources)
    return Edited(_checked(rename(outline, first, name)), rehomed)


def split(outline: Outline, node: int, parts: int, nest: bool) -> tuple[Outline, list[int]]:
    """Makes the nodes for `parts` parts of `node`, which the caller fills. Gives their ids."""
    parent = outline.nodes[node].parent
    if nest or parent is None:
        ids, parent = [], node
    else:
        ids, outline = [node], outline.settling([node])
        outline = outline if outline.nodes[node].renamed else outline.changed(node, name="")
    new = range(outline.next_id, outline.next_id + parts - len(ids))
    sources = () if outline.children(node) else outline.nodes[node].sources
    made = (Node(i, parent, settled=True, sources=sources) for i in new)
    return _checked(outline.with_nodes(made)), [*ids, *new]


def adopt(outline: Outline, parents: Mapping[int, int]) -> Outline:
    """Hangs the children of a node that was split from the parts that they fell into."""
    moved = (replace(outline.nodes[c], parent=p, settled=True) for c, p in parents.items())
    return _checked(outline.with_nodes(moved))


def divide_items(vectors: Floats, parts: int) -> Ints:
    """Ward's division of a leaf's items into at most `parts`, numbered from the largest."""
    step = 1 + len(vectors) // _SPLIT_SAMPLE
    sample, labels = vectors[::step], np.full(len(vectors), UNASSIGNED)
    dendrogram = Dendrogram.of(linkage(sample))
    labels[::step] = by_dendrogram(sample, dendrogram, np.arange(len(sample)), parts, exactly=True)
    labels = reassigned(vectors, np.arange(len(vectors)), labels, labels != UNASSIGNED)
    return _largest_first(labels, np.ones(len(labels)))


def divide_children(centres: Floats, sizes: Floats, parts: int) -> Ints:
    """The same for the children of a node, which stay whole."""
    return _largest_first(cut(to_linkage(merge_clusters(centres, sizes, "ward")), parts), sizes)


def differences(before: Outline, after: Outline) -> dict[int, Node | None]:
    """What `revert` needs: the earlier state of each node that changed, None for a new one."""
    every = before.nodes.keys() | after.nodes.keys()
    return {i: before.nodes.get(i) for i in every if before.nodes.get(i) != after.nodes.get(i)}


def revert(
    outline: Outline, earlier: Mapping[int, Node | None], occupied: Collection[int]
) -> Edited:
    """Takes an edit back, also after rebuilds. `occupied` are the leaves that hold items."""
    restored = {i: node for i, node in earlier.items() if node is not None}
    result = outline.with_nodes(
        replace(node, parent=ROOT) if i != ROOT else node for i, node in restored.items()
    )
    for i, node in restored.items():
        parent = node.parent
        if parent is not None and parent in result.nodes and i not in result.path(parent):
            result = result.changed(i, parent=parent)
    created = [i for i in earlier if i not in restored and i in result.nodes]
    result = result.without(below for i in created for below in result.subtree(i))
    rehomed = {}
    for leaf in occupied:
        if leaf not in result.nodes:
            rehomed[leaf] = next(i for i in reversed(outline.path(leaf)) if i in result.nodes)
        elif result.children(leaf):
            rehomed[leaf] = result.next_id
            result = result.with_nodes([Node(result.next_id, leaf)])
    return Edited(result, rehomed)


def implied_triplets(
    anchors: Sequence[str], near: Sequence[str], far: Sequence[str], count: int
) -> list[tuple[str, str, str]]:
    """Up to `count` comparisons that say: `anchors` belong with `near` rather than with `far`."""
    if not (anchors and near and far):
        return []
    rng = random.Random(0)
    drawn = ((anchors[i % len(anchors)], rng.choice(near), rng.choice(far)) for i in range(count))
    return list(dict.fromkeys(triplet for triplet in drawn if len(set(triplet)) == 3))


def _with_room_under(outline: Outline, node: int) -> Edited:
    """Before a leaf can have children, its items move down into a child of their own."""
    if outline.children(node):
        return Edited(outline, {})
    leaf = outline.nodes[node]
    child = Node(
        outline.next_id, node, settled=leaf.settled, sources=leaf.sources, is_rest=leaf.settled
    )
    return Edited(outline.with_nodes([child]), {node: child.id})


def _largest_first(labels: Ints, sizes: Floats) -> Ints:
    groups = np.unique(labels, return_inverse=True)[1]
    return np.argsort(np.argsort(-np.bincount(groups, sizes), kind="stable"))[groups]


def _checked(outline: Outline) -> Outline:
    given = [(n.parent, n.name.casefold()) for n in outline.nodes.values() if n.renamed]
    if len(set(given)) < len(given):
        name = next(name for parent, name in given if given.count((parent, name)) > 1)
        raise EditError(f"two siblings would be named {name!r}; rename one of them first")
    if any(len(outline.path(leaf)) > MAX_EDITED_DEPTH + 1 for leaf in outline.leaves()):
        raise EditError(_TOO_DEEP)
    return outline
