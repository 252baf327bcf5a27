import csv
import json
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from likewise import LikewiseError
from tests.standard_lists import GOOGLE, PATHS, SHOPIFY, adopt_shop, shop_items


def exported(likewise, folder, *options):
    result = likewise("export", "standard", "--output", folder / "out.csv", *options)
    assert result.exit_code == 0, result.output
    with (folder / "out.csv").open(encoding="utf-8", newline="") as file:
        reader = csv.DictReader(file)
        assert reader.fieldnames[:3] == ["id", "category_id", "category"]
        return {row["id"]: row for row in reader}


def test_groups_and_products_are_mapped_and_choices_outlast_everything(client, likewise, tmp_path):
    adopt_shop(client)
    assert "standard load" in likewise("export", "standard", "-o", tmp_path / "out.csv").output
    (tmp_path / "google.txt").write_text(GOOGLE)
    assert (
        "3 groups: 0 confirmed, 1 mixed"
        in likewise("standard", "load", tmp_path / "google.txt").output
    )
    right = {"mug": "3", "shoe": "8", "battery": "11", "pad": "12"}
    rows = exported(likewise, tmp_path)
    assert {item: (row["category_id"], row["category"]) for item, row in rows.items()} == {
        item.id: (number := right[item.id.split("-")[0]], PATHS[number]) for item in shop_items()
    }

    shown = json.loads(likewise("standard", "show", "--json").stdout)["groups"]
    kitchen = next(group["node_id"] for group in shown if group["path"] == "Kitchen")
    assert likewise("standard", "confirm", "home>DRINKWARE", "--node", kitchen).exit_code == 0
    assert likewise("standard", "confirm", "4", "--item", "mug-Acme").exit_code == 0
    client.items.ingest(shop_items(["Nova"]), without_photos=True)
    (tmp_path / "shopify.txt").write_text(SHOPIFY)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        loaded = likewise("standard", "load", f"http://127.0.0.1:{server.server_port}/shopify.txt")
        server.shutdown()
    assert loaded.exit_code == 0, loaded.output
    assert exported(likewise, tmp_path)["mug-Acme"]["category_id"].endswith("Category/x-3")

    client.operations.wait(client.standards.load(f"{GOOGLE}14 - Garden\n".encode()))
    rows = exported(likewise, tmp_path, "--standard", "google")
    assert [
        (rows[item]["category_id"], rows[item]["state"])
        for item in ("mug-Acme", "mug-Nova", "battery-Nova", "pad-Nova")
    ] == [("4", "confirmed"), ("2", "confirmed"), ("11", "proposed"), ("12", "proposed")]
    client.standards.confirm("", node=kitchen)
    assert {i.category.id for i in client.standards.items(node=kitchen)} == {"3", "4"}

    assert [found.id for found in client.standards.categories("LAMP")] == ["5", "6"]
    for call, cause in [
        (lambda: client.standards.confirm("99", node=kitchen), "no category '99'"),
        (lambda: client.standards.confirm("3", items=["none"]), "no item 'none'"),
        (lambda: client.standards.confirm("3"), "either a group or"),
        (lambda: client.standards.map("amazon"), "no list called 'amazon'"),
        (lambda: client.standards.load(b"id,title\n"), "line 1, .* is not a category"),
    ]:
        with pytest.raises(LikewiseError, match=cause):
            call()


def test_a_catalog_of_photos_alone_is_mapped_by_confirming_its_groups(stocked):
    stocked.operations.wait(stocked.standards.load(GOOGLE.encode()))
    assert {row[1:3] for row in stocked.standards.export()} == {("", "")}
    group = next(stocked.standards.groups())
    stocked.standards.confirm("5", node=group.node_id)
    stocked.operations.wait(stocked.tree.build(fresh=True, width=2, depth=1))
    assert next(n for n in stocked.tree.nodes() if n.id == group.node_id).settled
    assert [row[1] for row in stocked.standards.export()].count("5") == group.size


def test_a_list_can_be_loaded_before_any_product(client):
    client.operations.wait(client.standards.load(GOOGLE.encode()))
    assert list(client.standards.export()) == []
    assert len(list(client.standards.categories())) == len(PATHS)
