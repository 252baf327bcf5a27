"""Search in catalogs that have words, with the default sentence model."""

import json
import threading
import uuid

import grpc
import numpy as np
import pytest

from likewise import Client, LikewiseError, NewItem
from likewise_search import indexes
from tests.photos import photo

ITEMS = [
    NewItem(
        "watch",
        [photo("disc", "red"), photo("triangle", "green", 9)],
        "Lois Caron LCS-4032 Analog Watch",
        tags=["sale"],
        attributes={"price": 399, "in_stock": True},
    ),
    NewItem("watch-2", [photo("disc", "red", 1)], "Lois Caron LCS-4023 Analog Watch"),
    NewItem("sofa", [photo("bars", "blue")], "Three-seat sofa", description="Made by Ektorp."),
    NewItem("kettle", [photo("triangle", "red")], "ステンレス製の電気ケトル", tags=["sale"]),
    NewItem("towel", [photo("bars", "green")], "Cotton bath towel"),
    NewItem("bare-towel", [], "Soft cotton hand towel"),
    NewItem("untitled", [photo("disc", "blue")]),
]


def ids(matches):
    return [match.item_id for match in matches]


def stock(client, items=ITEMS):
    client.items.ingest(items, without_photos=True)
    client.operations.settle()
    return client


@pytest.fixture(scope="module")
def shop(system):
    """For tests that change nothing."""
    with Client(system.address, catalog=f"words-{uuid.uuid4().hex[:8]}") as client:
        client.catalogs.create(client.catalog)
        yield stock(client)
        client.catalogs.delete(client.catalog)


def live_indexes(system, client):
    with system.records.read() as sql:
        found = indexes.find(sql, catalog=client.catalog, state=indexes.LIVE)
    return {index.lens: index for index in found}


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("lcs4032", "watch"),
        ("LCS-4023", "watch-2"),
        ("ektorp", "sofa"),
        ("couch", "sofa"),
        ("ケトル", "kettle"),
        ("hand towel", "bare-towel"),
    ],
)
def test_typed_search_goes_by_exact_words_and_by_meaning(shop, text, first):
    matches = shop.search.text(text)
    assert matches[0].item_id == first
    assert matches[0].image_hash == "".join(shop.items.get(first).image_hashes[:1])
    assert [m.distance for m in matches] == sorted(m.distance for m in matches)


def test_typed_search_takes_filters_and_refuses_bad_texts(shop):
    assert ids(shop.search.text("watch", tags=["sale"])) == ["watch", "kettle"]
    leaf = next(node.id for node in shop.tree.nodes() if not node.child_count)
    assert set(ids(shop.search.text("watch", node_id=leaf))) == {*shop.tree.items(leaf)} - {
        "untitled"
    }
    assert len(shop.search.text("?!", 3)) == 3
    for text in (" ", "x" * 2001):
        with pytest.raises(LikewiseError, match="2,000") as caught:
            shop.search.text(text)
        assert caught.value.code == grpc.StatusCode.INVALID_ARGUMENT


def test_a_photo_alone_or_words_alone_find_their_item(shop):
    assert shop.search.index().item_count == len(ITEMS)
    assert shop.search.similar(photo("bars", "blue"))[0].item_id == "sofa"
    by_second_photo = shop.search.similar(photo("triangle", "green", 9))[0]
    assert by_second_photo.image_hash == shop.items.get("watch").image_hashes[1]
    by_title = shop.search.similar(text="Cotton bath towel")
    assert ids(by_title)[:2] == ["towel", "bare-towel"]
    assert by_title[0].distance < by_title[1].distance / 2
    assert shop.search.similar("bare-towel")[0].item_id == "towel"
    assert shop.search.similar("towel")[0].item_id == "bare-towel"
    assert shop.search.similar(photo("bars", "green"), text="Cotton bath towel")[0].distance < 0.1


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({}, "give an item_id"),
        ({"query": "sofa", "text": "sofa"}, "give an item_id"),
        ({"query": b""}, "empty"),
        ({"vector": [1, 2]}, "no supplied vectors"),
    ],
)
def test_a_query_that_cannot_be_read_is_refused(shop, query, cause):
    with pytest.raises(LikewiseError, match=cause) as caught:
        shop.search.similar(**query)
    assert caught.value.code == grpc.StatusCode.INVALID_ARGUMENT


def test_results_follow_words_and_attributes_and_a_patch_indexes_nothing(client, system, likewise):
    stock(client)

    def places():
        with system.records.read() as sql:
            index = indexes.live(sql, client.catalog, "default")
            return index.id, list(indexes.located(sql, index, indexes.RowSelection()))

    before = places()
    client.items.patch({"watch": {"price": 350}})
    found = json.loads(likewise("search", "lcs4032", "--json").stdout)[0]
    assert found["title"] == ITEMS[0].title
    assert found["attributes"] == {"in_stock": True, "price": 350}
    client.operations.settle()
    assert places() == before

    client.items.delete(["watch"])
    stock(client, [NewItem("sofa", [], "Kivik sofa bed")])
    assert "watch" not in ids(client.search.text("lcs4032"))
    assert [(m.item_id, m.image_hash) for m in client.search.text("kivik", 1)] == [("sofa", "")]


def test_search_answers_through_a_change_of_encoder_and_its_rollback(client, system):
    stock(client)
    ended, answers = threading.Event(), []

    def ask():
        while not ended.wait(0.05):
            try:
                found = client.search.text("lcs4032"), client.search.similar(text=ITEMS[3].title)
                answers.append(tuple(matches[0].item_id for matches in found))
            except (LikewiseError, IndexError) as error:
                answers.append(error)

    def widths():
        return {lens: index.dimension for lens, index in live_indexes(system, client).items()}

    asker, before = threading.Thread(target=ask), widths()
    asker.start()
    try:
        client.operations.wait(client.encoders.change(words="terms"))
        client.operations.settle()
        assert all(width != before[lens] for lens, width in widths().items())
        client.operations.wait(client.encoders.roll_back())
        client.operations.settle()
    finally:
        ended.set()
        asker.join()
    assert widths() == before
    assert set(answers) == {("watch", "kettle")}

    client.operations.wait(client.encoders.change(words="off"))
    client.operations.settle()
    with pytest.raises(LikewiseError, match="encoders set --words"):
        client.search.text("watch")
    with pytest.raises(LikewiseError, match="reads only photos"):
        client.search.similar("bare-towel")


def test_a_supplied_vector_is_a_query(client, likewise, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(8, 6))
    stock(client, [NewItem(f"v{n}", [], vector=v.tolist()) for n, v in enumerate(vectors)])
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = [f"v{n}" for n in np.argsort(-units @ units[3])]
    assert ids(client.search.similar(vector=vectors[3])) == expected
    (file := tmp_path / "query.json").write_text(json.dumps(vectors[3].tolist()))
    assert [
        m["id"] for m in json.loads(likewise("similar", "--vector", file, "--json").stdout)
    ] == expected
    for bad, cause in (([1, 2], "2 numbers"), ([np.nan] * 6, "NaN")):
        with pytest.raises(LikewiseError, match=cause):
            client.search.similar(vector=bad)


def test_duplicates_go_by_words_too(client):
    placeholder = [photo("bars", "red", 5)]
    more = [
        NewItem("watch-again", [], "lois caron lcs4032 analog watch"),
        NewItem("towel-again", [photo("bars", "green")], "Bath towel, cotton, 70 cm"),
        NewItem("pan", placeholder, "Steel frying pan"),
        NewItem("rug", placeholder, "Hand-woven wool rug"),
    ]
    stock(client, [*ITEMS, *more])

    def groups():
        return [(list(g.item_ids), g.words_alone) for g in client.search.duplicates()]

    client.operations.wait(client.search.find_duplicates(0.05))
    assert groups() == [(["towel", "towel-again"], False), (["watch", "watch-again"], True)]
    stock(client, [NewItem("watch-again", [], "Leather watch strap")])
    assert groups() == [(["towel", "towel-again"], False)]
