"""A second embedded system, with keys on."""

import pytest

from likewise import Client
from likewise.stubs import open_channel
from likewise_cli.system import System
from likewise_runtime.settings import Settings
from tests.access.calls import ADMIN_KEY
from tests.photos import products


@pytest.fixture(scope="session")
def guarded(tmp_path_factory):
    home = tmp_path_factory.mktemp("guarded")
    with System(Settings(home=home, admin_key=ADMIN_KEY, http_port=0)) as running:
        yield running


@pytest.fixture(scope="session")
def admin(guarded):
    """The first admin's client, of the catalog "shop". The catalog "other" exists too."""
    with Client(guarded.address, catalog="shop", api_key=ADMIN_KEY) as client:
        client.catalogs.create("shop")
        client.catalogs.create("other")
        yield client


@pytest.fixture(scope="session")
def shop(admin):
    """The same, once the catalog has a few products."""
    admin.items.ingest(list(products())[::5])
    admin.operations.settle(["embedding", "search", "triplets"])
    return admin


@pytest.fixture
def channel(guarded):
    with open_channel(guarded.address) as opened:
        yield opened


@pytest.fixture
def key(admin):
    """Makes a key and gives its secret."""

    def create(role, catalogs="shop", name="someone", **options):
        return admin.keys.create(name, role, catalogs, **options).secret

    return create
