"""Words, attributes and supplied vectors in the catalog, and what a change of each causes."""

import json
import math

import pytest

from likewise import NewItem, attributes_of
from likewise.v1 import catalog_pb2 as pb
from likewise_runtime.transaction import Transaction
from tests.photos import photo
from tests.services.test_catalog import outcomes

A = photo()


@pytest.fixture
def caused(client, monkeypatch):
    """Takes the events and operations that any service has begun in this catalog."""
    seen = []

    def watch(real):
        def watched(tx, what, catalog, *rest, **options):
            if catalog == client.catalog:
                seen.append((tx._service, str(what)))
            return real(tx, what, catalog, *rest, **options)

        return watched

    for name in ("emit", "start", "schedule"):
        monkeypatch.setattr(Transaction, name, watch(getattr(Transaction, name)))

    def take():
        client.operations.settle()
        taken, seen[:] = seen[:], []
        return taken

    return take


def jug(**fields):
    usual = {"title": "Jug", "description": "Clay", "tags": ["red"], "attributes": {"price": 9}}
    return NewItem("jug", [A], **usual | fields)


def test_attributes_cause_only_a_payload_update_and_words_cause_more(client, caused):
    client.items.ingest([jug()])
    before = client.items.get("jug")
    assert ("catalog", "items.stored") in caused()

    assert outcomes(client.items.patch({"jug": {"price": 7, "in_stock": False}})) == ["changed"]
    assert outcomes(client.items.ingest([jug(attributes={"price": 8})])) == ["changed"]
    assert caused() == [("catalog", "attributes.changed")] * 2
    after = client.items.get("jug")
    assert attributes_of(after) == {"price": 8, "in_stock": False}
    for item in (before, after):
        item.ClearField("attributes")
    assert after == before

    for words in ({"description": "Tin"}, {"description": "Tin", "title": "Can"}):
        client.items.ingest([jug(**words, attributes={})])
        assert [what for service, what in caused() if service == "catalog"] == ["items.stored"]


def test_lists_give_descriptions_and_attributes_only_on_request(client):
    client.items.ingest([jug(description="a\0b" + "c" * 9000)])
    (lean,) = client.rpc.catalog.ListItems(pb.ListItemsRequest()).items
    assert (lean.title, lean.description, attributes_of(lean)) == ("Jug", "", {})
    request = pb.BatchGetItemsRequest(item_ids=["jug"], with_attributes=True)
    (priced,) = client.rpc.catalog.BatchGetItems(request).items
    assert (priced.description, attributes_of(priced)) == ("", {"price": 9})
    (whole,) = client.items.all()
    assert whole.description == "ab" + "c" * 4997


def test_patches_fail_alone_and_keep_to_types(client):
    euros = pb.AttributeValue(number=9, currency="€")
    client.items.ingest([jug(attributes={"price": euros, "size": "M", "brand": "Acme"})])
    wrong = {
        "no such item": ("cup", {"price": 1}),
        "cannot be nan": ("jug", {"price": math.nan, "brand": "Other"}),
        "type number, not text": ("jug", {"price": "9"}),
        "type text, not number": ("jug", {"size": 10}),
        "like 'net_weight'": ("jug", {"Net weight": 1}),
        "2,000 characters": ("jug", {"size": "x" * 2001}),
        "limit of 200": ("jug", {f"a{n}": 1 for n in range(200)}),
    }
    right = [("jug", {"price": 0, "size": None}), ("jug", {"price": 0, "absent": None})]
    results = list(client.items.patch_stream([*wrong.values(), *right]))
    assert outcomes(results) == ["failed"] * len(wrong) + ["changed", "unchanged"]
    for cause, result in zip(wrong, results, strict=False):
        assert cause in result.failures[0].reason
    item = client.items.get("jug")
    assert attributes_of(item) == {"brand": "Acme", "price": 0}
    assert item.attributes["price"].currency == "€"
    assert client.items.attribute_types() == {"brand": "text", "price": "number", "size": "text"}


def test_products_without_a_photo_are_stored_on_request(client):
    items = [NewItem("cap", title="Cap"), NewItem("torn", [b"x"], "Torn"), NewItem("mute")]
    refused = client.items.ingest(items)
    assert outcomes(refused) == ["failed"] * 3
    assert "--without-photos" in refused[0].failures[0].reason
    results = client.items.ingest(items, without_photos=True)
    assert outcomes(results) == ["added", "added", "failed"]
    assert [len(result.failures) for result in results] == [0, 1, 1]

    client.items.ingest([NewItem("cap", [A], "Cap")])
    client.items.ingest([NewItem("cap", [b"x"], "Hat")], without_photos=True)
    cap = client.items.get("cap")
    assert (cap.title, len(cap.image_hashes)) == ("Hat", 1)
    client.items.ingest([NewItem("cap", title="Hat")], without_photos=True)
    assert client.items.get("cap").image_hashes == []


def test_supplied_vectors(client):
    vectors = {"nan": [1, math.nan, 3], "a": [1, 0.5], "long": [1, 2, 3], "zero": [0, 0]}
    results = client.items.ingest(NewItem(name, vector=v) for name, v in vectors.items())
    failures = {f.source: f.reason for result in results for f in result.failures}
    assert list(failures) == ["nan", "long", "zero"]
    assert failures["long"] == "its vector has 3 numbers; this catalog's have 2"
    client.items.ingest([NewItem("a", [A])])
    assert (client.items.get("a").vector, client.catalogs.get().vector_length) == ([1, 0.5], 2)
    assert next(client.items.all()).vector == []


def test_from_a_feed_to_a_patch_on_the_command_line(likewise, client, tmp_path):
    feed, patch = tmp_path / "feed.csv", tmp_path / "patch.csv"
    feed.write_text(
        "id,title,description,brand,price,availability\n"
        "007,Cap,<p>Wool</p>,Acme,1.299,in stock\nb,Hat,,,12 USD,sold out\n"
    )
    dry = likewise("ingest", feed, "--without-photos", "--dry-run", "--decimal-mark", "comma")
    line = json.loads(dry.stdout.splitlines()[0])
    assert line["description"] == "Wool"
    assert line["attributes"] == {"brand": "Acme", "price": 1299, "in_stock": True}

    stored = likewise("ingest", feed, "--without-photos", "--json")
    report = json.loads(stored.stdout)
    assert (stored.exit_code, report["added"], report["failed"]) == (0, 2, [])
    assert [warning["source"] for warning in report["warnings"]] == ["007"]
    assert "007: the price '1.299' is ambiguous" in stored.stderr

    patch.write_text("id,price,in_stock,Margin\n007,9.50,,0.3\nb,,yes,\nc,1,,\nb,x,,\n")
    patched = likewise("items", "patch", patch)
    assert (patched.exit_code, patched.stdout) == (3, "2 changed, 0 unchanged, 2 failed.\n")
    assert "line 5 (b)" in patched.stderr and "margin (number)" in patched.stderr
    shown = json.loads(likewise("items", "show", "007").stdout)
    assert shown["attributes"] == {"brand": "Acme", "price": 9.5, "in_stock": True, "margin": 0.3}
    assert json.loads(likewise("items", "patch", patch, "--json").stdout)["unchanged"] == 2

    likewise("ingest", feed, "--without-photos")
    assert attributes_of(client.items.get("007")) == {
        "brand": "Acme",
        "in_stock": True,
        "margin": 0.3,
    }
