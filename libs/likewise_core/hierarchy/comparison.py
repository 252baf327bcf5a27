"""How a taxonomy differs from another version of it, and from the merchant's categories."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from likewise_core.hierarchy.outline import Outline

Category = tuple[str, ...]


class NodeChange(NamedTuple):
    node: int
    before: list[str] | None
    """Its path of names, or None if it is new."""
    after: list[str] | None
    renamed: bool
    moved: bool
    gained: int
    lost: int


class Disagreement(NamedTuple):
    leaf: int
    categories: tuple[Category, ...]
    """What the merchant says of these items."""
    items: int
    usual: Category
    usual_share: float


def node_changes(
    before: Outline, after: Outline, flows: Mapping[tuple[int, int], int]
) -> list[NodeChange]:
    """The nodes that differ, upper levels first. `flows` counts items by old and new leaf."""
    had: Counter[int] = Counter()
    has: Counter[int] = Counter()
    stayed: Counter[int] = Counter()
    for (old_leaf, new_leaf), items in flows.items():
        old, new = set(before.path(old_leaf)), set(after.path(new_leaf))
        had.update(dict.fromkeys(old, items))
        has.update(dict.fromkeys(new, items))
        stayed.update(dict.fromkeys(old & new, items))
    # A settled node is part of the menu even while it is empty.
    had.update(dict.fromkeys(before.protected(), 0))
    has.update(dict.fromkeys(after.protected(), 0))
    changes = []
    for node in had.keys() | has.keys():
        both = node in had and node in has
        change = NodeChange(
            node,
            before.names(node) if node in had else None,
            after.names(node) if node in has else None,
            renamed=both and before.nodes[node].name != after.nodes[node].name,
            moved=both and before.nodes[node].parent != after.nodes[node].parent,
            gained=has[node] - stayed[node],
            lost=had[node] - stayed[node],
        )
        if not both or change.renamed or change.moved or change.gained or change.lost:
            changes.append(change)
    return sorted(changes, key=lambda c: (len(c.after or c.before or ()), -c.gained - c.lost, c[0]))


def disagreements(counts: Mapping[tuple[int, tuple[Category, ...]], int]) -> list[Disagreement]:
    """Items that lack their leaf's commonest category, the largest groups first.

    `counts` counts the items that have categories, by leaf and by those categories.
    """
    votes: dict[int, Counter[Category]] = defaultdict(Counter)
    totals: Counter[int] = Counter()
    for (leaf, categories), items in sorted(counts.items()):
        votes[leaf].update(dict.fromkeys(categories, items))
        totals[leaf] += items
    usual = {leaf: counter.most_common(1)[0] for leaf, counter in votes.items()}
    found = []
    for (leaf, categories), items in counts.items():
        category, support = usual[leaf]
        # Filing an item more finely, or less, than its neighbours is no disagreement.
        if not any(own[: len(category)] == category[: len(own)] for own in categories):
            found.append(Disagreement(leaf, categories, items, category, support / totals[leaf]))
    return sorted(found, key=lambda row: (-row.items, -row.usual_share, row.leaf, row.categories))
