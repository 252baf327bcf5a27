"""The job that refits the placer, and refiles the draft's items where its guesses have changed.

A build starts again whenever an answer settles a node, so it cannot keep up with someone sorting.
This job leaves the nodes alone, and skips only the items that people placed meanwhile.
"""

from collections import Counter
from typing import Any

import numpy as np
import sqlalchemy as sa

from likewise_core.arrays import Bools
from likewise_hierarchy import examples, moves, placers, tallies, trees
from likewise_hierarchy.filer import ROWS_AT_ONCE, Filer
from likewise_hierarchy.follower import Follower
from likewise_hierarchy.places import PREDICTED
from likewise_hierarchy.tables import placements
from likewise_hierarchy.tree_rows import NONE, TreeRows
from likewise_hierarchy.trees import BUILD, SMALL, Lens
from likewise_hierarchy.views import View, Views
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.records import ROWS_PER_WRITE, chunks

_PAUSE_IN_SORTING_S = 15
_NOTABLE = 0.01
"""A smaller change of confidence is not worth a write."""
_TELLING = 0.2
"""A larger one in a sampled item shows that its leaf is out of date."""
_TELLING_SHARE = 0.02

c = placements.c

_UNLESS_MOVED = placements.update().filter_by(
    tree=sa.bindparam("draft"),
    item_id=sa.bindparam("item"),
    leaf=sa.bindparam("was"),
    standing=sa.bindparam("stood"),
)


def refile(views: Views, follower: Follower, run: Run) -> None:
    """No build may run beside it."""
    context, lens = views.context, Lens(run.catalog, run.lens)
    with views.reading(lens) as (_, view):
        draft = view.tree
    if not (draft.filed and draft.unlearned):
        return
    job = _Refiling(views, run, view)
    key = job.run() if view.outline.settled_leaves() else ""
    with context.lock(*lens), run.write() as tx:
        now = trees.require_built(trees.find(tx.sql, lens))
        # Even with none, a catalog small enough to rebuild has its proposals drawn again.
        strayed = now.strayed + max(1, job.strayed)
        unlearned = now.unlearned - draft.unlearned
        trees.update(tx.sql, now, placer_key=key, unlearned=unlearned, strayed=strayed)
        if rebuilding := trees.require_built(trees.find(tx.sql, lens)).needs_rebuild():
            delay = max(_PAUSE_IN_SORTING_S, now.build_delay())
            tx.schedule(BUILD, *lens, delay=delay, items=now.item_count)
    placers.drop_others(context, lens, key)
    for ids in chunks([] if rebuilding else job.lost):
        follower.look_again(lens, ids, reindexed=True)


class _Refiling:
    def __init__(self, views: Views, run: Run, view: View) -> None:
        self._views, self._context, self._run, self._view = views, views.context, run, view
        self._lens = Lens(run.catalog, run.lens)
        self.strayed = 0
        self.lost: list[str] = []
        """The items that now fit nowhere. Each waits, with no confidence, for a proposal."""

    def run(self) -> str:
        """Gives the new placer's key, which is empty if no item has features."""
        view, filer = self._view, Filer(self._context, self._run, self._view.outline)
        drawn = examples.candidates(view, filer.labelled_count) | c.item_id.in_(filer.refused)
        before = self._read(drawn)
        rows, pooled = before.copy(), np.zeros(len(before.ids), bool)
        pooled[filer.fit(rows, view.tree.placer_key)] = True
        if not pooled.any():
            return ""
        stale = self._stale_leaves(filer.disturbed, before, rows, pooled)
        # The other predicted rows stay as they are, to speak for their leaves after the next fit.
        own = (rows.standings != PREDICTED) | np.array([i in filer.refused for i in rows.ids])
        self._write(before, rows, pooled & (own | np.isin(before.leaves, stale)))

        seen = {rows.ids[row] for row in np.flatnonzero(pooled).tolist()}
        total, done, last = sum(view.leaf_sizes.get(leaf, 0) for leaf in stale), 0, ""
        # With the sum, the rows are read in the order of their ids, and need no sorting.
        inside = (c.leaf + 0).in_(stale)
        while (before := self._read(inside & (c.item_id > last), ROWS_AT_ONCE)).ids:
            rows, unseen = before.copy(), np.array([item not in seen for item in before.ids])
            filer.file(rows, np.flatnonzero(unseen), done, total)
            self._write(before, rows, unseen)
            done, last = done + len(rows.ids), rows.ids[-1]
        return filer.key

    def _read(self, which: sa.ColumnElement[bool], limit: int | None = None) -> TreeRows:
        with self._context.read() as sql:
            return TreeRows.where(sql, self._view.tree, which, limit)

    def _stale_leaves(
        self, disturbed: set[int] | None, before: TreeRows, rows: TreeRows, pooled: Bools
    ) -> list[int]:
        view = self._view
        if disturbed is None or view.tree.item_count <= SMALL:
            return list(view.leaf_sizes)
        sampled = pooled & (before.standings == PREDICTED)
        # An item that loses a confidence it hardly had changes nothing for its neighbours.
        sure_before, sure = np.nan_to_num(before.confidences), np.nan_to_num(rows.confidences)
        differs = np.abs(sure - sure_before) > _TELLING
        differs |= (rows.leaves != before.leaves) & (sure > _TELLING)
        counts = Counter(before.leaves[sampled].tolist())
        changed = Counter(before.leaves[sampled & differs].tolist())
        stale = disturbed | {n for n in changed if changed[n] >= _TELLING_SHARE * counts[n]}
        proposed = view.leaf_sizes.keys() - view.settled
        if sum(view.leaf_sizes[leaf] for leaf in proposed) <= SMALL:
            stale |= proposed
        return list(stale)

    def _write(self, before: TreeRows, rows: TreeRows, which: Bools) -> None:
        lost = rows.leaves == NONE
        rows.leaves[lost], rows.other_leaves[lost] = before.leaves[lost], before.other_leaves[lost]
        rows.confidences[lost] = 0
        moved = which & (rows.leaves != before.leaves)
        self.lost += [rows.ids[row] for row in np.flatnonzero(lost & which).tolist()]
        was_proposed = ~np.isin(before.leaves, list(self._view.settled))
        self.strayed += int(np.count_nonzero((lost & which) | (moved & was_proposed)))
        changed = moved | (lost & (before.confidences != 0))
        changed |= rows.other_leaves != before.other_leaves
        changed |= ~np.isclose(rows.confidences, before.confidences, atol=_NOTABLE, equal_nan=True)
        for part in chunks(np.flatnonzero(changed & which).tolist(), ROWS_PER_WRITE):
            with self._context.lock(*self._lens), self._run.write(lazy=True) as tx:
                now = trees.require_built(trees.find(tx.sql, self._lens))
                outline = self._views.outline(tx.sql, now)
                updates: list[dict[str, Any]] = [
                    {name: values[name] for name in ("leaf", "confidence", "other_leaf")}
                    | {"draft": now.id, "item": rows.ids[row], "was": int(before.leaves[row])}
                    | {"stood": int(before.standings[row])}
                    for row in part
                    if (values := rows.values(row))["leaf"] in outline.nodes
                    and not outline.children(values["leaf"])
                ]
                if updates:
                    leaves = {update["item"]: update["leaf"] for update in updates}
                    moves.record_moves(tx, self._lens, now, leaves)
                    with tallies.following(tx.sql, now.id, list(leaves)):
                        tx.sql.execute(_UNLESS_MOVED, updates)
                    trees.update(tx.sql, now)
