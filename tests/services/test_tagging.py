"""The tagging service, through the client and the command line."""

import csv
import json
import uuid
from collections import Counter, defaultdict
from dataclasses import replace

import grpc
import pytest

from likewise import Client, LikewiseError, NewItem
from likewise.v1 import tagging_pb2 as pb
from likewise.v1.catalog_pb2 import TAG_STATE_ACCEPTED as ACCEPTED
from likewise.v1.catalog_pb2 import TAG_STATE_AUTO as AUTO
from likewise.v1.catalog_pb2 import TAG_STATE_GIVEN as GIVEN
from likewise.v1.catalog_pb2 import TAG_STATE_REJECTED as REJECTED
from likewise.v1.catalog_pb2 import TAG_STATE_SUGGESTED as SUGGESTED
from likewise_cli.system import System
from likewise_runtime.settings import Settings
from likewise_tagging import follower
from likewise_tagging.taggers import State
from tests.photos import photo, products
from tests.text_model import tiny_text_model

MISTAGGED = "disc-red-0"


def settle(client):
    client.operations.settle(["catalog", "embedding", "tagging"])


def stock(client, items):
    client.items.ingest(items)
    settle(client)
    return client


def shop_items():
    """36 tagged products, one of them wrongly, and 18 without tags (seeds 4 and 5)."""
    tagged = products(tagged=True)
    tagged[0] = replace(tagged[0], tags=["shape:disc", "Colour:Blue"])
    assert tagged[0].id == MISTAGGED
    return tagged + products(each=2, first=4)


@pytest.fixture(scope="module")
def shop(system):
    """For tests that change nothing."""
    with Client(system.address, catalog=f"shop-{uuid.uuid4().hex[:8]}") as client:
        client.catalogs.create(client.catalog)
        yield stock(client, shop_items())
        client.catalogs.delete(client.catalog)


def states(client, item_id):
    return {tag.tag: tag.state for tag in client.tags.of_item(item_id)}


def score(client, item_id, tag):
    return next((found.score for found in client.tags.of_item(item_id) if found.tag == tag), 0)


def refused(call, *arguments, **options):
    with pytest.raises(LikewiseError) as caught:
        list(call(*arguments, **options) or ())
    return caught.value


def test_untagged_items_get_one_right_value_of_each_facet_and_a_category(shop):
    assert set(shop.tags.tagger().single_valued_facets) == {"category", "colour", "shape"}
    for item in products(each=2, first=4):
        shape, colour, _ = item.id.split("-")
        found = states(shop, item.id)
        assert found.keys() == {f"shape:{shape}", f"colour:{colour}", f"category:shapes > {shape}"}
        assert set(found.values()) <= {SUGGESTED, AUTO}


def test_an_item_never_votes_for_itself_and_its_wrong_tag_is_queued(shop):
    assert states(shop, MISTAGGED)["colour:blue"] == GIVEN
    assert score(shop, MISTAGGED, "colour:blue") < 0.2
    [doubtful] = shop.tags.doubtful()
    assert (doubtful.given.item_id, doubtful.given.tag) == (MISTAGGED, "colour:blue")
    assert doubtful.alternative.tag == "colour:red"
    evidence = shop.tags.evidence(MISTAGGED, "COLOUR:blue", limit=3)
    assert [item.item_id.split("-")[1] for item in evidence.supporting] == ["blue"] * 3
    assert evidence.opposing[0].item_id.startswith("disc-red-")
    assert evidence.opposing[0].similarity > evidence.supporting[0].similarity


def test_the_grid_is_paged_by_falling_score_and_agrees_with_the_summary(shop):
    request = pb.ListTaggedItemsRequest(
        tag="Shape:Disc", states=[GIVEN, SUGGESTED, AUTO], page_size=5
    )
    pages = [shop.rpc.tagging.ListTaggedItems(request)]
    while pages[-1].next_page_token:
        request.page_token = pages[-1].next_page_token
        pages.append(shop.rpc.tagging.ListTaggedItems(request))
    found = [item for page in pages for item in page.items]
    assert len(pages) == 4 and len({item.item_id for item in found}) == 18
    assert [item.score for item in found] == sorted((item.score for item in found), reverse=True)
    assert found[0].image_hash == shop.items.get(found[0].item_id).image_hashes[0]
    [summary] = shop.tags.summaries("shape:d")
    assert summary == pages[0].summary
    counted = Counter(item.state for item in found)
    assert (summary.given_count, summary.auto_count) == (12, counted[AUTO]) and counted[AUTO]
    assert len(list(shop.tags.items("shape:disc"))) == 6


def test_a_photo_is_tagged_like_a_stored_item(shop):
    found = shop.tags.of_photo(photo("bars", "green", 4))
    stored = shop.tags.of_item("bars-green-4")
    assert {t.tag: t.score for t in found} == pytest.approx(
        {t.tag: t.score for t in stored}, abs=0.03
    )
    best = shop.tags.of_photo(photo("bars", "green", 4), top=2)
    assert {tag.tag for tag in best} == {"shape:bars", "colour:green"}


def test_a_search_is_filtered_by_category_and_names_an_unknown_tag(client, likewise):
    client.items.ingest(products(1, tagged=True))
    client.operations.settle()
    bars = {"bars-red-0", "bars-green-0", "bars-blue-0"}

    def found(tag):
        return {match.item_id for match in client.search.similar("disc-red-0", tags=[tag])}

    assert found("category:Shapes > Bars") == bars and len(found("Category:shapes")) == 8
    assert client.tags.is_known("category:Shapes") and not client.tags.is_known("category:Sha")
    result = likewise("similar", "disc-red-0", "--tag", "colour:mauve")
    assert result.exit_code == 0 and "No item has the tag 'colour:mauve'" in result.stderr


def test_held_out_figures(shop):
    found = shop.operations.result(shop.tags.evaluate(), pb.TaggerEvaluation)
    assert found.training_count > found.held_out_count > 0
    assert (found.method, found.tags_per_item, found.target_precision) == ("default", 2, 0.9)
    assert found.f1 > 0.75 and found.auc > 0.9


def test_bad_requests_name_their_cause(shop):
    invalid, missing = grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.NOT_FOUND
    for error, code, text in [
        (refused(shop.tags.configure, method="magic"), invalid, "2pknn-ml"),
        (refused(shop.tags.evaluate, "magic"), invalid, "2pknn-ml"),
        (refused(shop.tags.configure, precision=90), invalid, "0.999"),
        (refused(shop.tags.configure, precision=float("nan")), invalid, "nan"),
        (refused(shop.tags.of_photo, b"not a photo"), invalid, "image"),
        (refused(shop.tags.export, -1), invalid, "top"),
        (refused(shop.tags.items, " "), invalid, "tag"),
        (refused(shop.tags.of_item, "nobody"), missing, "nobody"),
        (refused(shop.tags.evidence, "nobody", "shape:disc"), missing, "nobody"),
        (refused(shop.using(catalog="nowhere").tags.export), missing, "nowhere"),
    ]:
        assert error.code == code and text in str(error)


def test_a_word_list_needs_words_or_the_text_model(stocked):
    off = refused(stocked.tags.suggest_from_words, ["floral"])
    assert off.code == grpc.StatusCode.FAILED_PRECONDITION and "LIKEWISE_TEXT_MODEL" in str(off)


def test_new_items_need_no_refit_and_deleted_ones_vanish(client):
    version = stock(client, shop_items()).tags.tagger().version
    stock(client, [NewItem("late", [photo("triangle", "blue", 77)])])
    assert {"shape:triangle", "colour:blue"} <= states(client, "late").keys()
    assert client.tags.tagger().version == version

    witness = client.tags.evidence("late", "colour:blue").supporting[0].item_id
    gone = {witness, MISTAGGED, "disc-blue-4"}
    client.items.delete(sorted(gone))
    for _ in ("at once", "after the refit"):
        evidence = client.tags.evidence("late", "colour:blue", limit=50)
        seen = [*evidence.supporting, *evidence.opposing, *client.tags.items("colour:blue")]
        assert seen and not gone & {item.item_id for item in seen}
        assert not list(client.tags.doubtful())
        settle(client)
    assert not gone & {tag.item_id for tag in client.tags.export()}
    assert client.tags.tagger().version == version + 1


def test_in_a_large_catalog_a_small_sync_causes_no_fit_but_a_common_new_tag_does(
    client, monkeypatch
):
    items = shop_items()
    version = stock(client, items).tags.tagger().version
    monkeypatch.setattr(follower, "_SMALL_CATALOG", 0)
    monkeypatch.setattr(follower, "FEWEST_EXAMPLES", 2)
    monkeypatch.setattr(State, "needs_fit", property(lambda state: state.outdated > 0))
    client.items.delete([items[1].id])
    stock(client, [replace(items[2], tags=["summer"])])
    assert states(client, items[2].id)["summer"] == GIVEN
    assert client.tags.tagger().version == version
    stock(client, [replace(items[3], tags=["summer"])])
    assert client.tags.tagger().version == version + 1


def test_a_rejection_teaches_without_a_refit_and_stays(client):
    stock(client, shop_items())
    before, version = score(client, "bars-red-5", "colour:red"), client.tags.tagger().version
    client.items.reject_tag("colour:red", ["bars-red-4"])
    assert states(client, "bars-red-4")["colour:red"] == REJECTED
    assert "bars-red-4" not in [item.item_id for item in client.tags.items("colour:red")]
    settle(client)
    assert score(client, "bars-red-5", "colour:red") < before - 0.1
    assert client.tags.tagger().version == version

    client.operations.wait(client.tags.fit())
    assert [i.item_id for i in client.tags.items("colour:red", [REJECTED])] == ["bars-red-4"]
    assert score(client, "bars-red-5", "colour:red") < before - 0.1
    assert ("bars-red-4", "colour:red") not in [(t.item_id, t.tag) for t in client.tags.export(9)]

    client.items.withdraw_decision("colour:red", ["bars-red-4"])
    settle(client)
    assert score(client, "bars-red-5", "colour:red") == pytest.approx(before, abs=0.02)


def test_accepts_alone_start_a_tag_and_a_rename_carries_it(client):
    stock(client, products())
    chosen = [
        f"triangle-{colour}-{seed}" for colour in ("red", "green", "blue") for seed in (0, 1, 2)
    ]
    client.items.accept_tag("Pointy", chosen)
    settle(client)
    assert states(client, chosen[0]) == {"pointy": ACCEPTED}
    assert {item.item_id[:8] for item in list(client.tags.items("pointy"))[:3]} == {"triangle"}
    client.items.rename_tag("pointy", "Sharp")
    for _ in ("at once", "after the refit"):
        exported = [*client.tags.export(), *client.tags.export(top=1)]
        assert {tag.spelling for tag in exported} == {"Sharp"}
        assert {ACCEPTED} < {tag.state for tag in exported}
        assert [(s.spelling, s.accepted_count) for s in client.tags.summaries()] == [("Sharp", 9)]
        settle(client)
    assert next(client.tags.items("sharp")).item_id.startswith("triangle")


def test_nothing_trains_on_its_own_output(client):
    stock(client, shop_items())
    first = list(client.tags.export())
    assert AUTO in {tag.state for tag in first}
    client.operations.wait(client.tags.fit())
    settle(client)
    assert list(client.tags.export()) == first


def test_the_precision_target_holds_at_once(client, likewise):
    stock(client, shop_items())
    automatic = {}
    for target in (0.6, 0.999):
        assert likewise("tags", "tagger", "--precision", target).exit_code == 0
        automatic[target] = sum(summary.auto_count for summary in client.tags.summaries())
        assert automatic[target] == sum(tag.state == AUTO for tag in client.tags.export())
    assert automatic[0.6] > 40 and automatic[0.999] == 0
    assert client.tags.tagger().version == 1


def test_the_papers_tagger_is_chosen_by_name(client, likewise):
    stock(client, shop_items())
    shown = json.loads(likewise("tags", "tagger", "--method", "2pknn-ml", "--json").stdout)
    assert (shown["method"], shown["version"]) == ("2pknn-ml", 2)
    assert {"shape:bars", "colour:green"} <= states(client, "bars-green-5").keys()
    assert score(client, MISTAGGED, "colour:blue") < 0.3


def test_folder_names_are_suggested_where_there_are_no_tags(client):
    stock(client, [replace(item, tags=()) for item in products(tagged=True)])
    assert states(client, "disc-red-1")["category:shapes > disc"] == GIVEN
    best = defaultdict(set)
    for tag in client.tags.export(top=2):
        best[tag.item_id].add(tag.spelling)
    assert len(best) == 36
    assert all(tags == {"Shapes", item.split("-")[0].title()} for item, tags in best.items())
    assert client.tags.evidence("disc-red-1", "disc").supporting[0].item_id.startswith("disc")


@pytest.mark.parametrize(("count", "tagged"), [(0, True), (1, True), (3, True), (9, False)])
def test_too_little_to_learn_from_gives_an_empty_result(client, likewise, tmp_path, count, tagged):
    stock(client, products(tagged=tagged)[:count])
    (tmp_path / "photo.png").write_bytes(photo())
    result = likewise("tag", tmp_path / "photo.png", "--json")
    assert json.loads(result.stdout) == [] and "nothing to learn from" in result.stderr
    assert {tag.state for tag in client.tags.export(top=5)} == (
        {GIVEN} if count and tagged else set()
    )
    assert client.operations.result(client.tags.evaluate(), pb.TaggerEvaluation).held_out_count == 0
    assert client.operations.result(client.tags.fit(), pb.Tagger).tag_count == 0


def test_a_node_is_accepted_whole_but_for_rejections(stocked):
    stocked.items.reject_tag("Shape", ["disc-red-1"])
    assert stocked.tags.accept_node("root", "SHAPE") == 35
    assert states(stocked, "disc-red-1")["shape"] == REJECTED
    assert stocked.tags.accept_node("root", "shape") == 0


def test_words_are_suggested_taught_and_cleared(tmp_path):
    """The text model is untrained, so only the plumbing and the rules can be checked."""
    settings = Settings(home=tmp_path / "home", text_model=str(tiny_text_model(tmp_path / "text")))
    with System(settings) as system, Client(system.address, catalog="words") as client:
        client.catalogs.create("words")
        stock(client, products(each=1))
        listed = ["Disc", "bars", "colour:red", "colour:blue", "disc "]
        tagger = client.operations.result(client.tags.suggest_from_words(listed), pb.Tagger)
        assert tagger.words == listed[:4]
        stock(client, [NewItem("late", [photo(seed=9)])])
        best = [tag for tag in client.tags.export(top=4) if tag.item_id == "late"]
        assert sorted(tag.tag[:4] for tag in best) == ["bars", "colo", "disc"]
        assert {tag.state for tag in client.tags.export()} == {SUGGESTED}
        scores = {tag.tag: tag.score for tag in client.tags.of_photo(photo(seed=9), top=4)}
        assert scores == pytest.approx({tag.tag: tag.score for tag in best}, abs=0.01)

        client.items.accept_tag("disc", [item.id for item in products(each=1)[:4]])
        settle(client)
        assert score(client, "late", "disc") > scores["disc"] + 0.1
        assert client.tags.tagger().tag_count == 0

        client.operations.wait(client.tags.suggest_from_words([]))
        settle(client)
        assert [summary.tag for summary in client.tags.summaries()] == ["disc"]
        assert client.tags.tagger().tag_count == 1


def test_commands(client, likewise, tmp_path):
    stock(client, [*shop_items(), NewItem("=sum(a1)", [photo()], tags=["@risk"])])

    def exported(*options):
        assert likewise("export", "tags", *options, "--output", tmp_path / "t.csv").exit_code == 0
        with (tmp_path / "t.csv").open(newline="") as file:
            return list(csv.reader(file))

    def listed(*arguments):
        return json.loads(likewise(*arguments, "--json").stdout)

    header, *rows = exported("--top", 2)
    assert header == ["id", "tag", "score", "state"]
    assert set(Counter(row[0] for row in rows).values()) == {2}
    assert {row[1] for row in rows if row[0] == "bars-red-4"} == {"shape:bars", "colour:red"}
    assert all(0 <= float(row[2]) <= 1 for row in rows)
    assert ["'=sum(a1)", "'@risk", "given"] in [[row[0], row[1], row[3]] for row in exported()]

    (tmp_path / "photo.png").write_bytes(photo("disc", "green", 50))
    assert "colour:green" in likewise("tag", tmp_path / "photo.png").stdout
    assert listed("tags", "doubtful")[0]["id"] == MISTAGGED
    assert {row["speaks"] for row in listed("tags", "why", "colour:red", MISTAGGED)} == {
        "for",
        "against",
    }
    assert likewise("tags", "reject", "colour:blue", MISTAGGED).exit_code == 0
    assert likewise("tags", "accept", "colour:red", MISTAGGED, "bars-red-4").exit_code == 0
    assert listed("tags", "doubtful") == []
    accepted = listed("tags", "review", "colour:red", "--state", "accepted")
    assert {row["id"] for row in accepted} == {MISTAGGED, "bars-red-4"}
    assert "rejected" in {row["state"] for row in listed("tags", "show", MISTAGGED)}
    assert listed("tags", "list", "colour:red")[0]["accepted"] == 2
    assert likewise("tags", "words").exit_code == 2
