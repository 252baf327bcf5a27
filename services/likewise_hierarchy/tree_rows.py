"""A tree's placements as arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Self

import numpy as np
import sqlalchemy as sa

from likewise_core.arrays import Floats, Ints
from likewise_core.hierarchy.outline import Outline
from likewise_hierarchy.places import CONFIRMED, PREDICTED
from likewise_hierarchy.tables import placements
from likewise_hierarchy.trees import Tree
from likewise_runtime.storage.records import chunks

NONE = -1
"""In place of a leaf."""

c = placements.c
_ROWS = sa.select(c.item_id, c.leaf, c.standing, c.confidence, c.other_leaf, c.categories)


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
        """A row for each of `ids`, which should be about all that the tree has."""
        stored = sql.execute(_ROWS.filter_by(tree=tree.id).execution_options(yield_per=10_000))
        return cls._of(ids, stored)

    @classmethod
    def of_few(cls, sql: sa.Connection, tree: Tree, ids: Sequence[str]) -> Self:
        """The same for a sample."""
        query = _ROWS.filter_by(tree=tree.id)
        parts = (sql.execute(query.where(c.item_id.in_(some))) for some in chunks(ids))
        return cls._of(ids, chain.from_iterable(parts))

    @classmethod
    def where(
        cls, sql: sa.Connection, tree: Tree, which: sa.ColumnElement[bool], limit: int | None = None
    ) -> Self:
        """Some of the tree's rows, by id."""
        query = _ROWS.filter_by(tree=tree.id).where(which).order_by(c.item_id).limit(limit)
        stored = sql.execute(query).all()
        return cls._of([row[0] for row in stored], stored)

    @classmethod
    def _of(cls, ids: Sequence[str], stored: Iterable[Sequence[Any]]) -> Self:
        count = len(ids)
        nowhere, predicted = np.full(count, NONE), np.full(count, PREDICTED)
        rows = cls(ids, nowhere, predicted, np.full(count, np.nan), nowhere.copy(), [None] * count)
        row_of = {item: row for row, item in enumerate(ids)}
        distinct: dict[str, str] = {}
        for item, leaf, standing, confidence, other, text in stored:
            if (row := row_of.get(item)) is not None:
                rows.leaves[row], rows.standings[row] = leaf, standing
                rows.categories[row] = distinct.setdefault(text, text)
                if confidence is not None:
                    rows.confidences[row] = confidence
                if other is not None:
                    rows.other_leaves[row] = other
        return rows

    def copy(self) -> Self:
        arrays = "leaves", "standings", "confidences", "other_leaves"
        return replace(self, **{name: getattr(self, name).copy() for name in arrays})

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
