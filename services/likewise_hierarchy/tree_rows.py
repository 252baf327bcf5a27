"""All of a tree's placements as arrays, in the order of a build's vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import sqlalchemy as sa

from likewise_core.arrays import Floats, Ints
from likewise_core.hierarchy.outline import Outline
from likewise_hierarchy.places import CONFIRMED, PREDICTED
from likewise_hierarchy.tables import placements
from likewise_hierarchy.trees import Tree

NONE = -1
"""In place of a leaf."""


@dataclass
class TreeRows:
    """The fields are those of `Place`. A confidence that is missing is NaN."""

    ids: Sequence[str]
    leaves: Ints
    standings: Ints
    confidences: Floats
    other_leaves: Ints
    categories: list[str | None]

    @classmethod
    def read(cls, sql: sa.Connection, tree: Tree, ids: Sequence[str]) -> Self:
        count = len(ids)
        nowhere, predicted = np.full(count, NONE), np.full(count, PREDICTED)
        rows = cls(ids, nowhere, predicted, np.full(count, np.nan), nowhere.copy(), [None] * count)
        row_of = {item: row for row, item in enumerate(ids)}
        distinct: dict[str, str] = {}
        c = placements.c
        query = sa.select(c.item_id, c.leaf, c.standing, c.confidence, c.other_leaf, c.categories)
        stored = sql.execute(query.filter_by(tree=tree.id).execution_options(yield_per=10_000))
        for item, leaf, standing, confidence, other, text in stored:
            if (row := row_of.get(item)) is not None:
                rows.leaves[row], rows.standings[row] = leaf, standing
                rows.categories[row] = distinct.setdefault(text, text)
                if confidence is not None:
                    rows.confidences[row] = confidence
                if other is not None:
                    rows.other_leaves[row] = other
        return rows

    def confirmed_leaves(self) -> list[int]:
        leaves: list[int] = np.unique(self.leaves[self.standings == CONFIRMED]).tolist()
        return leaves

    def unplace_outside(self, outline: Outline) -> None:
        """For rows whose leaf is gone, or is a leaf no longer."""
        lost = ~np.isin(self.leaves, outline.leaves())
        self.leaves[lost], self.standings[lost] = NONE, PREDICTED
        self.confidences[lost], self.other_leaves[lost] = np.nan, NONE

    def values(self, row: int) -> dict[str, Any]:
        confidence, other = float(self.confidences[row]), int(self.other_leaves[row])
        return {
            "item_id": self.ids[row],
            "leaf": int(self.leaves[row]),
            "standing": int(self.standings[row]),
            "confidence": None if np.isnan(confidence) else confidence,
            "other_leaf": None if other == NONE else other,
            "categories": self.categories[row] or "",
        }
