"""Tags from what products say, through the client and the command line."""

import json
from dataclasses import replace
from functools import partial

from likewise import NewItem
from likewise.v1 import tagging_pb2 as pb
from likewise.v1.catalog_pb2 import TAG_STATE_AUTO as AUTO
from likewise.v1.catalog_pb2 import TAG_STATE_SUGGESTED as SUGGESTED
from likewise_tagging import jobs
from tests.photos import photo, products


def stock(client, items):
    client.items.ingest(items, without_photos=True)
    client.operations.settle(["catalog", "embedding", "tagging"])


def colour(client, item_id):
    [found] = [tag for tag in client.tags.of_item(item_id) if tag.tag.startswith("colour:")]
    return found


def test_words_decide_are_quoted_and_follow_the_product(client, likewise):
    red = [photo("disc", "red", 9)]
    story = "Our best seller for years, and " * 3 + "now in teal. Pairs well with green bars."
    stock(
        client,
        [
            *products(tagged=True),
            NewItem("once", [photo("bars", "green", 8)], title="Teal Bars", tags=["colour:teal"]),
            NewItem("said", red, title="Blue Disc"),
            NewItem("rare", red, title="Disc", description=story),
            NewItem("brand", red, title="Blue Harbour Disc", attributes={"brand": "Blue Harbour"}),
            NewItem("unseen", [], title="Green Triangle"),
        ],
    )
    tagger = client.tags.tagger()
    assert tagger.inputs == ["photo", "words"]
    found = {item: colour(client, item) for item in ("said", "rare", "brand", "unseen")}
    assert [(tag.tag[7:], tag.stated) for tag in found.values()] == [
        ("blue", True),
        ("teal", True),
        ("red", False),
        ("green", True),
    ]
    assert found["unseen"].state == AUTO and found["unseen"].image_hash == ""
    assert "unseen" in [tag.item_id for tag in client.tags.items("colour:green", [AUTO])]
    assert "unseen" not in [tag.item_id for tag in client.tags.items("colour:green", [SUGGESTED])]
    assert sum(summary.auto_count for summary in client.tags.summaries()) == sum(
        tag.state == AUTO for tag in client.tags.export()
    )
    assert client.tags.evidence("unseen", "shape:triangle").supporting[0].item_id[:3] == "tri"
    uploaded = {tag.tag: tag.state for tag in client.tags.of_photo(red[0])}
    assert uploaded["colour:red"] == uploaded["shape:disc"] == AUTO

    [quote] = client.tags.evidence("rare", "colour:teal").quotes
    assert (quote.source, quote.value, quote.supports) == ("description", "teal", True)
    assert quote.before.startswith("…") and quote.before[1:] + "teal" + quote.after in story
    against = json.loads(likewise("tags", "why", "colour:red", "said", "--json").stdout)[0]
    assert (against["speaks"], against["quote"], against["value"]) == (
        "against",
        "Blue Disc",
        "Blue",
    )
    assert "Blue Disc" in likewise("tags", "why", "colour:blue", "said").stdout

    client.items.patch({item.id: {"price": 5} for item in products()})
    stock(client, [NewItem("said", red, title="Green Disc")])
    assert colour(client, "said").tag == "colour:green"
    assert client.tags.tagger().version == tagger.version

    client.operations.wait(client.tags.suggest_from_words(["colour:olive", "wool"]))
    stock(client, [NewItem("listed", red, title="Olive Disc", description="Contains no wool.")])
    assert colour(client, "listed").tag == "colour:olive" and colour(client, "listed").score > 0.9
    assert not list(client.tags.items("wool"))
    [quote] = client.tags.evidence("listed", "wool").quotes
    assert (quote.before, quote.supports) == ("Contains no ", False)
    figures = client.operations.result(client.tags.evaluate(), pb.TaggerEvaluation)
    assert figures.f1 > 0.75


def test_the_tagger_follows_a_change_of_encoders_and_answers_meanwhile(client):
    red = photo("disc", "red", 9)
    stock(client, [*products(2, tagged=True), NewItem("said", [red], title="Blue Disc")])
    for words, inputs, value in (("off", ["photo"], "red"), ("terms", ["photo", "words"], "blue")):
        change = client.encoders.change(words=words)
        assert client.tags.of_photo(red)
        client.operations.wait(change)
        assert client.tags.of_photo(red)
        stock(client, [replace(products(1)[0], id=f"late-{words}")])
        assert client.tags.tagger().inputs == inputs
        assert colour(client, "said").tag == f"colour:{value}"
        assert colour(client, f"late-{words}").tag == "colour:red"


def test_items_beyond_the_references_are_learned_from(client, monkeypatch):
    monkeypatch.setattr(jobs, "choose_references", partial(jobs.choose_references, limit=20))
    stock(client, [*products(tagged=True), NewItem("new", [photo("bars", "green", 9)])])
    assert client.tags.tagger().reference_count == 37
    assert colour(client, "new").tag == "colour:green"
    figures = client.operations.result(client.tags.evaluate(), pb.TaggerEvaluation)
    assert figures.training_count > 20 and figures.f1 > 0.75
