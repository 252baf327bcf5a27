"""How many of a tree's items lie in each leaf, kept as they move, so that nobody counts rows."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from likewise_hierarchy.tables import placements, tallies
from likewise_runtime.storage.records import chunks, upsert

UNJUDGED = -1
"""The band of the items that have no confidence."""

_BANDS = 50
_KEY = "leaf", "standing", "band"

p, t = placements.c, tallies.c

_ADD = (
    tallies.update()
    .filter_by(**{name: sa.bindparam(f"its_{name}") for name in ("tree", *_KEY)})
    .values(
        item_count=t.item_count + sa.bindparam("more"),
        confidence_sum=t.confidence_sum + sa.bindparam("surer"),
    )
)


@contextmanager
def following(sql: sa.Connection, tree: int, ids: Sequence[str]) -> Iterator[None]:
    """Goes round every write of these items' placements, inside its transaction."""
    changes: dict[tuple[int, ...], tuple[int, float]] = {}

    def add(sign: int) -> None:
        for some in chunks(dict.fromkeys(ids)):
            for _, *key, count, total in sql.execute(_counted(tree).where(p.item_id.in_(some))):
                more, surer = changes.get(tuple(key), (0, 0.0))
                changes[tuple(key)] = more + sign * count, surer + sign * total

    add(-1)
    yield
    add(1)
    changed = {key: by for key, by in changes.items() if by != (0, 0)}
    if not changed:
        return
    keys = [dict(zip(("tree", *_KEY), (tree, *key), strict=True)) for key in changed]
    upsert(sql, tallies, [key | {"item_count": 0, "confidence_sum": 0} for key in keys], keep=True)
    steps = [
        {f"its_{name}": value for name, value in key.items()} | {"more": more, "surer": surer}
        for key, (more, surer) in zip(keys, changed.values(), strict=True)
    ]
    sql.execute(_ADD, steps)
    for leaves in chunks({leaf for leaf, *_ in changed}):
        sql.execute(tallies.delete().filter_by(tree=tree, item_count=0).where(t.leaf.in_(leaves)))


def count(sql: sa.Connection, tree: int) -> None:
    """For a new tree, once it has all its rows."""
    sql.execute(tallies.insert().from_select(list(t), _counted(tree)))


def copy(sql: sa.Connection, source: int, tree: int) -> None:
    rows = sa.select(sa.literal(tree), *list(t)[1:]).where(t.tree == source)
    sql.execute(tallies.insert().from_select(list(t), rows))


def by_standing(sql: sa.Connection, tree: int) -> Sequence[sa.Row[int, int, int]]:
    """Rows of a leaf, a standing and a number of items."""
    total = sa.cast(sa.func.sum(t.item_count), sa.BigInteger)
    query = sa.select(t.leaf, t.standing, total).filter_by(tree=tree)
    return sql.execute(query.group_by(t.leaf, t.standing)).all()


def _counted(tree: int) -> sa.Select[*tuple[Any, ...]]:
    step = sa.cast(sa.func.round(p.confidence * _BANDS), sa.Integer)
    band = sa.func.coalesce(step, UNJUDGED).label("band")
    totals = sa.func.count(), sa.func.coalesce(sa.func.sum(p.confidence), 0.0)
    # By the label, or SQLite would take the index of leaves and read the whole tree.
    leaf = (p.leaf + 0).label("its_leaf")
    query = sa.select(sa.literal(tree), leaf, p.standing, band, *totals).where(p.tree == tree)
    return query.group_by("its_leaf", p.standing, "band")
