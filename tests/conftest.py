"""One real embedded system serves the whole test run. Each test gets a catalog of its own."""

import gc
import os
import uuid
from collections import defaultdict
from types import SimpleNamespace
from unittest import mock

import pytest
from click.testing import CliRunner

from likewise import Client
from likewise_cli.system import System
from likewise_runtime.compute.processes import ChildProcesses
from likewise_runtime.settings import Settings
from tests.cluster.fixtures import cluster, new_stores, stores  # noqa: F401
from tests.photos import products

for name in [name for name in os.environ if name.startswith("LIKEWISE_")]:
    if not name.startswith("LIKEWISE_TEST_"):
        del os.environ[name]
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

# These start dozens of processes. Two of them at once starve each other into time-outs.
CROWDED = {"test_compute.py", "test_whole_cluster.py", "test_running_release.py"}
# The folders with the shortest files come last, so that the processes end together.
LAST = {"services": 1, "core": 2, "formats": 2, "runtime": 2}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share fixtures, so they stay in one process."""
    # As `likewise serve` does: collections would spend their time on imported modules.
    gc.freeze()
    gc.set_threshold(20_000)
    items.sort(key=lambda item: (item.path.name not in CROWDED, LAST.get(_folder(item), 0)))
    for item in items:
        group = "crowded" if item.path.name in CROWDED else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


def _folder(item):
    return item.nodeid.removeprefix("tests/").partition("/")[0]


@pytest.fixture(scope="session", autouse=True)
def shared_children():
    """Systems in this process share their warm children, each of which takes seconds to start."""
    pools = defaultdict(ChildProcesses)

    def borrow():
        # A child keeps the variables that it started with, and finds S3 and models by them.
        variables = frozenset(v for v in os.environ.items() if v[0].startswith(("AWS_", "HF_")))
        return SimpleNamespace(run=pools[variables].run, close=lambda: None)

    with mock.patch("likewise_cli.system.ChildProcesses", borrow):
        yield
    for pool in pools.values():
        pool.close()


@pytest.fixture(scope="session")
def system(tmp_path_factory, request):
    """With LIKEWISE_TEST_STORES=cluster it runs on PostgreSQL, Redis and S3."""
    on_cluster = os.environ.get("LIKEWISE_TEST_STORES") == "cluster"
    urls = request.getfixturevalue("new_stores")() if on_cluster else {}
    with System(Settings(home=tmp_path_factory.mktemp("home"), **urls)) as running:
        yield running


@pytest.fixture
def client(system):
    """A client of a new, empty catalog."""
    with Client(system.address, catalog=f"test-{uuid.uuid4().hex[:8]}") as connected:
        connected.catalogs.create(connected.catalog)
        yield connected
        if connected.catalog in [catalog.name for catalog in connected.catalogs.list()]:
            connected.catalogs.delete(connected.catalog)


@pytest.fixture
def stocked(client):
    """The same, with 36 untagged products and every service caught up."""
    client.items.ingest(products())
    client.operations.settle()
    return client


@pytest.fixture
def likewise(client):
    """Runs a command in this process, on the client's catalog. Returns click's Result."""
    from likewise_cli.main import cli

    def run(*arguments):
        target = ["--server", client.address, "--catalog", client.catalog]
        return CliRunner().invoke(cli, [*target, *map(str, arguments)], catch_exceptions=False)

    return run
