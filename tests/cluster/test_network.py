"""The proxy that chaos runs put before PostgreSQL, and what a write makes of its faults."""

import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing

import pytest

from benchmarks.chaos.network import Network, degraded
from likewise_runtime.errors import Unavailable
from likewise_runtime.storage.postgres import PostgresRecords
from tests.receiver import until

pytestmark = pytest.mark.programs


def test_delay_a_partition_and_a_commit_whose_reply_is_lost(new_stores):
    def write(statement="INSERT INTO notes VALUES (1)"):
        with records.write("test") as sql:
            sql.exec_driver_sql(statement)

    def count():
        with records.read() as sql:
            return sql.exec_driver_sql("SELECT count(*) FROM notes").scalar()

    with Network() as network, ThreadPoolExecutor() as pool:
        url = network.link("test", "postgres", new_stores()["database_url"])
        links = list(network.links.values())
        with closing(PostgresRecords(url)) as records:
            write("CREATE TABLE notes (n integer)")
            started = time.monotonic()
            with degraded(links, delay=0.05):
                write()
            assert time.monotonic() - started > 0.3
            with network.partition(links, reset=False):
                waiting = pool.submit(write)
                assert not wait([waiting], 0.3).done
            waiting.result()
            with degraded(links, lost_commits=1), pytest.raises(Unavailable):
                write()
            assert until(lambda: count() == 3)
