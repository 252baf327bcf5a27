"""Operations' leases on SQLite and on PostgreSQL."""

import threading
import time

import pytest
import sqlalchemy as sa

from likewise.v1 import operations_pb2 as pb
from likewise_runtime.errors import Cancelled
from likewise_runtime.operations.worker import Worker
from likewise_runtime.tables import operations
from tests.eventful import context_of, replica, until


def operation(records):
    with records.read() as sql:
        return sql.execute(sa.select(operations)).one()


def test_a_long_job_keeps_its_lease(settings, records):
    settings, runs = settings.model_copy(update={"lease_seconds": 3}), []
    jobs = {"long": lambda run: runs.append(run) or time.sleep(4.5)}
    with replica(settings, "training", jobs=jobs) as one, replica(settings, "training", jobs=jobs):
        with one.write() as tx:
            tx.start("long", "shop")
        until(lambda: operation(records).state == pb.OPERATION_STATE_SUCCEEDED)
    assert len(runs) == 1


def test_a_stale_worker_cannot_overwrite_a_newer_result(settings, records):
    resumed, stale_runs = threading.Event(), []

    def stale(run):
        stale_runs.append(run)
        resumed.wait()
        return pb.Operation(stage="stale")

    with context_of(settings, "training") as frozen:
        with frozen.write() as tx:
            tx.start("fit", "shop")
        worker = Worker(frozen, {"fit": stale})
        assert worker.step()
        with replica(settings, "training", jobs={"fit": lambda _: pb.Operation(stage="newer")}):
            until(lambda: operation(records).state == pb.OPERATION_STATE_SUCCEEDED)
        with pytest.raises(Cancelled), stale_runs[0].write():
            pass
        resumed.set()
        worker.stop()
    assert b"newer" in operation(records).result
