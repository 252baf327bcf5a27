"""Real components for tests."""

import itertools
import os
import signal
import uuid
from unittest import mock

import pytest
import sqlalchemy as sa

from likewise_cli.cluster.local import ENGINES, STORES, LocalCluster, running, scratch_folder

LEASE_S = 6
SMALL_WORD_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

_CLUSTER_VARIABLES = {
    "LIKEWISE_LEASE_SECONDS": str(LEASE_S),
    "LIKEWISE_ALLOW_NETWORKS": "127.0.0.1",
    "LIKEWISE_DELAY_SCALE": "0.3",
    "LIKEWISE_WORD_MODEL": SMALL_WORD_MODEL,
    "OMP_NUM_THREADS": "1",
}


def _stop_quickly(seaweed):
    """It takes up to half a minute to stop by itself, and nothing of it is kept."""
    seaweed.stop_signal = signal.SIGKILL


@pytest.fixture(scope="module")
def cluster():
    """What `likewise cluster` starts. A test that kills a part of it must start that again."""
    with scratch_folder() as folder:
        with mock.patch.dict(os.environ, _CLUSTER_VARIABLES):
            prepared = LocalCluster(folder, [*STORES, *ENGINES.values()])
        _stop_quickly(prepared.components["s3"])
        with prepared as started:
            yield started


@pytest.fixture(scope="session")
def stores():
    """PostgreSQL, Redis and S3 without services, by name. S3's variables are set meanwhile."""
    with scratch_folder() as folder, pytest.MonkeyPatch.context() as patch:
        processes = {process.name: process for process in (start(folder) for start in STORES)}
        _stop_quickly(processes["s3"])
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in processes["s3"].provides.items():
            if name.startswith("AWS_"):
                patch.setenv(name, value)
        with running(list(processes.values())):
            yield processes


@pytest.fixture(scope="session")
def new_stores(stores):
    """Makes the settings of an empty database, Redis database and blob prefix."""
    from likewise_runtime.events.streams import connect

    urls = {name: value for store in stores.values() for name, value in store.provides.items()}
    server = sa.make_url(urls["LIKEWISE_DATABASE_URL"])
    numbers = itertools.count()

    def make():
        name, number = f"test_{uuid.uuid4().hex[:8]}", next(numbers)
        engine = sa.create_engine(
            server.set(drivername="postgresql+psycopg"), poolclass=sa.NullPool
        )
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as sql:
            # Like most servers, and unlike SQLite, it sorts text as a dictionary does.
            locale = "LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"
            sql.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE template0 {locale}")
        # The first is the shared system's, if that runs on these stores, and is never used again.
        redis_url = urls["LIKEWISE_REDIS_URL"].removesuffix("0") + str(number and 1 + number % 15)
        with connect(redis_url) as redis:
            redis.flushdb()
        return {
            "database_url": server.set(database=name).render_as_string(hide_password=False),
            "redis_url": redis_url,
            "blob_url": f"{urls['LIKEWISE_BLOB_URL']}/{name}",
        }

    return make
