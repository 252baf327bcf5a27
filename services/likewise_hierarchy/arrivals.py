"""The items that changed while a build was running, which its draft has to look at again."""

from collections.abc import Sequence

import sqlalchemy as sa

from likewise.v1.operations_pb2 import OPERATION_STATE_RUNNING
from likewise_hierarchy.tables import arrivals
from likewise_hierarchy.trees import BUILD, Lens
from likewise_runtime.storage.records import upsert
from likewise_runtime.transaction import Transaction


def note(tx: Transaction, lens: Lens, ids: Sequence[str]) -> bool:
    """Says whether a build is running."""
    running = any(b.state == OPERATION_STATE_RUNNING for b in tx.open_operations(BUILD, *lens))
    if running:
        upsert(tx.sql, arrivals, [lens._asdict() | {"item_id": item} for item in ids])
    return running


def waiting(lens: Lens) -> sa.Select[str]:
    return sa.select(arrivals.c.item_id).where(lens.rows_of(arrivals))


def forget(sql: sa.Connection, lens: Lens, ids: Sequence[str]) -> None:
    sql.execute(arrivals.delete().where(lens.rows_of(arrivals), arrivals.c.item_id.in_(ids)))
