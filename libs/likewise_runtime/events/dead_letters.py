"""Events that a service has given up on. They stay in the outbox until they are replayed."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

import sqlalchemy as sa

from likewise_runtime.tables import NEVER, outbox

IS_DEAD = outbox.c.not_before >= NEVER


class DeadLetter(NamedTuple):
    id: int
    service: str
    topic: str
    catalog: str
    lens: str
    items: int
    error: str


def find(sql: sa.Connection, limit: int | None = None) -> list[DeadLetter]:
    """Oldest first."""
    c = outbox.c
    query = sa.select(c.id, c.consumer, c.topic, c.catalog, c.lens, c.item_count, c.error)
    return [
        DeadLetter(*row) for row in sql.execute(query.where(IS_DEAD).order_by(c.id).limit(limit))
    ]


def replay(sql: sa.Connection, ids: Sequence[int] | None = None) -> list[int]:
    """Gives these dead letters, or all, a fresh set of attempts. Returns those that it found."""
    return _replay(sql, sa.true() if ids is None else outbox.c.id.in_(ids))


def replay_inherited(sql: sa.Connection, service: str) -> None:
    """Those of another version, which may have had a fault, or have failed on migrated tables."""
    _replay(sql, (outbox.c.consumer == service) & (outbox.c.given_up_by != _version()))


def given_up() -> dict[str, object]:
    """The cells that make an event a dead letter."""
    return {"not_before": NEVER, "given_up_by": _version()}


@cache
def _version() -> str:
    return version("likewise")


def _replay(sql: sa.Connection, which: sa.ColumnElement[bool]) -> list[int]:
    again = outbox.update().where(IS_DEAD, which)
    # One attempt stays on record, so that each is still handled alone.
    again = again.values(not_before=0, attempts=1, failures=0, error_code=0, error="")
    return list(sql.scalars(again.returning(outbox.c.id)))
