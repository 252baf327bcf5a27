"""The job that refits the placer and refiles the draft's predicted items where they lie.

A build starts again whenever an answer settles a node, so it cannot keep up with someone sorting.
This job leaves the nodes alone, and skips only the items that people placed meanwhile.
"""

from copy import deepcopy

import numpy as np
import sqlalchemy as sa

from likewise_hierarchy import moves, placers, trees
from likewise_hierarchy.tables import placements
from likewise_hierarchy.tree_rows import NONE, TreeRows
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import Views
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.records import ROWS_PER_WRITE, chunks

_NOTABLE = 0.01
"""A smaller change of confidence is not worth a write."""

_UNLESS_MOVED = placements.update().filter_by(
    tree=sa.bindparam("draft"),
    item_id=sa.bindparam("item"),
    leaf=sa.bindparam("was"),
    standing=sa.bindparam("stood"),
)


def refile(views: Views, run: Run) -> None:
    """No build may run beside it."""
    context, lens = views.context, Lens(run.catalog, run.lens)
    with views.reading(lens) as (sql, view):
        draft, outline = view.tree, view.outline
        if not (draft.unlearned and draft.item_count and outline.settled_leaves()):
            return
        ids = list(sql.scalars(sa.select(placements.c.item_id).filter_by(tree=draft.id)))
        before = TreeRows.read(sql, draft, ids)
    rows, key = deepcopy(before), placers.new_key(context, lens)
    if not placers.file_rows(context, run, outline, rows, key, only_new=False):
        return
    # An item that now fits nowhere waits, with no confidence, for a build to find it a proposal.
    lost = rows.leaves == NONE
    rows.leaves[lost], rows.other_leaves[lost] = before.leaves[lost], before.other_leaves[lost]
    rows.confidences[lost] = 0
    changed = (rows.leaves != before.leaves) | (rows.other_leaves != before.other_leaves)
    changed |= ~np.isclose(rows.confidences, before.confidences, atol=_NOTABLE, equal_nan=True)
    for part in list(chunks(np.flatnonzero(changed).tolist(), 4 * ROWS_PER_WRITE)) or [[]]:
        with context.lock(*lens), run.write() as tx:
            now = trees.require_built(trees.find(tx.sql, lens))
            leaves = set(trees.outline_of(tx.sql, now).leaves())
            updates = [
                {name: rows.values(row)[name] for name in ("leaf", "confidence", "other_leaf")}
                | {"draft": draft.id, "item": ids[row], "was": int(before.leaves[row])}
                | {"stood": int(before.standings[row])}
                for row in part
                if rows.leaves[row] in leaves
            ]
            if updates:
                moves.record_moves(tx, lens, draft, {u["item"]: u["leaf"] for u in updates})
                tx.sql.execute(_UNLESS_MOVED, updates)
            trees.update(tx.sql, now, placer_key=key)
    if draft.placer_key:
        context.blobs.delete(draft.placer_key)
