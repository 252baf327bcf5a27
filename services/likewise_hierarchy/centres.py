"""The centres of groups of items under a lens's live metric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from likewise_core.arrays import Floats, Ints
from likewise_core.hierarchy.groups import group_centres
from likewise_core.neighbours import nearest
from likewise_hierarchy.trees import Lens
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
