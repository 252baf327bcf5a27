"""The rows that say where each item lies in a tree."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise.v1 import catalog_pb2
from likewise_hierarchy.tables import placements
from likewise_hierarchy.trees import Tree
from likewise_runtime.storage.records import chunks

PREDICTED, GIVEN, CONFIRMED = range(3)
"""Who put an item in its leaf: Likewise, the shop's feed, or a person."""

LEAST_TYPICAL = 1e9
"""The distance of an item that was moved by hand, so that it does not stand for its new leaf."""


class Place(NamedTuple):
    leaf: int
    distance: float
    """To the leaf's centre."""
    standing: int = PREDICTED
    confidence: float | None = None
    """The placer's, that the leaf is right. None until it has filed or judged the item."""
    other_leaf: int | None = None
    """The settled leaf that a predicted item was taken from, or where any other seems to belong."""

    @classmethod
    def of(cls, row: sa.Row[*tuple[Any, ...]]) -> "Place":
        return cls(*(row._mapping[name] for name in cls._fields))


def placements_of(
    sql: sa.Connection, tree: Tree, ids: Sequence[str]
) -> dict[str, sa.Row[*tuple[Any, ...]]]:
    """The rows of those of `ids` that the tree has."""
    query = sa.select(placements).filter_by(tree=tree.id)
    parts = (sql.execute(query.where(placements.c.item_id.in_(chunk))) for chunk in chunks(ids))
    return {row.item_id: row for part in parts for row in part}


def described(item: catalog_pb2.Item) -> str:
    """An item's value in the column `categories`."""
    paths = [list(path.levels) for path in item.categories if path.levels]
    return json.dumps(paths, ensure_ascii=False) if paths else ""


def photo_of(image_hash: str) -> str:
    return image_hash[:12]
