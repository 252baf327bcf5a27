"""A shop's own categories as settled nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from likewise_core.hierarchy import _word_lists as lists
from likewise_core.hierarchy._languages import WORD
from likewise_core.hierarchy.edits import MAX_EDITED_DEPTH, as_leaf
from likewise_core.hierarchy.names import MAX_NAME
from likewise_core.hierarchy.outline import ROOT, Node, Outline

Path = tuple[str, ...]

SEPARATOR = " > "

_EVERYTHING = frozenset({"all", "products", "items", "default"})


def path_of(levels: Iterable[str]) -> Path:
    """A category's levels as nodes can be named."""
    names = (" ".join(level.replace(">", "\u203a").split())[:MAX_NAME].strip() for level in levels)
    return tuple(filter(None, names))[: MAX_EDITED_DEPTH - 1]


def source_of(path: Sequence[str]) -> str:
    return SEPARATOR.join(path).casefold()


def is_collection(path: Path, decided: Mapping[str, bool]) -> bool:
    """Whether a category is a label, such as "Sale", and no place.

    The deepest level that a person `decided` on, or that sounds like a promotion, says so.
    """
    for depth in range(len(path), 0, -1):
        if (source := source_of(path[:depth])) in decided:
            return decided[source]
        words = WORD.findall(path[depth - 1].casefold())
        # "All Products" is no place, but what lies under it is.
        if lists.is_promotion(words) and (depth == len(path) or not _EVERYTHING.issuperset(words)):
            return True
    return False


def place_of(categories: Iterable[Sequence[str]], decided: Mapping[str, bool]) -> Path:
    """Of a product's categories the deepest, and of those the first. Empty if it has none."""
    places = (path for path in map(path_of, categories) if not is_collection(path, decided))
    return max(places, key=len, default=())


def homes_of(outline: Outline) -> dict[str, list[int]]:
    """The leaves of each category. It has several once a person has split it."""
    homes = defaultdict(list)
    for leaf in outline.leaves():
        for source in outline.nodes[leaf].sources:
            homes[source].append(leaf)
    return dict(homes)


def with_categories(outline: Outline, places: Collection[Path]) -> Outline:
    """Gives every place a leaf. A former leaf may gain children; its items are for the caller."""
    nodes, next_id = dict(outline.nodes), outline.next_id
    by_source = {s: node for node in reversed(outline.subtree()) for s in nodes[node].sources}
    by_name = {(node.parent, node.name.casefold()): node.id for node in nodes.values()}
    for path in sorted({place[:depth] for place in places for depth in range(1, len(place) + 1)}):
        if (source := source_of(path)) in by_source:
            continue
        parent = by_source.get(source_of(path[:-1]), ROOT)
        number = by_source[source] = by_name.setdefault((parent, path[-1].casefold()), next_id)
        next_id += number == next_id
        node = nodes.get(number, Node(number, parent, path[-1]))
        nodes[number] = replace(node, renamed=True, settled=True, sources=(*node.sources, source))
    outline = Outline(nodes, next_id)
    for source in sorted(set(map(source_of, places)) - homes_of(outline).keys()):
        (outline, _), leaf = as_leaf(outline, by_source[source])
        outline = outline.changed(leaf, sources=tuple({*outline.nodes[leaf].sources, source}))
    return outline


def without_collections(
    outline: Outline, decided: Mapping[str, bool], occupied: Collection[int]
) -> Outline:
    """Drops the nodes that stood only for collections, unless people put items there."""
    nodes, orphans = [], set()
    for node in outline.nodes.values():
        left = (s for s in node.sources if not is_collection(tuple(s.split(SEPARATOR)), decided))
        nodes.append(replace(node, sources=tuple(left)))
        if node.sources and not nodes[-1].sources:
            orphans.add(node.id)
    outline = outline.with_nodes(nodes)
    needed = (outline.settled() - orphans).union(occupied)
    return outline.without(outline.nodes.keys() - {ROOT}.union(*map(outline.path, needed)))
