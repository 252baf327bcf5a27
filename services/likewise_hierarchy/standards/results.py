"""Each group's and item's category: a person's choice if there is one, and else the proposal."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from likewise.v1 import standards_pb2 as pb
from likewise_hierarchy.standards.lists import Loaded
from likewise_hierarchy.tables import (
    standard_group_choices,
    standard_groups,
    standard_item_choices,
    standard_items,
)
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View, node_id

_COVERS = 6
_MOST_PARTS = 12


def filled_leaves(view: View, node: int = 0) -> list[int]:
    """The largest first."""
    leaves = (leaf for leaf in view.outline.leaves(node) if view.leaf_sizes.get(leaf))
    return sorted(leaves, key=lambda leaf: (-view.leaf_sizes[leaf], leaf))


def path_of(view: View, leaf: int) -> str:
    return " > ".join(view.outline.names(leaf))


class Results:
    def __init__(self, sql: sa.Connection, lens: Lens, view: View, loaded: Loaded) -> None:
        self._sql, self._view, self._loaded = sql, view, loaded
        self._key = lens._asdict() | {"standard": loaded.name}

    def summary(self) -> pb.StandardMapping:
        summary, view = pb.StandardMapping(standard=self._loaded.summary), self._view
        for leaf in filled_leaves(view):
            summary.group_count += 1
            row = self._proposals.get(leaf)
            if self._choice(leaf):
                summary.confirmed_group_count += 1
                continue
            summary.mixed_group_count += bool(row and row.parts)
            summary.unmapped_group_count += not (row and row.category)
            now = path_of(view, leaf), view.leaf_sizes[leaf]
            summary.outdated |= row is None or (row.path, row.size) != now
        return summary

    def group(self, leaf: int) -> pb.StandardGroup:
        view, category = self._view, self._loaded.category
        row, chosen = self._proposals.get(leaf), self._choice(leaf)
        proposed: list[str] = [row.category, *row.alternatives] if row else [""]
        first, *others = dict.fromkeys([chosen or proposed[0], *proposed])
        return pb.StandardGroup(
            node_id=node_id(leaf),
            path=path_of(view, leaf),
            size=view.leaf_sizes[leaf],
            category=category(first),
            confirmed=bool(chosen),
            confidence=row.confidence if row and not chosen else 0,
            alternatives=filter(None, map(category, others)),
            parts=[
                pb.StandardPart(category=category(part), item_count=count)
                for part, count in (row.parts[:_MOST_PARTS] if row and not chosen else [])
            ],
            representative_item_ids=view.central(self._sql, leaf, _COVERS),
        )

    def items(self, places: Sequence[tuple[str, int]]) -> Iterator[pb.StandardItem]:
        """For at most 1,000 ids with their leaves."""
        ids = [item for item, _ in places]
        own = {row.item_id: row.category for row in self._rows(standard_item_choices, ids)}
        apart = {(row.item_id, row.node): row.category for row in self._rows(standard_items, ids)}
        category = self._loaded.category
        for item, leaf in places:
            chosen = category(own.get(item)) or category(self._choice(leaf))
            usual = self._proposals[leaf].category if leaf in self._proposals else None
            yield pb.StandardItem(
                item_id=item,
                category=chosen or category(apart.get((item, leaf), usual)),
                confirmed=bool(chosen),
                group_path=path_of(self._view, leaf),
            )

    def _choice(self, leaf: int) -> str | None:
        """A leaf that is divided later hands its choice down."""
        steps = reversed(self._view.outline.path(leaf))
        return next((self._choices[step] for step in steps if step in self._choices), None)

    @cached_property
    def _choices(self) -> dict[int, str]:
        rows, known = self._rows(standard_group_choices), self._loaded.standard.places
        return {row.node: row.category for row in rows if row.category in known}

    @cached_property
    def _proposals(self) -> dict[int, sa.Row[*tuple[Any, ...]]]:
        return {row.node: row for row in self._rows(standard_groups)}

    def _rows(self, table: sa.Table, ids: Sequence[str] | None = None) -> sa.Result[Any]:
        query = sa.select(table).filter_by(**self._key)
        return self._sql.execute(query if ids is None else query.where(table.c.item_id.in_(ids)))
