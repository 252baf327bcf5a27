"""The leaves that people chose for items. A choice outlives its item, which may come back."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from likewise_core.hierarchy.outline import Node, Outline
from likewise_hierarchy.tables import choices, placements
from likewise_hierarchy.trees import Lens, Tree
from likewise_runtime.storage.records import chunks, upsert


def record(sql: sa.Connection, lens: Lens, outline: Outline, leaves: Mapping[str, int]) -> None:
    paths = {
        leaf: [vars(outline.nodes[step]) for step in outline.path(leaf)]
        for leaf in set(leaves.values())
    }
    rows = [{"item_id": item, "leaf": leaf, "path": paths[leaf]} for item, leaf in leaves.items()]
    upsert(sql, choices, [lens._asdict() | row for row in rows])


def forget(sql: sa.Connection, lens: Lens, ids: Sequence[str]) -> None:
    for chunk in chunks(ids):
        sql.execute(choices.delete().where(lens.rows_of(choices), choices.c.item_id.in_(chunk)))


def paths_of(sql: sa.Connection, lens: Lens, ids: Sequence[str]) -> dict[str, list[Node]]:
    """From the root to the chosen leaf, for those of `ids` that have one."""
    query = sa.select(choices.c.item_id, choices.c.path).where(lens.rows_of(choices))
    parts = (sql.execute(query.where(choices.c.item_id.in_(chunk))) for chunk in chunks(ids))
    return {item: [Node(**node) for node in path] for part in parts for item, path in part}


def absent(sql: sa.Connection, lens: Lens, draft: Tree) -> dict[str, int]:
    """The chosen leaves of the items that the draft lacks."""
    query = sa.select(choices.c.item_id, choices.c.leaf).where(lens.rows_of(choices))
    return dict(sql.execute(query.where(~_placed_in(draft))).all())


def unmet(sql: sa.Connection, lens: Lens, draft: Tree) -> list[str]:
    """The items that the draft has placed by itself, though a person had chosen for them."""
    query = sa.select(choices.c.item_id).where(lens.rows_of(choices))
    return list(sql.scalars(query.where(_placed_in(draft).where(~placements.c.held))))


def _placed_in(tree: Tree) -> sa.Exists:
    return sa.exists().where(
        placements.c.tree == tree.id, placements.c.item_id == choices.c.item_id
    )
