"""A replica of the release that outlives the migration does no lasting harm."""

import pytest

from likewise import Client
from likewise.v1.catalog_pb2 import INGEST_OUTCOME_CHANGED
from likewise_catalog.tables import items
from likewise_cli.system import System
from likewise_runtime.settings import Settings
from tests.eventful import context_of
from tests.released import shop

pytestmark = pytest.mark.programs


def test_it_cannot_store_a_tree_of_the_earlier_form(release, tmp_path):
    assert release.python("-m", "tests.released.outliver", home=tmp_path) == "refused\n"
    with System(Settings(home=tmp_path)) as system, Client(system.address) as client:
        assert client.tree.node().node.name == "Before"


def test_an_item_that_it_changed_can_be_changed_back(new_stores, tmp_path):
    settings, item = Settings(home=tmp_path, **new_stores()), shop.product("disc-red-0")
    with System(settings) as system, Client(system.address) as client:
        client.items.ingest([item])
        with context_of(settings, "catalog") as context, context.write() as tx:
            tx.sql.execute(items.update().values(title="As the release writes it"))
        assert client.items.ingest([item])[0].outcome == INGEST_OUTCOME_CHANGED
