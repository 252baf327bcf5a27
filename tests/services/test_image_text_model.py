"""Photos without words, found and labelled by the image-text model that the docs recommend."""

import pytest

from likewise import Client
from likewise_cli.system import System
from likewise_runtime.settings import Settings
from tests.photos import COLOURS, products
from tests.taxonomies import rebuild

# It downloads 1.5 GB.
pytestmark = pytest.mark.programs


def test_words_find_photos_and_a_word_list_tags_and_names_them(tmp_path):
    settings = Settings(home=tmp_path, text_model="google/siglip2-base-patch16-224")
    with System(settings) as system, Client(system.address) as client:
        client.items.ingest(products(each=1))
        client.operations.settle()
        assert client.search.text("a blue triangle", 1)[0].item_id == "triangle-blue-0"
        assert client.search.text("ein roter Kreis", 1)[0].item_id == "disc-red-0"

        client.operations.wait(client.tags.suggest_from_words([f"colour:{c}" for c in COLOURS]))
        client.operations.settle()
        for colour in COLOURS:
            suggested = [one.item_id for one in client.tags.items(f"colour:{colour}")]
            assert {item.split("-")[1] for item in suggested[:3]} == {colour}

        client.operations.wait(client.tree.name_from(["circles", "triangles", "stripes"]))
        rebuild(client, width=3)
        shapes = {
            node.name: {item.split("-")[0] for item in client.tree.items(node.id)}
            for node in client.tree.node().children
        }
        assert shapes == {"Circles": {"disc"}, "Triangles": {"triangle"}, "Stripes": {"bars"}}
