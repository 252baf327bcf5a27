"""A change to the draft, worked out in memory and then written in one short transaction."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from likewise_core.hierarchy import edits
from likewise_core.hierarchy.edits import Edited, differences
from likewise_core.hierarchy.names import with_distinct_names, with_numbering_from
from likewise_core.hierarchy.outline import ROOT, Node
from likewise_hierarchy import arrivals, choices, moves, tallies, trees
from likewise_hierarchy.centres import ITEMS_PER_CENTRE, Centres
from likewise_hierarchy.names import Namer
from likewise_hierarchy.places import CONFIRMED, LEAST_TYPICAL, Place, placements_of
from likewise_hierarchy.tables import placements
from likewise_hierarchy.trees import BUILD, BUILD_DELAY_S, REFILE, Lens
from likewise_hierarchy.views import View
from likewise_runtime.context import Context
from likewise_runtime.errors import Aborted, NotFound
from likewise_runtime.events.topics import Topic
from likewise_runtime.transaction import Transaction

_REFILED_AT_ONCE = 20_000
_LONGEST_DELAY_S = 15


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
        self._stored: dict[int, dict[str, Place]] = {}
        self._touched: set[int] = set()
        self._drop_empty_nodes()

    def leaf_at(self, names: Sequence[str]) -> int:
        """The settled leaf for a path of names, which is made if need be."""
        edited, node = edits.add_path(self.outline, names)
        self.take(edited)
        edited, leaf = edits.as_leaf(self.outline, node)
        self.take(edited)
        return leaf

    def confirm(self, leaves: Mapping[str, int]) -> None:
        now = self.places(list(leaves))
        if unknown := leaves.keys() - now.keys():
            raise NotFound(f"the tree has no item {min(unknown)!r}")
        self.outline = self.outline.settling(set(leaves.values()))
        distances = {i: now[i].distance for i, leaf in leaves.items() if now[i].leaf == leaf}
        self.move(
            now, {i: Place(leaves[i], distances.get(i, LEAST_TYPICAL), CONFIRMED) for i in leaves}
        )

    def settle(self, node: int, name: str = "") -> None:
        self.outline = (
            edits.rename(self.outline, node, name) if name else self.outline.settling([node])
        )

    def merge(self, nodes: Sequence[int], name: str = "") -> None:
        self.take(edits.merge(self.outline, nodes, name))

    def places(self, ids: Sequence[str]) -> dict[str, Place]:
        """Where those of `ids` that the tree has now lie."""
        rows = placements_of(self.sql, self.view.tree, ids)
        return {item: self._moved.get(item) or Place.of(row) for item, row in rows.items()}

    def members(self, leaf: int) -> dict[str, Place]:
        if leaf not in self._stored:
            query = sa.select(placements).filter_by(tree=self.view.tree.id, leaf=leaf)
            self._stored[leaf] = {row.item_id: Place.of(row) for row in self.sql.execute(query)}
        stayed = {item: at for item, at in self._stored[leaf].items() if item not in self._moved}
        return stayed | {item: at for item, at in self._moved.items() if at.leaf == leaf}

    def absent(self, leaves: Iterable[int]) -> dict[str, int]:
        """The deleted items that were confirmed in these leaves."""
        return choices.absent(self.sql, self.lens, self.view.tree, list(leaves))

    def typical(self, node: int, count: int, without: Sequence[int] = ()) -> list[str]:
        """Like `View.typical`, as the tree would be after the change."""
        found = []
        for leaf, quota in self.outline.quotas(node, self._leaf_sizes, count, without).items():
            if leaf in self._touched:
                members = self.members(leaf)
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
            self._moved[item] = place
            self._touched |= {now[item].leaf, place.leaf}
            self._leaf_sizes[now[item].leaf] -= 1
            self._leaf_sizes[place.leaf] += 1

    def move_absent(self, to: Mapping[str, Place]) -> None:
        """Says where deleted items will go if they come back."""
        for item, leaf in choices.leaves_of(self.sql, self.lens, list(to)).items():
            self.earlier.setdefault(item, Place(leaf, LEAST_TYPICAL, CONFIRMED))
        self._absent.update(to)

    def take(self, edited: Edited) -> None:
        """Goes on from an edited outline, moving the items of its former leaves."""
        self.outline = edited.outline
        now = {item: at for leaf in edited.rehomed for item, at in self.members(leaf).items()}
        homes = {item: edited.rehomed[at.leaf] for item, at in now.items()}
        # Nobody has confirmed a leaf that is merely the nearest under an item's new home.
        self.move(
            now,
            {
                item: now[item]._replace(leaf=leaf)
                if leaf == homes[item] != ROOT
                else Place(leaf, now[item].distance)
                for item, leaf in self.nearest_leaves(homes).items()
            },
        )
        absent = self.absent(edited.rehomed)
        self.move_absent(
            {
                item: Place(edited.rehomed[at], LEAST_TYPICAL, CONFIRMED)
                for item, at in absent.items()
            }
        )

    def undo_record(self) -> dict[str, Any]:
        """What `take_back` needs, as JSON. Call it after `finish`."""
        nodes = differences(self.view.outline, self.outline)
        return {
            "created": [number for number, node in nodes.items() if node is None],
            "nodes": [vars(node) for node in nodes.values() if node is not None],
            "items": [[item, *place] for item, place in self.earlier.items()],
        }

    def take_back(self, record: Mapping[str, Any], *, whole: bool = False) -> None:
        """Undoes an earlier change. Unless `whole`, nodes that others were confirmed in stay."""
        nodes: dict[int, Node | None] = dict.fromkeys(record["created"])
        nodes |= {node["id"]: Node.of(node) for node in record["nodes"]}
        was = {item: Place(*place) for item, *place in record["items"]}
        if not whole:
            nodes = self._not_in_use(nodes, was)
        self.take(edits.revert(self.outline, nodes, list(+self._leaf_sizes)))
        now = self.places(list(was))
        # A rebuild may since have divided an item's old leaf, or done away with it.
        homes = {i: was[i].leaf if was[i].leaf in self.outline.nodes else ROOT for i in now}
        self.move(
            now,
            {
                item: was[item]._replace(leaf=leaf)
                if homes[item] != ROOT
                else Place(leaf, LEAST_TYPICAL)
                for item, leaf in self.nearest_leaves(homes).items()
            },
        )
        self.move_absent({item: place for item, place in was.items() if item not in now})

    def _not_in_use(
        self, nodes: Mapping[int, Node | None], was: Mapping[str, Place]
    ) -> dict[int, Node | None]:
        present = nodes.keys() & self.outline.nodes.keys()
        below = {leaf for node in present for leaf in self.outline.leaves(node)}
        chosen = choices.within(self.sql, self.lens, list(below))
        used = {leaf for item, leaf in chosen.items() if item not in was}
        in_use = {step for leaf in used for step in self.outline.path(leaf)}
        return {n: old for n, old in nodes.items() if n not in in_use or (old and old.settled)}

    def finish(self) -> None:
        """Drops the proposed nodes that are left empty, and names those that have no name."""
        self._drop_empty_nodes()
        if self.outline is self.view.outline:
            return
        unnamed = {node.id for node in self.outline.nodes.values() if not node.name}
        sizes, words = self.outline.sizes(self._leaf_sizes), self.view.tree.words
        namer = Namer(self.context, self.lens.catalog, words)
        outline = namer.name(self.outline, sizes, self.typical, unnamed).outline
        for node in outline.subtree()[1:]:
            former = self.view.outline.nodes.get(node)
            if former and former.name != outline.nodes[node].name:
                outline = with_numbering_from(outline, node, former.name)
        self.outline = with_distinct_names(outline)

    def write(self, tx: Transaction, *, is_edit: bool = False, sorting: bool = False) -> int:
        """Gives the draft's version. `sorting` has the placer file the other items from now on."""
        tree = self.view.tree
        if trees.find(tx.sql, self.lens) != tree:
            raise Aborted("the tree has just changed; try again")
        reshaped = self.outline != self.view.outline
        # A new version makes a running build start again, which a mere confirmation need not.
        version = tree.version + (is_edit or reshaped or (sorting and not tree.filed))
        filed = tree.filed or sorting
        # Whatever a person does is worth a new fit.
        unlearned = tree.unlearned + (tree.item_count + 1) * filed
        settled = self.outline.settled()
        strayed = sum(to.leaf not in settled for to in self._moved.values()) * filed
        trees.update(
            tx.sql,
            tree,
            version=version,
            settlement=tree.settlement + 1,
            filed=filed,
            unlearned=unlearned,
            strayed=tree.strayed + strayed,
            **({"outline": trees.encoded(self.outline)} if reshaped else {}),
        )
        if self._moved:
            moves.record_moves(tx, self.lens, tree, {i: to.leaf for i, to in self._moved.items()})
            each = placements.update().filter_by(tree=tree.id, item_id=sa.bindparam("item"))
            with tallies.following(tx.sql, tree.id, list(self._moved)):
                tx.sql.execute(each, [{"item": i, **to._asdict()} for i, to in self._moved.items()])
        self._write_choices(tx.sql)
        if filed:
            # Any delay also waits for a pause in events, which steady sorting does not leave.
            delay = min(tree.item_count // _REFILED_AT_ONCE * BUILD_DELAY_S, _LONGEST_DELAY_S)
            tx.schedule(REFILE, *self.lens, delay=delay)
        if arrivals.note(tx, self.lens, [*self._moved, *self._absent]):
            tx.schedule(BUILD, *self.lens, delay=tree.build_delay(), items=tree.item_count)
        tx.emit(Topic.TREE_EDITED, *self.lens)
        return version

    def _write_choices(self, sql: sa.Connection) -> None:
        changed = self._moved | self._absent
        confirmed = {item: to.leaf for item, to in changed.items() if to.standing == CONFIRMED}
        choices.forget(sql, self.lens, [item for item in changed if item not in confirmed])
        choices.record(sql, self.lens, confirmed)

    def _drop_empty_nodes(self) -> None:
        is_same = self.outline is self.view.outline and all(
            self._leaf_sizes[leaf] for leaf in self._touched
        )
        sizes = self.view.sizes if is_same else self.outline.sizes(self._leaf_sizes)
        kept = self.outline.protected()
        # A leaf that had no items when it got a child needs no other child to take them.
        made = self.outline.nodes.keys() - self.view.outline.nodes.keys()
        awaited = {place.leaf for place in self._absent.values()}
        kept -= {node for node in made - awaited if self.outline.nodes[node].is_rest}
        self.outline = self.outline.without(n for n in sizes if not sizes[n] and n not in kept)
