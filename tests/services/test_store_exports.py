"""A shop's weeks: its export comes in, and an update file goes back."""

import csv
import io
import json

import pytest

from likewise import LikewiseError
from likewise.v1 import catalog_pb2 as pb
from likewise_formats.exports import STORES
from tests.photos import photo
from tests.standard_lists import GOOGLE, PATHS, SHOPIFY

KINDS = {"hat": "triangle", "shoe": "bars"}


@pytest.fixture
def shop(likewise, client, tmp_path):
    class Shop:
        """Keeps its products as rows, which an update overwrites cell by cell."""

        def __init__(self):
            self.rows = {}

        def stock(self, cells):
            for kind, shape in KINDS.items():
                for n in range(4):
                    (tmp_path / f"{kind}{n}.png").write_bytes(photo(shape, "red", n))
                    self.rows[f"{kind}{n}"] = cells(f"{kind}{n}", kind, n)

        def send(self):
            with (tmp_path / "products.csv").open("w", newline="") as file:
                table = csv.DictWriter(file, list(self.rows["hat0"]))
                table.writeheader()
                table.writerows(self.rows.values())
            assert likewise("ingest", tmp_path / "products.csv").exit_code == 0
            client.operations.settle()

        def receive(self, *options, code=0):
            result = likewise("export", "store", "-o", tmp_path / "update.csv", *options)
            assert result.exit_code == code, result.output
            self.said, text = result.output, (tmp_path / "update.csv").read_text()
            rows = csv.DictReader(io.StringIO(text), delimiter="\t" if "\t" in text else ",")
            return {row.get("SKU") or row.get("Handle") or row["id"]: row for row in rows}

        def update(self, *options):
            rows = self.receive(*options)
            for key, row in rows.items():
                self.rows[key] |= row
            return rows

    return Shop()


def woocommerce(sku, kind, n):
    return {
        "ID": f"{len(kind)}{n}",
        "Type": "simple",
        "SKU": sku,
        "Name": kind,
        "Published": "-1" if sku == "hat3" else "1",
        "Regular price": str(10 + n),
        "Tags": "Grey, Wool" if n == 0 else "",
        "Categories": f"Wear > {kind.title()}s",
        "Upsells": "",
        "Images": f"{sku}.png",
    }


def shopify(handle, kind, _):
    names = {"hat": "Coffee mug", "shoe": "Running shoes"}
    return {
        "Handle": handle,
        "Title": names[kind],
        "Tags": "",
        "Type": kind,
        "Product Category": "",
        "Option1 Name": "Title",
        "Option1 Value": "Default Title",
        "Status": "active",
        "Image Src": f"{handle}.png",
    }


def test_the_menu_and_renamed_tags_reach_the_store_once(shop, client):
    shop.stock(woocommerce)
    shop.rows["hat1"]["Categories"] = "Sale, Wear > Shoes"
    shop.rows["hat2"]["Categories"] = "Uncategorized"
    shop.send()
    assert shop.receive("--categories") == {}

    client.operations.wait(client.tree.adopt())
    client.sorting.import_placements([(sku, ["wear", "hats"]) for sku in ("hat1", "hat2")])
    shoes = next(node for node in client.tree.nodes() if node.name == "Shoes")
    client.tree.rename(shoes.id, "Footwear")
    client.items.accept_tag("category:Gifts", ["hat3"])
    client.items.rename_tag("grey", "Gray")
    client.items.rename_tag("wool", "gray")
    only_tags = shop.receive(code=3)
    assert list(only_tags.values()) == [
        {"ID": "30", "SKU": "hat0", "Tags": "Gray"},
        {"ID": "40", "SKU": "shoe0", "Tags": "Gray"},
    ]
    assert "category Gifts: it was accepted" in shop.said

    assert {sku: row["Categories"] for sku, row in shop.update("--categories").items()} == {
        "hat0": "Wear > Hats",
        "hat1": "Sale, Wear > Hats",
        "hat2": "Wear > Hats",
        "hat3": "Wear > Hats, Gifts",
    } | {f"shoe{n}": "Wear > Footwear" for n in range(4)}
    assert "Categories (7), Tags (2)" in shop.said and "If you undo: New categories" in shop.said
    shop.send()
    assert shop.receive("--categories") == {}


def test_a_rename_into_a_name_that_feeds_lose_is_held_back(shop, client):
    shop.stock(woocommerce)
    shop.send()
    client.items.rename_tag("grey", "Gray")
    client.items.rename_tag("wool", "Grey")
    assert shop.receive(code=3)["hat0"]["Tags"] == "Wool, Gray"
    assert "renaming tag Wool to Grey" in shop.said


def test_related_products_keep_the_shops_own_links_in_the_second_round(shop):
    def links(sku):
        return shop.rows[sku]["Upsells"].split(", ")

    shop.stock(woocommerce)
    shop.rows["hat0"]["Upsells"] = "shoe3"
    shop.send()
    shop.update("--related", 3)
    assert links("hat0")[0] == "shoe3" and set(links("hat0")[1:]) == {"hat1", "hat2"}
    assert set(links("shoe0")) == {"shoe1", "shoe2", "shoe3"}
    assert not any("hat3" in links(sku) for sku in shop.rows)

    shop.rows["shoe0"]["Upsells"] += ", hat2"
    shop.send()
    shop.update("--related", 3, "--related-filter", "price < 11")
    assert links("hat0") == ["shoe3", "shoe0"] and links("shoe0") == ["hat2", "hat0"]
    assert links("shoe1") == ["shoe0", "hat0"]


def test_standard_categories_reach_shopify(shop, client, likewise):
    shop.stock(shopify)
    shop.rows["shoe0"]["Product Category"] = shop.rows["hat0"]["Product Category"] = "Theirs"
    shop.send()
    client.operations.wait(client.standards.load(GOOGLE.encode()))
    assert "has not loaded Shopify's list" in likewise("export", "store", "--standard").output
    client.operations.wait(client.standards.load(SHOPIFY.encode()))
    client.standards.confirm(PATHS["4"], items=["hat0"])
    rows = shop.receive("--standard")
    assert rows.keys() == shop.rows.keys() - {"shoe0"} and "nobody has confirmed" in shop.said
    assert rows["hat0"]["Product Category"] == PATHS["4"] and "Type" not in rows["hat0"]


def test_standard_categories_and_proposed_groups_reach_google_on_request(shop, client):
    shop.stock(lambda item, kind, _: {"id": item, "title": kind, "image_link": f"{item}.png"})
    shop.send()
    client.operations.wait(client.standards.load(GOOGLE.encode()))
    client.standards.confirm("4", items=["hat0"])
    assert shop.receive("--standard")["hat0"] == {"id": "hat0", "google_product_category": "4"}
    client.operations.wait(client.tree.build())
    assert shop.receive("--categories") == {} and "with 8 of the products" in shop.said
    groups = {item: path[-1].name for item, path in client.tree.paths(list(shop.rows)).items()}
    assert {item: row["product_type"] for item, row in shop.receive("--proposed").items()} == groups


def test_a_large_update_comes_in_parts(shop, client, likewise, tmp_path, monkeypatch):
    shop.stock(shopify)
    shop.send()
    client.items.accept_tag("gift", list(shop.rows))
    monkeypatch.setattr(STORES["shopify"], "most_bytes", 330)
    first = shop.receive()
    assert "import all 2 parts" in shop.said
    for name in ("update.2-of-2.csv", "update.2-of-2.undo.csv"):
        rows = csv.DictReader(io.StringIO((tmp_path / name).read_text()))
        assert [*first, *(row["Handle"] for row in rows)] == list(shop.rows)
    export_id = json.loads(likewise("export", "store", "--json").stdout)["id"]
    with pytest.raises(LikewiseError, match="has no file update-3"):
        next(client.feeds.download_export(export_id, part=3))


@pytest.mark.parametrize(
    ("store", "choices", "error"),
    [
        ("google", {"related": 3}, "no field for related"),
        ("magento", {"standard": True}, "no field for standard"),
        ("shopify", {"related": 11}, "from 1 to 10"),
        ("shopify", {"proposed": True}, "ask for those too"),
        ("shopify", {"related_filter": "price < 3"}, "needs their number"),
        ("shopify", {"related": 2, "related_filter": "price <"}, "filter"),
    ],
)
def test_a_choice_that_cannot_work_is_refused_at_once(client, store, choices, error):
    client.rpc.catalog.CreateImport(pb.CreateImportRequest(source="shop", format=store))
    with pytest.raises(LikewiseError, match=error):
        client.feeds.export_store(**choices)
