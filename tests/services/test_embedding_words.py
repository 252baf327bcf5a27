import grpc
import numpy as np
import pytest

from likewise import NewItem
from likewise.v1.catalog_pb2 import Item
from likewise.v1.embedding_pb2 import Query
from likewise_core.encoders import RELEASED, of_kind
from likewise_embedding.inputs import Content
from tests.photos import photo, products
from tests.services.test_embedding import computed_rows


@pytest.fixture
def context(system):
    return system.contexts["search"]


def ingest(client, *items):
    assert not any(result.failures for result in client.items.ingest(items, without_photos=True))
    client.operations.settle(["embedding"])


def test_items_get_the_blocks_of_what_they_have_and_queries_get_the_same(client, context):
    words = {"title": "Wool runner", "description": "Hand-woven in Jaipur."}
    ingest(
        client,
        NewItem("both", [photo(), photo("bars")], **words),
        NewItem("photo", [photo()]),
        NewItem("words", [], **words),
    )
    encoders = context.encoders(client.catalog)
    assert [encoder.kind for encoder in encoders] == ["photo", "words", "lexical"]
    rows = context.features(client.catalog, all_images=True)
    assert list(zip(rows.ids, rows.positions, strict=True)) == [
        *(("both", 0), ("both", 1), ("photo", 0), ("words", 0))
    ]
    queries = [Query(image=photo(), **words), Query(image=photo("bars"), **words)]
    queries += [Query(image=photo()), Query(**words)]
    stored, asked = rows.blocks(), context.embed(client.catalog, encoders, queries)
    assert stored.keys() == asked.keys()
    for encoder in encoders:
        has = [True, True, encoder.reads == "photo", encoder.reads == "words"]
        for block in encoder.blocks:
            assert block.present(stored).tolist() == block.present(asked).tolist() == has
            assert stored[block.name] == pytest.approx(asked[block.name], abs=0.03)
    assert rows.contents[2] == rows.hashes[2]
    assert context.features(client.catalog, encoders=RELEASED).ids == ["both", "photo"]


def test_a_new_title_is_embedded_once_and_the_photo_not_again(system, client, context):
    ingest(client, NewItem("a", [photo()], "Red disc"), NewItem("b", [photo("bars")], "Red bars"))
    before, rows = computed_rows(system), context.features(client.catalog)
    title = f"Crimson plate of {client.catalog}"
    ingest(client, NewItem("a", [photo()], title), NewItem("c", [], title))
    changed = context.features(client.catalog)
    assert sorted(row.recipe for row in computed_rows(system) - before) == sorted(
        encoder.key for encoder in rows.encoders if encoder.reads == "words"
    )
    assert changed.hashes[:2] == rows.hashes
    assert (changed.contents[0] != rows.contents[0], changed.contents[1]) == (
        True,
        rows.contents[1],
    )
    sentences = changed.read(of_kind(rows.encoders, "words").main.name)
    assert np.array_equal(sentences[0], sentences[2])


@pytest.mark.parametrize(
    ("item_id", "title", "has_words"),
    [
        ("shoes/IMG_0231.JPG", "IMG_0231", False),
        ("a+b (1).webp", "a+b (1)", False),
        ("scans/0231", "0231", False),
        ("Blue shirt", "Blue shirt", True),
        ("shirt-1", "shirt", True),
        ("shirt-1", " ", False),
        ("IMG_0231.jpg", "IMG_0231", False),
        ("shoes/red (1).jpeg", "red (1)", False),
        ("shoes/red", "red", False),
        ("red", "red", True),
        ("shoes/dark red.jpg", "red", True),
        ("red.jpg", "Red shoe", True),
        ("v1.2", "v1", True),
    ],
)
def test_a_files_name_is_not_a_title(item_id, title, has_words):
    assert Content.of(Item(id=item_id, title=title)).has_words == has_words


@pytest.mark.parametrize(
    ("query", "code", "cause"),
    [
        (Query(), "INVALID_ARGUMENT", "the query is empty"),
        (Query(image=b"words"), "INVALID_ARGUMENT", "cannot be read"),
        (Query(title="x" * 5001), "INVALID_ARGUMENT", "at most 5,000 characters"),
        (Query(title="red"), "FAILED_PRECONDITION", "does not read words"),
        (Query(vector=[1]), "FAILED_PRECONDITION", "does not read vectors"),
    ],
)
def test_a_query_that_cannot_be_read_is_refused(client, context, query, code, cause):
    ingest(client, *products(1)[:1])
    with pytest.raises(grpc.RpcError) as caught:
        context.embed(client.catalog, (), [query])
    assert caught.value.code().name == code
    assert cause in caught.value.details()
