"""The centres of groups of items under a lens's live metric."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from threading import Lock

import numpy as np
import sqlalchemy as sa
from cachetools import LRUCache

from likewise_core.arrays import Floats, Ints
from likewise_core.hierarchy.groups import group_centres
from likewise_core.neighbours import nearest
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View
from likewise_runtime.context import Context
from likewise_runtime.errors import Aborted
from likewise_runtime.storage.shards import ArraySet

ITEMS_PER_CENTRE = 32


@dataclass(frozen=True)
class Centres:
    """Where some groups of items lie under one metric."""

    metric_version: int
    groups: Ints
    vectors: Floats

    @classmethod
    def of(cls, context: Context, lens: Lens, members: Mapping[int, Sequence[str]]) -> "Centres":
        group_of = {item: group for group, items in members.items() for item in items}
        version, found = context.vectors(*lens, group_of)
        groups = np.array([group_of[item] for item in found.ids], np.int64)
        return cls(version, *group_centres(found.read(), groups))

    def among(self, groups: Sequence[int]) -> "Centres":
        kept = np.isin(self.groups, groups)
        return Centres(self.metric_version, self.groups[kept], self.vectors[kept])

    def nearest(
        self, metric_version: int, found: ArraySet, fallback: int
    ) -> dict[str, tuple[int, float]]:
        """Each item's nearest group and its distance; `fallback` if there are no groups."""
        if not len(self.groups) or not len(found):
            return dict.fromkeys(found.ids, (fallback, 0.0))
        if metric_version != self.metric_version:
            raise Aborted("the lens has just switched to another metric; try again")
        indices, squared = nearest(found.read(), self.vectors, 1)
        pairs = zip(
            self.groups[indices[:, 0]].tolist(), np.sqrt(squared[:, 0]).tolist(), strict=True
        )
        return dict(zip(found.ids, pairs, strict=True))


class LeafCentres:
    """Each leaf's centre is found when an item first needs it, once in a version of its tree."""

    def __init__(self, context: Context) -> None:
        self._context, self._lock = context, Lock()
        self._known: LRUCache[tuple[int, int, int], dict[int, Floats]] = LRUCache(16)

    def of(
        self, sql: sa.Connection, lens: Lens, view: View, version: int, leaves: Collection[int]
    ) -> Centres:
        """Of those of the leaves that have items. `version` is the live metric's."""
        with self._lock:
            known = self._known.setdefault((view.tree.id, view.tree.version, version), {})
        if new := [leaf for leaf in leaves if leaf not in known and leaf in view.leaf_sizes]:
            members = {leaf: view.central(sql, leaf, ITEMS_PER_CENTRE) for leaf in new}
            found = Centres.of(self._context, lens, members)
            if len(found.groups) and found.metric_version != version:
                raise Aborted("the lens switched to another metric while items were being placed")
            known.update(zip(found.groups.tolist(), found.vectors, strict=True))
        groups = sorted(known.keys() & set(leaves))
        return Centres(version, np.array(groups, np.int64), np.array([known[n] for n in groups]))
