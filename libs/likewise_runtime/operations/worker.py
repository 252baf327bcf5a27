"""Runs a service's operations: claims them, keeps their leases and records how they end."""

import logging
import threading
import time
import uuid
from collections import Counter
from collections.abc import Mapping
from typing import Any

import grpc
import sqlalchemy as sa
from google.protobuf.any_pb2 import Any as AnyMessage

from likewise.v1 import operations_pb2 as pb
from likewise_runtime.context import Context
from likewise_runtime.errors import DISK_FULL, is_outage, is_transient, status_of
from likewise_runtime.operations.rows import OPEN
from likewise_runtime.operations.run import Run
from likewise_runtime.service import Job
from likewise_runtime.tables import operations, outbox
from likewise_runtime.telemetry import work_metrics
from likewise_runtime.transaction import caused_at

log = logging.getLogger(__name__)

_RETRY_S = 2
_FULL_DISK_RETRY_S = 30
_AT_ONCE_PER_KIND = 2


class Worker:
    """Operations of one kind on one lens run one after another."""

    def __init__(self, context: Context, jobs: Mapping[str, Job]) -> None:
        self._context = context
        self._jobs = jobs
        self._lease_s = context.settings.lease_seconds
        self._running: dict[Run, threading.Thread] = {}
        mine = sa.select(operations).where(OPEN).filter_by(service=context.service)
        self._open = mine.order_by(operations.c.created)

    def step(self) -> bool:
        """Looks after the runs under way and starts one more, if one is due."""
        self._running = {run: thread for run, thread in self._running.items() if thread.is_alive()}
        with self._context.read() as sql:
            rows = self._open_rows(sql)
            due = self._next_due(sql, rows)
        self._keep_leases(rows)
        run = self._claim() if due is not None else None
        if run is None:
            return False
        thread = threading.Thread(target=self._perform, args=[run], name=run.kind, daemon=True)
        self._running[run] = thread
        thread.start()
        return True

    def stop(self) -> None:
        """Interrupts the runs under way and leaves them for the next start."""
        for run in self._running:
            run.stopped.set()
        for thread in self._running.values():
            thread.join(10)

    def _open_rows(self, sql: sa.Connection) -> list[sa.Row[Any]]:
        return list(sql.execute(self._open))

    def _next_due(self, sql: sa.Connection, rows: list[sa.Row[Any]]) -> sa.Row[Any] | None:
        now = time.time()
        leased = [r for r in rows if r.state == pb.OPERATION_STATE_RUNNING and r.lease_until > now]
        taken = {(row.kind, row.catalog, row.lens) for row in leased}
        taken |= {(run.kind, run.catalog, run.lens) for run in self._running}
        load = Counter(run.kind for run in self._running)
        for row in rows:
            if row.not_before > now or (row.kind, row.catalog, row.lens) in taken:
                continue
            if load[row.kind] >= _AT_ONCE_PER_KIND:
                continue
            events = sa.select(outbox.c.id).filter_by(catalog=row.catalog, attempts=0).limit(1)
            if row.quiet_until <= now or sql.execute(events).first() is None:
                return row
        return None

    def _claim(self) -> Run | None:
        # As the service's write, so that a request which joins this run commits before it starts.
        with self._context.records.write(self._context.service) as sql:
            due = self._next_due(sql, self._open_rows(sql))
            if due is None:
                return None
            claim = operations.update().filter_by(id=due.id, lease_until=due.lease_until)
            claim = claim.values(
                state=pb.OPERATION_STATE_RUNNING,
                lease=uuid.uuid4().hex,
                lease_until=time.time() + self._lease_s,
                updated=time.time(),
            )
            row = sql.execute(claim.where(OPEN).returning(operations)).first()
        return None if row is None else Run(self._context, row)

    def _keep_leases(self, rows: list[sa.Row[Any]]) -> None:
        leases = {r.lease: r.lease_until for r in rows if r.state == pb.OPERATION_STATE_RUNNING}
        for run in self._running:
            if run.lease not in leases:
                run.stopped.set()
            elif leases[run.lease] < time.time() + self._lease_s * 2 / 3:
                renew = operations.update().values(lease_until=time.time() + self._lease_s)
                with self._context.records.write(lazy=True) as sql:
                    if not sql.execute(renew.where(run.still_mine)).rowcount:
                        run.stopped.set()

    def _perform(self, run: Run) -> None:
        try:
            with caused_at(run.origin):
                ending = self._attempt(run)
            # Finished work is worth waiting for the database, rather than doing it again.
            while not self._end(run, ending) and not run.stopped.wait(_RETRY_S):
                log.warning("the end of %s of %s waits for the database", run.kind, run.catalog)
        finally:
            self._context.records.announce(self._context.service)

    def _end(self, run: Run, ending: Mapping[str, Any]) -> bool:
        end = operations.update().where(run.still_mine).values(updated=time.time(), **ending)
        try:
            with self._context.records.write(self._context.service) as sql:
                if sql.execute(end).rowcount and run.background:
                    sql.execute(self._earlier_background_runs(run))
        except Exception as error:
            code, message = status_of(error)
            if is_transient(code) or message.startswith(DISK_FULL):
                return False
            raise
        return True

    def _attempt(self, run: Run) -> dict[str, Any]:
        try:
            with work_metrics.performing(self._context.service, run.kind, run.trace):
                result = self._jobs[run.kind](run)
        except Exception as error:
            code, message = status_of(error)
            if run.stopped.is_set():
                return {"state": pb.OPERATION_STATE_PENDING}
            if is_outage(code):
                retry = time.time() + _RETRY_S
                return {"state": pb.OPERATION_STATE_PENDING, "not_before": retry, "error": message}
            if run.background and message.startswith(DISK_FULL):
                retry = time.time() + _FULL_DISK_RETRY_S
                return {"state": pb.OPERATION_STATE_PENDING, "not_before": retry, "error": message}
            if code == grpc.StatusCode.INTERNAL:
                log.exception("%s of %s failed", run.kind, run.catalog)
            failure = {"error_code": code.value[0], "error": message}
            return {"state": pb.OPERATION_STATE_FAILED, **failure}
        packed = AnyMessage()
        if result is not None:
            packed.Pack(result)
        success = {"result": packed.SerializeToString(), "error": "", "done": operations.c.total}
        return {"state": pb.OPERATION_STATE_SUCCEEDED, **success}

    def _earlier_background_runs(self, run: Run) -> sa.Delete:
        same = {"kind": run.kind, "catalog": run.catalog, "lens": run.lens, "background": True}
        delete = operations.delete().filter_by(service=self._context.service, **same)
        return delete.where(~OPEN, operations.c.id != run.id)
