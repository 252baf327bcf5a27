"""Filters, thinned pages, baskets, batches and related items, through the gateway."""

import csv
import json
from dataclasses import replace

import grpc
import pytest

from likewise import Client, LikewiseError, NewItem
from likewise.v1 import search_pb2 as pb
from likewise_search import payloads
from likewise_search.tables import indexes
from tests.photos import photo, products

QUERY = "disc-red-0"
BRANDS = ['Acme" OR price > "0', "Zenith", "zenith", None]
ITEMS = [
    replace(item, attributes={"price": 5 * n, "in_stock": n % 3 > 0, "brand": BRANDS[n % 4]})
    for n, item in enumerate(products(2, tagged=True))
]
ITEMS += [
    replace(ITEMS[0], id="=twin", attributes={"brand": "Rare"}),
    replace(ITEMS[1], id="copy", images=[*ITEMS[1].images, photo("bars", "red", 9)]),
]
BY_ID = {item.id: item for item in ITEMS}


@pytest.fixture(scope="module")
def shop(system):
    with Client(system.address, catalog="filtered") as client:
        client.catalogs.create("filtered")
        client.lenses.update(learn_from_tags=False)
        client.items.ingest(ITEMS)
        client.operations.settle()
        client.operations.wait(client.search.find_duplicates(0.01))
        yield client
        client.catalogs.delete("filtered")


def ids(matches):
    return [match.item_id for match in matches]


def firsts(names, key):
    """The first name of each key. One whose key is None has no rival."""
    keys = [key(name) or (name,) for name in names]
    return [name for n, name in enumerate(names) if keys[n] not in keys[:n]]


def brand(name):
    return (BY_ID[name].attributes.get("brand") or "").lower()


def product(name):
    return {"=twin": ITEMS[0].id, "copy": ITEMS[1].id}.get(name, name)


def test_every_kind_of_query_keeps_its_order_and_fills_its_page_under_a_filter(shop):
    def holds(item):
        held = item.attributes
        is_bars = "shape:bars" in item.tags
        return held.get("in_stock") and (held["price"] < 30 or is_bars) and item.id != "bars-blue-1"

    narrowed = {
        "filter": 'in_stock = true AND price < 30 OR category = "shapes>bars"',
        "exclude": ["bars-blue-1"],
    }
    for query in ({"query": QUERY}, {"query": photo("bars", "blue", 7)}, {"text": "Blue Bars"}):
        every = ids(shop.search.similar(limit=99, **query))
        expected = [name for name in every if holds(BY_ID[name])]
        assert ids(shop.search.similar(limit=5, **query, **narrowed)) == expected[:5]
    typed = ids(shop.search.text("green bars", 99, **narrowed))
    assert set(typed) == {item.id for item in ITEMS if holds(item)}
    assert typed[0].startswith("bars-green")


def test_nodes_are_named_by_id_or_path_anywhere_in_a_filter(shop):
    first, second = shop.tree.export()["children"][:2]
    inside = {*shop.tree.items(first["id"]), *shop.tree.items(second["id"])}
    either = f"node = ({first['id']} OR {json.dumps(second['name'].upper())})"
    assert set(ids(shop.search.similar(QUERY, 99, filter=either))) == inside - {QUERY}
    outside = ids(shop.search.similar(QUERY, 99, filter=f"NOT {either}"))
    assert set(outside) == BY_ID.keys() - inside - {QUERY}


def test_a_search_in_a_node_follows_every_change_of_the_tree(stocked):
    def found(name, **options):
        return set(ids(stocked.search.similar(QUERY, 99, filter=f"node = {name}", **options)))

    with pytest.raises(LikewiseError, match="no node or path"):
        found("Picks")
    stocked.tree.move_items(["bars-blue-0", "bars-blue-1"], "root", new="Picks")
    stocked.tree.publish()
    assert found("Picks") == found("Picks", published=True) == {"bars-blue-0", "bars-blue-1"}
    picks = next(node.id for node in stocked.tree.nodes() if node.name == "Picks")
    stocked.tree.move_items(["disc-green-0"], picks)
    assert "disc-green-0" in found("Picks") - found("Picks", published=True)
    stocked.tree.undo()
    assert "disc-green-0" not in found("Picks")
    stocked.tree.rename(picks, "Others")
    with pytest.raises(LikewiseError, match="no node or path"):
        found("Picks")


def test_a_cut_off_and_one_result_for_each_value_or_product(shop):
    every = shop.search.similar(QUERY, 99)
    cut = shop.search.similar(QUERY, 99, max_distance=every[4].distance + 1e-5)
    assert cut == [match for match in every if match.distance <= every[4].distance + 1e-5]
    assert ids(shop.search.similar(QUERY, max_distance=0)) == ["=twin"]
    for limit in (1, 3, 99):
        found = shop.search.similar(QUERY, limit, one_per="Brand")
        assert ids(found) == firsts(ids(every), brand)[:limit]
    # Its second value lies beyond the first round.
    stock = shop.search.similar(QUERY, 2, one_per="in_stock", filter="price:* AND id != copy")
    assert {BY_ID[name].attributes["in_stock"] for name in ids(stock)} == {True, False}
    products = [product(n) for n in ids(shop.search.similar(QUERY, 99, without_duplicates=True))]
    assert sorted(products) == sorted({*map(product, BY_ID)} - {QUERY})
    typed = ids(shop.search.text("red disc", 99, one_per="brand"))
    assert len(typed) == len(firsts([*BY_ID], brand)) == len(firsts(typed, brand))


def test_the_items_of_a_basket_take_turns(shop):
    basket = ["bars-blue-0", "triangle-green-1"]
    request = pb.SearchSimilarRequest(item_ids=[*basket, "gift card"], limit=2)
    reply = shop.rpc.search.SearchSimilar(request)
    nearest = {item: shop.search.similar(item, 1, exclude=basket)[0].item_id for item in basket}
    assert {match.like_item_id: match.item_id for match in reply.matches} == nearest
    assert reply.skipped_item_ids == ["gift card"]
    assert sorted(ids(shop.search.similar(basket, 99))) == sorted(BY_ID.keys() - {*basket})


def test_a_query_of_a_batch_fails_alone(shop):
    words = pb.SearchQuery(words="blue bars", limit=2)
    results = shop.search.batch([QUERY, "nobody", words, [QUERY]], 3, filter="price > 40")
    assert list(results[0].matches) == shop.search.similar(QUERY, 3, filter="price > 40")
    assert [result.error_code for result in results] == [0, 5, 0, 0]
    assert "no item 'nobody'" in results[1].error
    assert list(results[2].matches) == shop.search.text("blue bars", 2)
    for elsewhere in (shop.using(catalog="absent"), shop.using(lens="absent")):
        with pytest.raises(LikewiseError, match="absent"):
            elsewhere.search.batch([QUERY])
    with pytest.raises(LikewiseError, match="1 to 100"):
        shop.search.batch([QUERY] * 101)


@pytest.mark.parametrize(
    ("narrowed", "cause"),
    [
        ({"filter": "price <"}, "position 8: expected a value"),
        ({"filter": "id = a OR prize < 3"}, "position 11: .* no attribute 'prize'; it has price,"),
        ({"filter": "price < $30"}, "position 9: price takes a number"),
        ({"filter": "price < 1e999"}, "position 9: price takes a number"),
        ({"filter": "in_stock = yes"}, "position 12: in_stock takes true or false"),
        ({"filter": "brand > a"}, "position 1: brand is no number"),
        ({"filter": "node = Nowhere"}, "position 8: the draft tree has no node"),
        ({"one_per": "colour"}, "no attribute 'colour'"),
        ({"max_distance": float("nan")}, "max_distance is nan"),
        ({"exclude": ["x"] * 10_001}, "at most 10,000"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_every_search_refuses_a_bad_filter_alike(shop, narrowed, cause):
    for search in (
        lambda: shop.search.similar(QUERY, **narrowed),
        lambda: shop.search.text("disc", **narrowed),
        lambda: next(shop.search.related(**narrowed)),
    ):
        with pytest.raises(LikewiseError, match=cause) as caught:
            search()
        assert caught.value.code == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    "narrowed",
    [
        {},
        {"filter": "price >= 20 AND NOT tag = colour:red", "node_id": "root"},
        {"filter": "price < 0"},
        {"one_per": "brand", "without_duplicates": True, "exclude": ["copy", "=twin"]},
        {"max_distance": 0.5},
    ],
    ids=str,
)
def test_related_items_are_those_of_a_search_for_each(shop, narrowed):
    lists = list(shop.search.related(3, **narrowed))
    assert sorted(related.item_id for related in lists) == sorted(BY_ID)
    for related, result in zip(
        lists, shop.search.batch([r.item_id for r in lists], 3, **narrowed), strict=True
    ):
        assert [*map(product, related.related_ids)] == [*map(product, ids(result.matches))]
        assert related.distances == pytest.approx([m.distance for m in result.matches], abs=1e-4)


def test_related_items_can_be_kept_among_some(shop):
    request = pb.ExportRelatedRequest(item_ids=[QUERY, "bars-blue-0", "nobody"])
    lists = [related for part in shop.rpc.search.ExportRelated(request) for related in part.items]
    assert {r.item_id: [*r.related_ids] for r in lists} == {
        QUERY: ["bars-blue-0"],
        "bars-blue-0": [QUERY],
    }


def test_commands_follow_a_patch_and_a_new_type(client, likewise, tmp_path):
    def found(*arguments):
        return [row["id"] for row in json.loads(likewise(*arguments, "--json").stdout)]

    client.items.ingest([replace(ITEMS[n], attributes={"höhe": 40 + n}) for n in (0, 1, 2, 18)])
    client.operations.settle()
    (patch := tmp_path / "patch.csv").write_text("id,price,höhe\ndisc-blue-0,9.5,\n=twin,12,1\n")
    assert likewise("items", "patch", patch, "--clear-blanks").exit_code == 0
    assert found("similar", QUERY, "--filter", "price < 10") == ["disc-blue-0"]
    assert found("search", "disc", "--filter", "NOT Höhe:*") == ["disc-blue-0"]
    assert found("similar", QUERY, "--with", "=twin", "--filter", "höhe > 0") == ["disc-green-0"]

    out = tmp_path / "related.csv"
    assert likewise("export", "related", "--filter", "price > 10", "-o", out).exit_code == 0
    header, *rows = csv.reader(out.open(newline=""))
    assert header == ["id", "rank", "related_id", "distance"]
    assert [row[:3] for row in rows] == [[i.id, "1", "'=twin"] for i in reversed(ITEMS[:3])]
    failed = likewise("export", "related", "--filter", "price >", "-o", out)
    assert failed.exit_code and "position 8" in failed.stderr and out.read_text().count("\n") == 4

    client.items.ingest([NewItem("disc-blue-0", [photo()], attributes={"höhe": "XL"})])
    client.operations.settle()
    assert found("similar", QUERY, "--filter", "höhe = xl") == ["disc-blue-0"]


def test_an_index_of_the_first_release_gains_its_payloads(client, system, monkeypatch):
    with monkeypatch.context() as patch:
        for module in ("likewise_search.payloads", "likewise_search.indexer"):
            patch.setattr(f"{module}.tags_of", lambda item: [tag.tag for tag in item.tags])
        patch.setattr(payloads, "attributes_of", lambda item: {})
        client.items.ingest(ITEMS[:5])
        client.operations.settle()
    wanted = "category = Shapes AND price >= 20"
    assert client.search.similar(QUERY, filter=wanted) == []
    with system.contexts["search"].write() as tx:
        tx.sql.execute(indexes.update().filter_by(catalog=client.catalog).values(attributes=None))
    system.contexts["search"].records.announce()
    assert ids(client.search.similar(QUERY, filter=wanted)) == [ITEMS[4].id]
    assert ids(client.search.text("disc", filter=wanted)) == [ITEMS[4].id]
