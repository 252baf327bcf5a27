"""People's edits: what each does to the draft, and what it tells the metric."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from likewise.v1 import hierarchy_pb2 as pb
from likewise_core.hierarchy import edits
from likewise_core.hierarchy.edits import MAX_TRIPLETS, EditError, implied_triplets
from likewise_core.hierarchy.groups import centre_distances
from likewise_core.hierarchy.outline import ROOT
from likewise_core.hierarchy.taxonomy import MAX_WIDTH
from likewise_hierarchy.draft_change import DraftChange
from likewise_hierarchy.places import GIVEN, LEAST_TYPICAL, Place
from likewise_runtime.errors import FailedPrecondition, InvalidArgument, NotFound

_MOST_ITEMS = 1000
_MOST_NODES = 100
_MOST_PATHS = 2000
_EXAMPLES = 16
_LONGEST_TITLE = 60
_TRIPLETS_PER_ITEM = 4


@dataclass(frozen=True)
class Outcome:
    description: str
    node: int
    triplets: list[tuple[str, str, str]] = field(default_factory=list)
    lowered: Mapping[int, int] = field(default_factory=dict)
    """Leaves that got a child, each with the other new child that took its items."""


def apply(change: DraftChange, request: pb.EditTreeRequest) -> Outcome:
    kind = request.WhichOneof("edit")
    if kind is None:
        raise InvalidArgument(f"say what to do: set one of {', '.join(_EDITS)}")
    try:
        outcome = _EDITS[kind](change, getattr(request, kind))
    except EditError as error:
        raise InvalidArgument(str(error)) from None
    change.finish()
    nodes = change.outline.nodes
    notes = (
        f"; what was in {_label(change, leaf)} is now in its new “{nodes[child].name}”"
        for leaf, child in outcome.lowered.items()
        if child in nodes
    )
    return replace(outcome, description=outcome.description + "".join(notes))


def _rename(change: DraftChange, edit: pb.RenameNode) -> Outcome:
    node = _node(change, edit.node_id)
    change.outline = edits.rename(change.outline, node, edit.name)
    if change.outline.nodes[node].name == change.view.outline.nodes[node].name:
        return Outcome(f"Kept {_label(change, node)} under that name", node)
    if name := change.outline.nodes[node].name:
        return Outcome(f"Renamed {_label(change, node)} to “{name}”", node)
    return Outcome(f"Gave {_label(change, node)} an automatic name", node)


def _pin(change: DraftChange, edit: pb.PinNode) -> Outcome:
    node = _node(change, edit.node_id)
    change.outline = change.outline.changed(node, pinned=edit.pinned)
    return Outcome(f"{'Pinned' if edit.pinned else 'Unpinned'} {_label(change, node)}", node)


def _merge(change: DraftChange, edit: pb.MergeNodes) -> Outcome:
    if len(edit.node_ids) > _MOST_NODES:
        raise InvalidArgument(f"at most {_MOST_NODES} nodes can be merged at once")
    nodes = [_node(change, given) for given in edit.node_ids]
    merged = edits.merge(change.outline, nodes, edit.name)
    examples = [change.typical(node, _EXAMPLES) for node in nodes]
    triplets = []
    for index, node in enumerate(nodes[:MAX_TRIPLETS]):
        outside = (change.typical(up, _EXAMPLES, nodes) for up in change.outline.path(node)[-2::-1])
        far = next(filter(None, outside), [])
        share = max(1, MAX_TRIPLETS // len(nodes))
        triplets += implied_triplets(examples[index], examples[index - 1], far, share)
    change.take(merged)
    *some, last = (_label(change, node) for node in nodes)
    return Outcome(f"Merged {', '.join(some)} and {last}", nodes[0], triplets)


def _split(change: DraftChange, edit: pb.SplitNode) -> Outcome:
    node, count = _node(change, edit.node_id), edit.parts or 2
    if not 2 <= count <= MAX_WIDTH:
        raise InvalidArgument(f"parts must be from 2 to {MAX_WIDTH}, got {edit.parts}")
    divide = _split_children if change.outline.children(node) else _split_leaf
    parts = divide(change, node, count, edit.nest)
    if len(parts) < 2:
        raise FailedPrecondition(f"{_label(change, node)} has no parts that can be told apart")
    examples = [change.typical(part, _EXAMPLES) for part in parts]
    triplets = [
        triplet
        for index, own in enumerate(examples)
        for triplet in implied_triplets(own, own, examples[index - 1], MAX_TRIPLETS // len(parts))
    ]
    return Outcome(f"Split {_label(change, node)} into {len(parts)}", node, triplets)


def _split_leaf(change: DraftChange, leaf: int, count: int, nest: bool) -> list[int]:
    now = dict(change.members(leaf))
    found = change.context.vectors(*change.lens, now)[1]
    if len(found) < 2:
        return []
    vectors = found.read()
    labels = edits.divide_items(vectors, count)
    change.outline, parts = edits.split(change.outline, leaf, labels.max() + 1, nest)
    places = {item: place._replace(leaf=parts[0]) for item, place in now.items()}
    for item, label, distance in zip(
        found.ids, labels, centre_distances(vectors, labels), strict=True
    ):
        places[item] = Place(parts[label], float(distance), now[item].standing)
    change.move(now, places)
    return parts


def _split_children(change: DraftChange, node: int, count: int, nest: bool) -> list[int]:
    children = change.outline.children(node)
    centres = change.centres(children)
    if len(centres.groups) < 2:
        return []
    sizes = np.array([change.size(child) for child in centres.groups.tolist()], float)
    labels = edits.divide_children(centres.vectors, sizes, count)
    label_of = dict(zip(centres.groups.tolist(), labels.tolist(), strict=True))
    outline, parts = edits.split(change.outline, node, labels.max() + 1, nest)
    parents = {child: parts[label_of.get(child, 0)] for child in children}
    change.outline = edits.adopt(outline, parents)
    return parts


def _move_node(change: DraftChange, edit: pb.MoveNode) -> Outcome:
    node, parent = _node(change, edit.node_id), change.view.node(edit.parent_id)
    moved = edits.move(change.outline, node, parent)
    ancestors = change.outline.path(node)[:-1]
    # Lifting a node says that it is unlike its old siblings, but not what it is like.
    near = change.typical(node if parent in ancestors else parent, _EXAMPLES)
    left = [node] if parent in ancestors else [node, parent]
    far = change.typical(ancestors[-1], _EXAMPLES, left)
    triplets = implied_triplets(change.typical(node, _EXAMPLES), near, far, MAX_TRIPLETS // 2)
    change.take(moved)
    where = "to the top level" if parent == ROOT else f"into {_label(change, parent)}"
    return Outcome(f"Moved {_label(change, node)} {where}", node, triplets, moved.rehomed)


def _move_items(change: DraftChange, edit: pb.MoveItems) -> Outcome:
    ids = list(dict.fromkeys(edit.item_ids))
    if not 1 <= len(ids) <= _MOST_ITEMS:
        raise InvalidArgument(f"name from 1 to {_MOST_ITEMS:,} items to move, not {len(ids):,}")
    if unknown := set(ids) - change.places(ids).keys():
        raise NotFound(f"the tree has no item {min(unknown)!r}")
    node = change.view.node(edit.node_id) if edit.new_node_name else _node(change, edit.node_id)
    label = _label(change, node)
    lowered: Mapping[int, int] = {}
    if edit.new_node_name:
        edited, leaf = edits.add_leaf(change.outline, node, edit.new_node_name)
        change.take(edited)
        where = "at the top level" if node == ROOT else f"in {label}"
        node, lowered, label = (
            leaf,
            edited.rehomed,
            f"the new “{edited.outline.nodes[leaf].name}” {where}",
        )
    now, leaves = change.places(ids), change.nearest_leaves(dict.fromkeys(ids, node))
    routes = defaultdict(list)
    for item in ids:
        if now[item].leaf != leaves[item]:
            routes[now[item].leaf, leaves[item]].append(item)
    if change.outline.children(node):
        if not routes:
            raise FailedPrecondition(
                f"nothing would move: {label} holds groups, not products, and these are already "
                "in the nearest of them; choose one of its groups, or name a new one"
            )
        targets = sorted({target for _, target in routes})
        label = (
            _label(change, targets[0]) if len(targets) == 1 else f"the nearest groups in {label}"
        )
        ids = [item for items in routes.values() for item in items]
    residents = {leaf: change.typical(leaf, _EXAMPLES) for leaf in set(leaves.values())}
    change.confirm({item: leaves[item] for item in ids})
    triplets = []
    for (source, target), items in routes.items():
        share = max(1, min(_TRIPLETS_PER_ITEM * len(items), MAX_TRIPLETS // len(routes)))
        far = change.typical(source, _EXAMPLES)
        triplets += implied_triplets(items, residents[target] or ids, far, share)
    moved = f"“{_title(change, ids[0])}”" if len(ids) == 1 else f"{len(ids):,} items"
    done = f"Moved {moved} to {label}" if routes else f"Confirmed {moved} in {label}"
    return Outcome(done, node, triplets[:MAX_TRIPLETS], lowered)


def _release(change: DraftChange, edit: pb.ReleaseNode) -> Outcome:
    node = _node(change, edit.node_id)
    below = change.outline.subtree(node)
    if not change.outline.settled().intersection(below):
        raise FailedPrecondition(f"{_label(change, node)} is a proposal already")
    now = {item: place for leaf in below for item, place in change.members(leaf).items()}
    if given := sum(place.standing == GIVEN for place in now.values()):
        raise FailedPrecondition(
            f"your feed puts {given:,} of its products in {_label(change, node)}; merge it into "
            "another group, or adopt your categories again with this one as a collection"
        )
    change.outline = edits.release(change.outline, node)
    freed = {i: Place(*at[:2]) for i, at in now.items() if at != Place(*at[:2])}
    change.move(now, freed)
    change.move_absent(
        {item: Place(leaf, LEAST_TYPICAL) for item, leaf in change.absent(below).items()}
    )
    shown = node if change.size(node) else change.outline.path(node)[-2:][0]
    verb = "Handed back" if change.size(node) else "Removed"
    return Outcome(f"{verb} {_label(change, node)}", shown)


def _add_paths(change: DraftChange, edit: pb.AddPaths) -> Outcome:
    paths = list(dict.fromkeys(tuple(path.levels) for path in edit.paths))
    if not 1 <= len(paths) <= _MOST_PATHS:
        raise InvalidArgument(f"give from 1 to {_MOST_PATHS:,} paths, not {len(paths):,}")
    nodes = []
    for path in paths:
        edited, node = edits.add_path(change.outline, path)
        change.take(edited)
        nodes.append(node)
    protected = change.outline.protected()
    for node in nodes:
        if change.outline.children(node) and protected.isdisjoint(change.outline.children(node)):
            change.take(edits.as_leaf(change.outline, node)[0])
    if change.outline == change.view.outline and change.view.tree.filed:
        raise FailedPrecondition("the menu has all of these paths already")
    if len(paths) == 1:
        return Outcome(f"Added “{' > '.join(change.outline.names(nodes[0]))}”", nodes[0])
    return Outcome(f"Added {len(paths):,} paths", ROOT)


def _title(change: DraftChange, item_id: str) -> str:
    titles = (item.title for item in change.context.items(change.lens.catalog, [item_id]))
    title = next(titles, "") or item_id
    return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1].rstrip() + "…"


def _node(change: DraftChange, given_id: str) -> int:
    if not given_id:
        raise InvalidArgument('name a node; the root\'s id is "root"')
    return change.view.node(given_id)


def _label(change: DraftChange, node: int) -> str:
    """A node's name before the edit, in quotes."""
    return f"“{change.view.outline.nodes[node].name}”" if node != ROOT else "the whole tree"


_EDITS: dict[str, Callable[[DraftChange, Any], Outcome]] = {
    "rename": _rename,
    "merge": _merge,
    "split": _split,
    "move_items": _move_items,
    "move_node": _move_node,
    "pin": _pin,
    "add_paths": _add_paths,
    "release": _release,
}
