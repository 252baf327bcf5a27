"""Takes back the splits of a proposed tree that no name can justify."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from likewise_core.hierarchy.edits import Edited
from likewise_core.hierarchy.names import Named
from likewise_core.hierarchy.outline import ROOT, Outline
from likewise_core.hierarchy.taxonomy import Taxonomy


def without_namesakes(
    taxonomy: Taxonomy,
    name: Callable[[Taxonomy], Named],
    fixed: Collection[int],
    width: int,
    before: Outline,
) -> Taxonomy:
    """Names the nodes, and joins siblings that get one name, until none do.

    The `fixed` nodes, which must include their ancestors, stay. `before` is the last outline.
    """
    while True:
        outline, namesakes, is_titled, _ = name(taxonomy)
        if not is_titled:
            return Taxonomy(outline, taxonomy.leaves)
        edited = _joined(outline, namesakes, fixed)
        if edited.outline == outline:
            edited = Edited(_flattened(outline, fixed, width), {})
        if edited.outline == outline:
            leaves, counts = np.unique(taxonomy.leaves, return_counts=True)
            sizes = outline.sizes(dict(zip(leaves.tolist(), counts.tolist(), strict=True)))
            edited = _narrowed(outline, sizes, fixed, width)
        if edited.outline == outline:
            return _with_former_ids(Taxonomy(outline, taxonomy.leaves), before)
        taxonomy = _relabelled(edited.outline, taxonomy, edited.rehomed)


def _joined(outline: Outline, namesakes: Sequence[Sequence[int]], fixed: Collection[int]) -> Edited:
    """A node that would be an only child gives way to its parent. The top level keeps two."""
    rehomed: dict[int, int] = {}
    changed: set[int] = set()
    for same in namesakes:
        free = [node for node in same if node not in fixed and node in outline.nodes]
        # Below a join the siblings are others now, and must be named again first.
        if len(free) < 2 or changed.intersection(outline.path(free[0])):
            continue
        parent = outline.path(free[0])[-2]
        are_all = len(free) == len(outline.children(parent))
        if are_all and parent == ROOT:
            continue
        inner = [node for node in free if outline.children(node)]
        home = parent if are_all else (inner or free)[0]
        if inner:
            parts = [part for node in free for part in outline.children(node) or [node]]
            outline = outline.with_nodes(replace(outline.nodes[p], parent=home) for p in parts)
        else:
            rehomed |= dict.fromkeys(free, home)
        outline = outline.without(set(inner or free) - {home})
        changed.add(home)
    return Edited(outline, rehomed)


def _flattened(outline: Outline, fixed: Collection[int], width: int) -> Outline:
    """A node that is named as its parent hands its children up, if there is room."""
    for node in outline.subtree()[1:]:
        parent, children = outline.path(node)[-2], outline.children(node)
        is_namesake = outline.nodes[node].name == outline.nodes[parent].name
        has_room = len(children) + len(outline.children(parent)) <= width + 1
        if is_namesake and children and has_room and node not in fixed:
            lifted = [replace(outline.nodes[child], parent=parent) for child in children]
            outline = outline.with_nodes(lifted).without([node])
    return outline


def _narrowed(
    outline: Outline, sizes: Mapping[int, int], fixed: Collection[int], width: int
) -> Edited:
    """Where joins have left too many children, the smallest become one leaf."""
    rehomed: dict[int, int] = {}
    for parent in outline.subtree():
        children = outline.children(parent)
        free = sorted((child for child in children if child not in fixed), key=sizes.__getitem__)
        smallest = free[: max(0, len(children) - width + 1)]
        if len(smallest) > 1:
            below = [node for child in smallest for node in outline.subtree(child)]
            rehomed |= dict.fromkeys(below, smallest[-1])
            outline = outline.without(set(below) - {smallest[-1]})
    return Edited(outline, rehomed)


def _with_former_ids(taxonomy: Taxonomy, before: Outline) -> Taxonomy:
    """A kind that was cut up and joined again overlapped its old node too little to claim it."""
    outline = taxonomy.outline
    free = {(n.parent, n.name): n.id for n in before.nodes.values() if n.id not in outline.nodes}
    former: dict[int, int] = {}
    nodes = {ROOT: outline.nodes[ROOT]}
    for number in outline.subtree()[1:]:
        node, parent = outline.nodes[number], outline.path(number)[-2]
        place = former.get(parent, parent), node.name
        # A number says nothing about what a node holds.
        if number not in before.nodes and place in free and not node.name[-1].isdigit():
            former[number] = free[place]
        node = replace(node, id=former.get(number, number), parent=place[0])
        nodes[node.id] = node
    return _relabelled(Outline(nodes, outline.next_id), taxonomy, former)


def _relabelled(outline: Outline, taxonomy: Taxonomy, moved: Mapping[int, int]) -> Taxonomy:
    leaves, of_row = np.unique(taxonomy.leaves, return_inverse=True)
    new = np.array([moved.get(leaf, leaf) for leaf in leaves.tolist()], np.int64)
    return Taxonomy(outline, new[of_row])
