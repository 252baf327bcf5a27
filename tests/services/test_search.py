import grpc
import numpy as np
import pytest
from prometheus_client import REGISTRY

from likewise import LikewiseError, NewItem
from tests.photos import photo, products


def ids(matches):
    return [match.item_id for match in matches]


def test_results_are_the_nearest_exported_vectors(stocked):
    names, vectors = stocked.search.vectors()
    assert sorted(names) == sorted(item.id for item in products())
    distances = np.linalg.norm(vectors - vectors[names.index("disc-red-0")], axis=1)
    matches = stocked.search.similar("disc-red-0", 5)
    assert ids(matches) == [names[row] for row in np.argsort(distances)[1:6]]
    assert [m.distance for m in matches] == pytest.approx(np.sort(distances)[1:6], abs=1e-4)


def test_a_photo_finds_its_own_item(stocked):
    best = stocked.search.similar(photo("bars", "blue", 2))[0]
    assert best.item_id == "bars-blue-2"
    assert best.distance < 0.01


def test_other_images_are_searchable_and_an_item_comes_once(stocked):
    backs = [photo("triangle", "green", seed) for seed in range(50, 56)]
    stocked.items.ingest([NewItem("many", [photo(seed=50), *backs])])
    stocked.operations.settle()
    found = ids(stocked.search.similar(backs[3], 4))
    assert found[0] == "many"
    assert len(set(found)) == 4

    stocked.items.ingest([NewItem("many", [photo(seed=50)])])
    stocked.operations.settle()
    assert "many" not in ids(stocked.search.similar(backs[3], 4))


def test_tag_filter_follows_decisions(stocked):
    stocked.items.accept_tag("Sale", ["bars-red-0", "bars-red-1"])
    stocked.operations.settle()
    assert set(ids(stocked.search.similar("disc-red-0", tags=["SALE"]))) == {
        "bars-red-0",
        "bars-red-1",
    }
    stocked.items.reject_tag("sale", ["bars-red-0"])
    stocked.operations.settle()
    assert ids(stocked.search.similar("disc-red-0", tags=["sale"])) == ["bars-red-1"]


def test_a_deleted_item_vanishes(stocked):
    stocked.items.delete(["disc-red-1"])
    stocked.operations.settle()
    assert "disc-red-1" not in ids(stocked.search.similar("disc-red-0", 100))
    assert "disc-red-1" not in stocked.search.vectors()[0]
    assert stocked.search.index().item_count == 35


@pytest.mark.parametrize(
    ("query", "code", "cause"),
    [
        ("nobody", grpc.StatusCode.NOT_FOUND, "no item 'nobody'"),
        (b"<html>", grpc.StatusCode.INVALID_ARGUMENT, "web page"),
    ],
)
def test_bad_queries_name_their_cause(stocked, query, code, cause):
    with pytest.raises(LikewiseError, match=cause) as caught:
        stocked.search.similar(query)
    assert caught.value.code == code


@pytest.mark.parametrize("component", ["gateway", "search"])
def test_a_search_that_is_not_forwarded_still_counts_for_both(stocked, component):
    def count(code):
        labels = {"component": component, "method": "SearchSimilar", "code": code}
        return REGISTRY.get_sample_value("likewise_rpc_requests_total", labels) or 0

    before = count("OK"), count("NOT_FOUND")
    stocked.search.similar("disc-red-0")
    with pytest.raises(LikewiseError):
        stocked.search.similar("nobody")
    assert (count("OK") - before[0], count("NOT_FOUND") - before[1]) == (1, 1)


def test_an_empty_catalog_has_no_vectors(client):
    names, vectors = client.search.vectors()
    assert (names, len(vectors)) == ([], 0)
    assert client.search.similar(photo()) == []
    with pytest.raises(LikewiseError, match="no item 'x'"):
        client.search.similar("x")


def test_text_search_says_how_to_turn_the_model_on(client):
    with pytest.raises(LikewiseError, match="LIKEWISE_TEXT_MODEL"):
        client.search.text("a red disc")


def test_duplicates_are_grouped_and_a_dismissal_is_remembered(client):
    twins = [NewItem(name, [photo()]) for name in ("a", "b", "c")]
    client.items.ingest([*twins, NewItem("blue", [photo(colour="blue")])])
    client.operations.settle()

    def look():
        client.operations.wait(client.search.find_duplicates())
        return [list(group.item_ids) for group in client.search.duplicates()]

    assert look() == [["a", "b", "c"]]
    client.items.delete(["c"])
    client.operations.settle()
    assert [list(group.item_ids) for group in client.search.duplicates()] == [["a", "b"]]
    client.search.dismiss_duplicates(["a", "b"])
    assert list(client.search.duplicates()) == []
    assert look() == []
