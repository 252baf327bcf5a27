"""The background work that a catalog waits for, and waiting until it is done."""

import time
from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from likewise.errors import code_numbered
from likewise.v1 import operations_pb2 as pb
from likewise_runtime.errors import EarlierFailure, Unavailable, is_transient
from likewise_runtime.operations.rows import OPEN, as_message
from likewise_runtime.storage.records import Records, unlocked
from likewise_runtime.tables import operations, outbox

_PATIENCE_S = 60
"""How long `settle` bears with a failure that may pass."""


class Scope:
    """A catalog's work in some services (or all) that stems from requests made until now."""

    def __init__(self, catalog: str, services: Sequence[str] = ()) -> None:
        now = time.time()
        self.events = sa.and_(outbox.c.catalog == catalog, outbox.c.origin <= now)
        self.operations = sa.and_(operations.c.catalog == catalog, operations.c.origin <= now)
        if services:
            self.events &= outbox.c.consumer.in_(services)
            self.operations &= operations.c.service.in_(services)


def backlog(sql: sa.Connection, scope: Scope) -> pb.Backlog:
    totals = sa.func.count(), sa.func.sum(outbox.c.item_count), sa.func.max(outbox.c.error)
    waiting = sa.select(outbox.c.consumer, *totals).where(scope.events).group_by(outbox.c.consumer)
    running = sa.select(operations).where(scope.operations, OPEN).order_by(operations.c.created)
    return pb.Backlog(
        services=[
            pb.ServiceBacklog(service=service, events=events, items=items, error=error)
            for service, events, items, error in sql.execute(waiting)
        ],
        operations=map(as_message, sql.execute(running)),
    )


def settle(records: Records, scope: Scope) -> Iterator[pb.Backlog]:
    """Yields what is left, until nothing is. Later requests' work is not waited for.

    Work that failed earlier gets another try, so that nobody is served a stale result in silence.
    """
    scope.operations &= operations.c.background
    _retry_failures(records, scope)
    troubled_since, failing_before = time.monotonic(), 0
    while True:
        seen = records.changes()
        with records.read() as sql:
            left = backlog(sql, scope)
            _raise_failure(sql, scope)
            count = sa.select(sa.func.count()).where(scope.events, outbox.c.error != "")
            failing = sql.execute(count).scalar_one()
            delayed = sql.execute(sa.select(operations.c.id).where(_delayed(scope))).first()
        errors = [e.error for e in left.services] + [o.error for o in left.operations]
        # After an outage, events show its error until their turn comes.
        if not any(errors) or failing < failing_before:
            troubled_since = time.monotonic()
        elif time.monotonic() - troubled_since > _PATIENCE_S:
            raise Unavailable(max(errors))
        failing_before = failing
        if delayed and not left.services:
            with records.write() as sql:
                hurry = operations.update().values(not_before=0, quiet_until=0)
                sql.execute(hurry.where(unlocked(operations, _delayed(scope))))
            records.announce()
        yield left
        if not left.services and not left.operations:
            return
        time.sleep(0.03)
        records.wait(seen, 0.25)


def _delayed(scope: Scope) -> sa.ColumnElement[bool]:
    pending = operations.c.state == pb.OPERATION_STATE_PENDING
    return sa.and_(scope.operations, pending, operations.c.quiet_until > 0)


def _retry_failures(records: Records, scope: Scope) -> None:
    cleared = {"not_before": 0, "error_code": 0, "error": ""}
    events = unlocked(outbox, scope.events & (outbox.c.attempts > 0))
    failed = unlocked(
        operations, scope.operations & (operations.c.state == pb.OPERATION_STATE_FAILED)
    )
    with records.write() as sql:
        sql.execute(outbox.update().where(events).values(cleared))
        again = operations.update().values(state=pb.OPERATION_STATE_PENDING, **cleared)
        sql.execute(again.where(failed))
    records.announce()


def _raise_failure(sql: sa.Connection, scope: Scope) -> None:
    events = sa.select(outbox.c.consumer, outbox.c.error_code, outbox.c.error).where(scope.events)
    jobs = sa.select(operations.c.service, operations.c.error_code, operations.c.error)
    failures = sa.union(
        events.where(outbox.c.error_code != 0),
        jobs.where(scope.operations).filter_by(state=pb.OPERATION_STATE_FAILED),
    )
    for service, code, error in sql.execute(failures):
        if not is_transient(code_numbered(code)):
            raise EarlierFailure(code, f"{service}: {error}")
