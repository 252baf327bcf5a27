"""The leaves that people confirmed for items. A choice outlives its item, which may come back."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from likewise_hierarchy.places import CONFIRMED
from likewise_hierarchy.tables import choices, placements
from likewise_hierarchy.trees import Lens, Tree
from likewise_runtime.storage.records import chunks, upsert


def record(sql: sa.Connection, lens: Lens, leaves: Mapping[str, int]) -> None:
    upsert(sql, choices, [lens._asdict() | {"item_id": i, "leaf": at} for i, at in leaves.items()])


def forget(sql: sa.Connection, lens: Lens, ids: Sequence[str]) -> None:
    for chunk in chunks(ids):
        sql.execute(choices.delete().where(lens.rows_of(choices), choices.c.item_id.in_(chunk)))


def leaves_of(sql: sa.Connection, lens: Lens, ids: Sequence[str]) -> dict[str, int]:
    return _found(sql, lens, [choices.c.item_id.in_(chunk) for chunk in chunks(ids)])


def within(sql: sa.Connection, lens: Lens, leaves: Sequence[int]) -> dict[str, int]:
    return _found(sql, lens, [choices.c.leaf.in_(chunk) for chunk in chunks(leaves)])


def absent(sql: sa.Connection, lens: Lens, draft: Tree, leaves: Sequence[int]) -> dict[str, int]:
    """The same, but only for the items that the draft lacks."""
    lacking = ~_placed_in(draft)
    return _found(sql, lens, [choices.c.leaf.in_(chunk) & lacking for chunk in chunks(leaves)])


def unmet(sql: sa.Connection, lens: Lens, draft: Tree) -> list[str]:
    """The items that the draft has placed by itself, though a person had chosen for them."""
    return list(_found(sql, lens, [_placed_in(draft).where(placements.c.standing != CONFIRMED)]))


def take_from(sql: sa.Connection, lens: Lens, tree: Tree) -> None:
    """Makes a tree's confirmations the choices for all the items that it has."""
    sql.execute(choices.delete().where(lens.rows_of(choices), _placed_in(tree)))
    rows = sa.select(*map(sa.literal, lens), placements.c.item_id, placements.c.leaf)
    rows = rows.where(placements.c.tree == tree.id, placements.c.standing == CONFIRMED)
    sql.execute(choices.insert().from_select(["catalog", "lens", "item_id", "leaf"], rows))


def _found(
    sql: sa.Connection, lens: Lens, conditions: Sequence[sa.ColumnElement[bool]]
) -> dict[str, int]:
    query = sa.select(choices.c.item_id, choices.c.leaf).where(lens.rows_of(choices))
    return {item: leaf for each in conditions for item, leaf in sql.execute(query.where(each))}


def _placed_in(tree: Tree) -> sa.Exists:
    return sa.exists().where(
        placements.c.tree == tree.id, placements.c.item_id == choices.c.item_id
    )
