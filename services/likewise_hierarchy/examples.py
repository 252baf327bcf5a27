"""Samples of a draft's items for the placer, whose size does not grow with the catalog."""

import math
from collections import defaultdict
from collections.abc import Collection

import numpy as np
import sqlalchemy as sa

from likewise_core.arrays import Ints
from likewise_core.sorting.labels import NOWHERE
from likewise_core.sorting.pool import UNLABELLED_SAMPLE, pool_rows, quota, ranks_within
from likewise_hierarchy.places import CONFIRMED, PREDICTED
from likewise_hierarchy.tables import LOTS, lot_of, placements
from likewise_hierarchy.tree_rows import TreeRows
from likewise_hierarchy.views import View

c = placements.c


def candidates(view: View, labelled_count: int, shift: int = 0) -> sa.ColumnElement[bool]:
    """Some more rows than `chosen` will take. The same `shift` draws the same items."""
    sizes = view.labelled_sizes
    each = quota(np.array(list(sizes.values()), np.int64), labelled_count)
    by_bound = defaultdict(list)
    for leaf, size in sizes.items():
        by_bound[_bound(each, size)].append(leaf)
    lot = (c.lot + shift) % LOTS
    # With the sum, the rows are read in one pass, and not looked up from the index of leaves.
    labelled = ((lot < bound) & (c.leaf + 0).in_(leaves) for bound, leaves in by_bound.items())
    wanted = {PREDICTED: UNLABELLED_SAMPLE, CONFIRMED: labelled_count // 2}
    return sa.or_(
        (c.standing != PREDICTED) & sa.or_(sa.false(), *labelled),
        *(
            (c.standing == standing) & (lot < _bound(count, view.standings.get(standing, 0)))
            for standing, count in wanted.items()
        ),
    )


def chosen(
    rows: TreeRows, labelled_count: int, shift: int = 0, first: Collection[str] = ()
) -> Ints:
    """The rows to fit on. In a leaf, confirmed and given items take turns."""
    lots = np.array([-1 if i in first else (lot_of(i) + shift) % LOTS for i in rows.ids], np.int64)
    leaves = np.where(rows.standings == PREDICTED, NOWHERE, rows.leaves)
    order = np.argsort(lots, kind="stable")
    turns = ranks_within((3 * leaves + rows.standings)[order])
    return pool_rows(leaves, order[np.lexsort((-rows.standings[order], turns))], labelled_count)


def _bound(count: int, size: int) -> int:
    """The lot below which at least `count` of `size` items lie, all but certainly."""
    share = (count + 3 * math.sqrt(count) + 3) / max(size, 1)
    return min(LOTS, 1 << math.ceil(math.log2(share * LOTS)))
