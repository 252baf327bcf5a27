"""Tells the change feed which items are in another leaf, or came or went."""

from collections.abc import Mapping

import sqlalchemy as sa

from likewise_hierarchy.tables import placements
from likewise_hierarchy.trees import PUBLISHED, Lens, Tree
from likewise_runtime.events.change_types import ChangeType
from likewise_runtime.storage.records import chunks
from likewise_runtime.transaction import Transaction


def record_moves(tx: Transaction, lens: Lens, tree: Tree, leaves: Mapping[str, int | None]) -> None:
    """Call it before the items are written to these leaves. None takes one out of the tree."""
    c = placements.c
    query = sa.select(c.item_id, c.leaf).filter_by(tree=tree.id)
    parts = (tx.sql.execute(query.where(c.item_id.in_(some))) for some in chunks(leaves))
    stored = {item: leaf for part in parts for item, leaf in part}
    moved = [item for item, leaf in leaves.items() if stored.get(item) != leaf]
    _record(tx, lens, moved, tree.role == PUBLISHED)


def record_replacement(tx: Transaction, lens: Lens, old: Tree | None, new: Tree) -> None:
    """For a tree that takes another's place, while both have their rows."""
    old_id = old.id if old else 0
    was, now = placements.alias(), placements.alias()
    same_item = was.c.item_id == now.c.item_id
    stayed = sa.exists().where(was.c.tree == old_id, same_item, was.c.leaf == now.c.leaf)
    still_there = sa.exists().where(now.c.tree == new.id, same_item)
    moved = sa.select(now.c.item_id).where(now.c.tree == new.id, ~stayed)
    gone = sa.select(was.c.item_id).where(was.c.tree == old_id, ~still_there)
    _record(tx, lens, [*tx.sql.scalars(moved), *tx.sql.scalars(gone)], new.role == PUBLISHED)


def _record(tx: Transaction, lens: Lens, ids: list[str], published: bool) -> None:
    if ids:
        kind = ChangeType.PLACEMENTS_CHANGED
        tx.record(kind, lens.catalog, sorted(ids), lens=lens.lens, published=published)
