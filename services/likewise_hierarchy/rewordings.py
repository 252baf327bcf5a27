"""Asks for new names once enough of a proposed leaf's items have new words."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from likewise_hierarchy import tables, trees
from likewise_hierarchy.places import placements_of
from likewise_hierarchy.trees import NAME, SMALL, Lens
from likewise_hierarchy.views import Views

_DELAY_S = 30
_FEWEST = 8
_SHARE = 0.3


def note(views: Views, lens: Lens, ids: Sequence[str], *, placed: bool = False) -> None:
    """`placed` is for items that have just got a leaf, where they count in a large catalog."""
    with views.context.read() as sql:
        if not (draft := trees.find(sql, lens)):
            return
        view, is_small = views.of(sql, draft), draft.item_count <= SMALL
        rows = {} if is_small else placements_of(sql, draft, ids)
    # JSON's keys are text.
    counts = Counter(str(row.leaf) for row in rows.values() if row.leaf not in view.settled)
    if not counts and (placed or not is_small):
        return
    with views.context.write() as tx:
        stored = sa.select(tables.trees.c.reworded).filter_by(id=draft.id)
        counts.update(tx.sql.scalar(stored) or {})
        sizes = ((count, view.sizes.get(int(leaf), 0)) for leaf, count in counts.items())
        if is_small or any(count >= max(_FEWEST, _SHARE * size) for count, size in sizes):
            tx.schedule(NAME, *lens, delay=_DELAY_S, items=None if is_small else draft.item_count)
            counts.clear()
        tx.sql.execute(tables.trees.update().filter_by(id=draft.id).values(reworded=counts))
