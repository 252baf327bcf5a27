"""The change feed: what happened to a catalog, for its users, in the order of the commits."""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from likewise_runtime.events.change_types import ChangeType
from likewise_runtime.storage.records import chunks, exclude_writers
from likewise_runtime.tables import changes


@dataclass(frozen=True)
class NewChange:
    type: ChangeType
    catalog: str
    item_ids: Sequence[str] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    """Further fields of the message `Change`."""


def append(sql: sa.Connection, new: Sequence[NewChange]) -> None:
    """Must be the last thing that a transaction does.

    A database sequence would give out numbers that become visible in another order, and a reader
    would pass one by. So a catalog's writers take turns from numbering to commit. Whoever has that
    turn waits for nothing else, so it is short and cannot be part of a deadlock.
    """
    by_catalog = attrgetter("catalog")
    for catalog, its in groupby(sorted(new, key=by_catalog), by_catalog):
        exclude_writers(sql, [f"#changes {catalog}"])
        parts = [(one, ids) for one in its for ids in list(chunks(one.item_ids)) or [[]]]
        rows = [
            {
                "catalog": catalog,
                "number": number,
                "nonce": secrets.token_hex(6),
                "type": change.type.value,
                "created": time.time(),
                "item_count": len(ids),
                "details": dict(change.details),
                "item_ids": ids,
            }
            for number, (change, ids) in enumerate(parts, newest(sql, catalog) + 1)
        ]
        sql.execute(changes.insert(), rows)


def newest(sql: sa.Connection, catalog: str) -> int:
    """The number of a catalog's last change, or 0."""
    return sql.scalar(sa.select(sa.func.max(changes.c.number)).filter_by(catalog=catalog)) or 0
