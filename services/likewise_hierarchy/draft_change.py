"""A change to the draft, worked out in memory and then written in one short transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import sqlalchemy as sa

from likewise_core.hierarchy.edits import Edited
from likewise_core.hierarchy.names import with_distinct_names, with_numbering_from
from likewise_core.hierarchy.outline import ROOT
from likewise_hierarchy import choices, trees
from likewise_hierarchy.centres import ITEMS_PER_CENTRE, Centres
from likewise_hierarchy.names import Namer
from likewise_hierarchy.places import LEAST_TYPICAL, Place, placements_of
from likewise_hierarchy.tables import placements
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View
from likewise_runtime.context import Context
from likewise_runtime.errors import Aborted
from likewise_runtime.events.topics import Topic
from likewise_runtime.transaction import Transaction


class DraftChange:
    def __init__(self, context: Context, sql: sa.Connection, lens: Lens, view: View) -> None:
        trees.require_built(view.tree)
        self.context, self.sql, self.lens, self.view = context, sql, lens, view
        self.outline = view.outline
        self.earlier: dict[str, Place] = {}
        """Where each item that the change moves was."""
        self._moved: dict[str, Place] = {}
        self._absent: dict[str, Place] = {}
        self._leaf_sizes = Counter(view.leaf_sizes)
        self._members: dict[int, dict[str, Place]] = {}
        self._drop_empty_nodes()

    def places(self, ids: Sequence[str]) -> dict[str, Place]:
        """Where those of `ids` that the tree has now lie."""
        rows = placements_of(self.sql, self.view.tree, ids)
        return {
            item: self._moved.get(item) or Place(row.leaf, row.distance, row.held)
            for item, row in rows.items()
        }

    def members(self, leaf: int) -> dict[str, Place]:
        if leaf not in self._members:
            c = placements.c
            query = sa.select(c.item_id, c.leaf, c.distance, c.held)
            rows = self.sql.execute(query.filter_by(tree=self.view.tree.id, leaf=leaf))
            self._members[leaf] = {item: Place(*place) for item, *place in rows}
        return self._members[leaf]

    def typical(self, node: int, count: int, without: Sequence[int] = ()) -> list[str]:
        """Like `View.typical`, as the tree would be after the change."""
        found = []
        for leaf, quota in self.outline.quotas(node, self._leaf_sizes, count, without).items():
            if leaf in self._members:
                members = self._members[leaf]
                ranked = sorted(members, key=lambda item: (members[item].distance, item))
                found += [ranked[i * len(ranked) // quota] for i in range(quota)]
            else:
                found += self.view.central(self.sql, leaf, quota)
        return found

    def size(self, node: int) -> int:
        return sum(self._leaf_sizes[below] for below in self.outline.subtree(node))

    def centres(self, nodes: Iterable[int]) -> Centres:
        members = {node: self.typical(node, ITEMS_PER_CENTRE) for node in nodes}
        return Centres.of(self.context, self.lens, members)

    def nearest_leaves(self, homes: Mapping[str, int]) -> dict[str, int]:
        """For each item, the leaf nearest to it under the node that it is to live in."""
        by_home = defaultdict(list)
        for item, home in homes.items():
            by_home[home].append(item)
        chosen: dict[str, int] = {}
        for home, items in by_home.items():
            leaves = self.outline.leaves(home)
            chosen |= dict.fromkeys(items, leaves[0])
            if len(leaves) > 1:
                located = self.context.vectors(*self.lens, items)
                nearest = self.centres(leaves).nearest(*located, leaves[0])
                chosen |= {item: leaf for item, (leaf, _) in nearest.items()}
        return chosen

    def move(self, now: Mapping[str, Place], to: Mapping[str, Place]) -> None:
        for item, place in to.items():
            self.earlier.setdefault(item, now[item])
            del self.members(now[item].leaf)[item]
            self.members(place.leaf)[item] = self._moved[item] = place
            self._leaf_sizes[now[item].leaf] -= 1
            self._leaf_sizes[place.leaf] += 1

    def move_absent(self, to: Mapping[str, Place]) -> None:
        """Says where deleted items will go if they come back."""
        self._absent.update(to)

    def take(self, edited: Edited) -> None:
        """Goes on from an edited outline, moving the items of its former leaves."""
        self.outline = edited.outline
        now = {item: at for leaf in edited.rehomed for item, at in self.members(leaf).items()}
        leaves = self.nearest_leaves({item: edited.rehomed[at.leaf] for item, at in now.items()})
        self.move(now, {item: now[item]._replace(leaf=leaf) for item, leaf in leaves.items()})
        for item, leaf in choices.absent(self.sql, self.lens, self.view.tree).items():
            if leaf in edited.rehomed:
                self.earlier.setdefault(item, Place(leaf, LEAST_TYPICAL, True))
                self.move_absent({item: Place(edited.rehomed[leaf], LEAST_TYPICAL, True)})

    def occupied(self) -> list[int]:
        return list(+self._leaf_sizes)

    def finish(self) -> None:
        """Drops the nodes that are left empty, and names those that have no name."""
        self._drop_empty_nodes()
        unnamed = {node.id for node in self.outline.nodes.values() if not node.name}
        sizes, words = self.outline.sizes(self._leaf_sizes), self.view.tree.words
        namer = Namer(self.context, self.lens.catalog, words)
        outline = namer.name(self.outline, sizes, self.typical, unnamed).outline
        for node in outline.subtree()[1:]:
            former = self.view.outline.nodes.get(node)
            if former and former.name != outline.nodes[node].name:
                outline = with_numbering_from(outline, node, former.name)
        self.outline = with_distinct_names(outline)

    def write(self, tx: Transaction) -> int:
        """Gives the draft's new version."""
        tree = self.view.tree
        if trees.find(tx.sql, self.lens) != tree:
            raise Aborted("the tree has just changed; try again")
        trees.update(tx.sql, tree, version=tree.version + 1, outline=trees.encoded(self.outline))
        if self._moved:
            each = placements.update().filter_by(tree=tree.id, item_id=sa.bindparam("item"))
            tx.sql.execute(each, [{"item": i, **to._asdict()} for i, to in self._moved.items()])
        self._write_choices(tx.sql)
        tx.emit(Topic.TREE_EDITED, *self.lens)
        return tree.version + 1

    def _write_choices(self, sql: sa.Connection) -> None:
        changed = self._moved | self._absent
        held = {
            i: to.leaf for i, to in changed.items() if to.held and to.leaf in self.outline.nodes
        }
        choices.forget(sql, self.lens, [item for item in changed if item not in held])
        choices.record(sql, self.lens, self.outline, held)

    def _drop_empty_nodes(self) -> None:
        sizes = self.outline.sizes(self._leaf_sizes)
        self.outline = self.outline.without(
            n for n, size in sizes.items() if n != ROOT and not size
        )
