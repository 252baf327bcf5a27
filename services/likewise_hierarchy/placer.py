"""Keeps a lens's trees up with items that come, change and go, without a rebuild."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import sqlalchemy as sa
from cachetools import LRUCache, cached

from likewise.v1.operations_pb2 import OPERATION_STATE_RUNNING
from likewise_core.hierarchy.edits import reinstate
from likewise_core.hierarchy.outline import ROOT, Outline
from likewise_hierarchy import choices, trees
from likewise_hierarchy.centres import ITEMS_PER_CENTRE, Centres
from likewise_hierarchy.places import LEAST_TYPICAL, described, photo_of, placements_of
from likewise_hierarchy.tables import arrivals, placements
from likewise_hierarchy.trees import BUILD, DRAFT, PUBLISHED, Lens
from likewise_hierarchy.views import Views
from likewise_runtime.errors import Aborted
from likewise_runtime.storage.records import chunks, upsert
from likewise_runtime.storage.shards import ArraySet
from likewise_runtime.transaction import Transaction

BUILD_DELAY_S = 3


@dataclass
class _Changes:
    tree: trees.Tree
    rows: list[dict[str, Any]] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)
    added: int = 0
    leaving: tuple[Outline, dict[str, int]] | None = None
    """The chosen leaves of items that go, as rebuilds and renames have left them."""
    outline: Outline | None = None
    """Set when a returning item brings back its node."""


class Placer:
    def __init__(self, views: Views) -> None:
        self._views, self._context = views, views.context
        self._known_centres = cached(LRUCache(16), _revision_of, Lock())(self._leaf_centres)

    def look_again(
        self, lens: Lens, ids: Sequence[str], *, catching_up: bool = False, reindexed: bool = False
    ) -> None:
        """Makes the draft and the published tree agree with the catalog about these items.

        An item is placed again for a new photo or, if it has none, when it was `reindexed`.
        """
        with self._context.lock(*lens):
            with self._context.read() as sql:
                live = self._live(sql, lens)
                changes = self._changes(sql, lens, live, ids, reindexed) if live else []
            with self._context.write() as tx:
                if [tree.id for tree in self._live(tx.sql, lens)] != [tree.id for tree in live]:
                    raise Aborted("the tree was replaced while items were being placed")
                for change in changes:
                    _apply(tx.sql, lens, change)
                if catching_up:
                    these = lens.rows_of(arrivals) & arrivals.c.item_id.in_(ids)
                    tx.sql.execute(arrivals.delete().where(these))
                overtaken = not catching_up and _tell_running_build(tx, lens, ids)
                draft = trees.find(tx.sql, lens)
                if overtaken or draft is None or draft.is_outgrown(draft.item_count):
                    count = draft.item_count if draft else 0
                    tx.schedule(BUILD, *lens, delay=BUILD_DELAY_S, items=count)

    def catch_up(self, lens: Lens) -> None:
        """Looks again at the items that changed during a build, or whose chosen leaf it missed."""
        with self._context.read() as sql:
            ids = list(sql.scalars(sa.select(arrivals.c.item_id).where(lens.rows_of(arrivals))))
            if draft := trees.find(sql, lens):
                ids += choices.unmet(sql, lens, draft)
        for chunk in chunks(dict.fromkeys(ids), 4096):
            self.look_again(lens, chunk, catching_up=True)

    def _live(self, sql: sa.Connection, lens: Lens) -> list[trees.Tree]:
        return [tree for role in (DRAFT, PUBLISHED) if (tree := trees.find(sql, lens, role))]

    def _changes(
        self,
        sql: sa.Connection,
        lens: Lens,
        live: Sequence[trees.Tree],
        ids: Sequence[str],
        reindexed: bool,
    ) -> list[_Changes]:
        categories = {i.id: described(i) for i in self._context.items(lens.catalog, ids)}
        version, found = self._context.vectors(*lens, categories)
        photos = dict(zip(found.ids, map(photo_of, found.hashes), strict=True))
        changes = [_Changes(tree) for tree in live]
        for change in changes:
            old = placements_of(sql, change.tree, ids)
            change.gone = [item for item in old if item not in photos]
            leaving = {item: old[item].leaf for item in change.gone if old[item].held}
            if leaving and change.tree.role == DRAFT:
                change.leaving = self._views.of(sql, change.tree).outline, leaving
            change.added = len(photos.keys() - old.keys())
            unplaced = [
                item
                for item, photo in photos.items()
                if item not in old
                or (not old[item].held and (old[item].photo != photo or (reindexed and not photo)))
            ]
            places = self._places(sql, lens, change.tree, version, _part(found, unplaced))
            # The published tree takes no edits, so a choice counts there only on arrival.
            free = [
                item
                for item in photos
                if item not in old or (change.tree.role == DRAFT and not old[item].held)
            ]
            chosen = self._chosen_leaves(sql, lens, change, version, _part(found, free))
            for item, photo in photos.items():
                before = old[item]._asdict() if item in old else {"held": False}
                row = before | {"tree": change.tree.id, "item_id": item, "photo": photo}
                row["categories"] = categories[item]
                if item in chosen:
                    row |= {"leaf": chosen[item], "distance": LEAST_TYPICAL, "held": True}
                elif item in places:
                    row["leaf"], row["distance"] = places[item]
                if row != before:
                    change.rows.append(row)
        return changes

    def _places(
        self, sql: sa.Connection, lens: Lens, tree: trees.Tree, version: int, found: ArraySet
    ) -> dict[str, tuple[int, float]]:
        if not len(found):
            return {}
        centres = self._known_centres(sql, lens, tree, version)
        fallback = ROOT if len(centres.groups) else self._views.of(sql, tree).outline.leaves()[0]
        return centres.nearest(version, found, fallback)

    def _chosen_leaves(
        self, sql: sa.Connection, lens: Lens, change: _Changes, version: int, found: ArraySet
    ) -> dict[str, int]:
        """Where people had put some of these items, before they were deleted."""
        paths = choices.paths_of(sql, lens, found.ids)
        if not paths:
            return {}
        tree = change.tree
        chosen: dict[str, int] = {}
        outline = self._views.of(sql, tree).outline
        for node, path in {path[-1].id: path for path in paths.values()}.items():
            if node not in outline.nodes and tree.role == DRAFT:
                change.outline = outline = reinstate(outline, path)
            if node in outline.nodes:
                # A rebuild may have divided the leaf since.
                leaves = outline.leaves(node)
                centres = self._known_centres(sql, lens, tree, version).among(leaves)
                items = _part(found, [item for item in paths if paths[item][-1].id == node])
                places = centres.nearest(version, items, leaves[0])
                chosen |= {item: leaf for item, (leaf, _) in places.items()}
        if not chosen:
            change.outline = None
        return chosen

    def _leaf_centres(
        self, sql: sa.Connection, lens: Lens, tree: trees.Tree, version: int
    ) -> Centres:
        view = self._views.of(sql, tree)
        members = {leaf: view.central(sql, leaf, ITEMS_PER_CENTRE) for leaf in view.leaf_sizes}
        centres = Centres.of(self._context, lens, members)
        if len(centres.groups) and centres.metric_version != version:
            raise Aborted("the lens switched to another metric while items were being placed")
        return centres


def _revision_of(
    _sql: sa.Connection, _lens: Lens, tree: trees.Tree, metric_version: int
) -> tuple[int, int, int]:
    return tree.id, tree.version, metric_version


def _part(found: ArraySet, ids: Sequence[str]) -> ArraySet:
    return found.subset([found.row_of[item] for item in ids])


def _apply(sql: sa.Connection, lens: Lens, change: _Changes) -> None:
    if not change.rows and not change.gone:
        return
    tree = change.tree
    trees.update(sql, tree, item_count=tree.item_count + change.added - len(change.gone))
    if change.outline is not None:
        trees.update(sql, tree, version=tree.version + 1, outline=trees.encoded(change.outline))
    if change.leaving:
        choices.record(sql, lens, *change.leaving)
    upsert(sql, placements, change.rows)
    for chunk in chunks(change.gone):
        sql.execute(
            placements.delete().filter_by(tree=tree.id).where(placements.c.item_id.in_(chunk))
        )


def _tell_running_build(tx: Transaction, lens: Lens, ids: Sequence[str]) -> bool:
    """Says whether there is one."""
    running = any(b.state == OPERATION_STATE_RUNNING for b in tx.open_operations(BUILD, *lens))
    if running:
        upsert(tx.sql, arrivals, [lens._asdict() | {"item_id": item} for item in ids])
    return running
