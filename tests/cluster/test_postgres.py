"""What replicas need from PostgreSQL. Each `Records` here stands for another process."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from likewise_runtime.errors import InvalidArgument, Unavailable
from likewise_runtime.storage.adapters import open_records
from likewise_runtime.storage.schema import require_current
from tests.programs import LIKEWISE, environment

pytestmark = pytest.mark.programs

VALUE = sa.text("SELECT n FROM counter")
SET = sa.text("UPDATE counter SET n = :n")


@pytest.fixture
def other(settings, records):
    with closing(open_records(settings)) as opened:
        with opened.write() as sql:
            sql.exec_driver_sql("CREATE TABLE counter AS SELECT 0 AS n")
        yield opened


def test_one_owners_writes_and_locked_blocks_never_interleave(records, other):
    def in_a_write(replica):
        with replica.write("triplets") as sql:
            sql.execute(SET, {"n": sql.scalar(VALUE) + 1})

    def under_a_lock(replica):
        with replica.lock("search", "shop"):
            with replica.read() as sql:
                seen = sql.scalar(VALUE)
            with replica.write() as sql:
                sql.execute(SET, {"n": seen + 1})

    for add_one in (in_a_write, under_a_lock):
        list(ThreadPoolExecutor(4).map(add_one, [records, other] * 25))
    with records.read() as sql:
        assert sql.scalar(VALUE) == 100


def test_other_owners_and_sharers_of_a_lock_do_not_wait(records, other):
    together = threading.Barrier(2, timeout=30)

    def meet(replica, owner):
        with replica.lock("embedding", "shop", shared=True), replica.write(owner):
            return together.wait()

    assert set(ThreadPoolExecutor().map(meet, [records, other], ["a", "b"])) == {0, 1}


def test_a_replica_that_has_lost_its_lock_cannot_write(records, other):
    with records.lock("search", "shop"):
        with records.write() as sql:
            session = sql.scalar(sa.select(sa.func.pg_backend_pid()))
        with other.write() as sql:
            sql.execute(sa.select(sa.func.pg_terminate_backend(session)))
        with other.lock("search", "shop"), other.write() as sql:
            sql.execute(SET, {"n": 2})
        for _ in range(2):
            with pytest.raises(Unavailable), records.write() as sql:
                sql.execute(SET, {"n": 1})
    with records.lock("search", "shop"), records.write() as sql:
        assert sql.scalar(VALUE) == 2


def test_a_restart_is_an_outage_that_passes(stores, records, other):
    with records.write() as sql:
        sql.execute(SET, {"n": 7})
    stores["postgres"].stop()
    try:
        with pytest.raises(Unavailable, match="PostgreSQL is not available"), records.read() as sql:
            sql.scalar(VALUE)
    finally:
        stores["postgres"].start()
        stores["postgres"].wait_until_ready()
    with other.read() as sql:
        assert sql.scalar(VALUE) == 7


def test_text_that_postgres_cannot_hold_is_the_callers_error(records):
    with pytest.raises(InvalidArgument, match="NUL"), records.read() as sql:
        sql.scalar(sa.select(sa.literal("a\0b")))


def test_replicas_that_start_together_migrate_once(settings):
    variables = environment(settings.home, database_url=settings.database_url)
    starting = [subprocess.Popen([*LIKEWISE, "migrate"], env=variables) for _ in range(3)]
    assert [process.wait() for process in starting] == [0, 0, 0]
    with closing(open_records(settings)) as records, records.read() as sql:
        require_current(sql)
