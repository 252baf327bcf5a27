"""Qdrant Edge, and the server adapter: on qdrant-client's local mode, and on a server if named."""

import os
import pickle
import random
import uuid
from contextlib import closing

import numpy as np
import pytest
from qdrant_client import QdrantClient

from likewise.v1.search_pb2 import SearchFilter
from likewise_core.keywords import Keywords
from likewise_runtime.errors import Unavailable
from likewise_search.conditions import all_of, condition_of
from likewise_search.edge import EdgeStore
from likewise_search.payloads import Among, OfPoints, Range, payloads_of
from likewise_search.qdrant_server import Endpoint, ServerStore
from likewise_search.vector_store import Points
from tests import filter_model

pytestmark = pytest.mark.filterwarnings("ignore:.*[lL]ocal (Qdrant|mode):UserWarning")

VECTORS = np.random.default_rng(0).normal(size=(200, 16)).astype(np.float32)
IDS = [f"item/{n} é" for n in range(200)]
TAGS = {
    item: {"tags": ["even"] * (n % 2 == 0) + ["third"] * (n % 3 == 0)} for n, item in enumerate(IDS)
}


def points(rows, items=None, positions=None):
    ids = items or [IDS[row] for row in rows]
    return Points(ids, positions or [0] * len(ids), [f"h{r}" for r in rows], VECTORS[rows], TAGS)


def nearest(rows, count):
    distances = np.linalg.norm(VECTORS[rows] - VECTORS[0], axis=1)
    return [
        (IDS[rows[i]], pytest.approx(distances[i], abs=1e-4)) for i in distances.argsort()[:count]
    ]


def where(tags=(), among=None):
    of_items = among is not None and Among("item", tuple(among))
    return all_of(*(Among("tags", (tag,)) for tag in tags), of_items)


def found(store, count, **narrowed):
    hits = store.search("one", VECTORS[0], count, where(**narrowed))
    return [(hit.item_id, hit.distance) for hit in hits]


@pytest.fixture(params=["edge", "local mode", "server"])
def store(request, tmp_path):
    if request.param == "edge":
        opened = EdgeStore(tmp_path)
    elif request.param == "local mode":
        client = QdrantClient(":memory:")
        opened = ServerStore(lambda: client, "test")
    elif url := os.environ.get("LIKEWISE_TEST_QDRANT_URL"):
        endpoint = Endpoint(url, os.environ.get("LIKEWISE_TEST_QDRANT_API_KEY", ""), "")
        opened = pickle.loads(pickle.dumps(ServerStore(endpoint, f"test-{uuid.uuid4().hex}")))
    else:
        pytest.skip("LIKEWISE_TEST_QDRANT_URL is not set")
    with closing(opened):
        opened.builder.build("one", 16, [points(range(120)), points(range(120, 200))], {})
        yield opened
        for name in opened.names():
            opened.drop(name)


def test_search_gives_the_nearest_by_euclidean_distance(store):
    assert found(store, 10) == nearest(range(200), 10)
    assert store.search("one", VECTORS[7], 1)[0].image_hash == "h7"


def test_an_items_vector_comes_back(store):
    assert store.vector("one", IDS[7]) == pytest.approx(VECTORS[7])
    assert store.vector("one", "unknown") is None


def test_random_filters_keep_what_a_plain_model_keeps(store):
    rng = random.Random(0)
    items = filter_model.items(rng, 60)
    ids = [item.id for item in items]
    every = Points(ids, [0] * 60, ids, VECTORS[:60], payloads_of(items))
    store.builder.build("shop", 16, [every], filter_model.TYPES)
    by_distance = np.linalg.norm(VECTORS[:60] - VECTORS[0], axis=1).argsort()
    sizes = set()
    for _ in range(150):
        text, holds = filter_model.expression(rng)
        narrowed = SearchFilter(expression=text, nodes=filter_model.NODES)
        condition = condition_of(narrowed, filter_model.TYPES)
        kept = [ids[row] for row in by_distance if holds(items[row])]
        assert [h.item_id for h in store.search("shop", VECTORS[0], 60, condition)] == kept, text
        assert {hit.item_id for hit in store.select("shop", condition)} == set(kept), text
        sizes.add(len(kept))
    assert len(sizes) > 30


def test_filters(store):
    assert found(store, 5, tags=["even", "third"]) == nearest(range(0, 200, 6), 5)
    assert found(store, 5, tags=["even"], among=IDS[50:]) == nearest(range(50, 200, 2), 5)
    assert found(store, 5, among=[]) == found(store, 5, tags=["unknown"]) == []


def test_a_filter_can_be_kept_to_a_points_neighbours(store):
    around = all_of(OfPoints(store.neighbours("one", VECTORS[0], 20)), where(["even"]))
    hits = store.search("one", VECTORS[0], 20, around, exact=True)
    even = [item for item, _ in nearest(range(200), 20) if "even" in TAGS[item]["tags"]]
    assert [hit.item_id for hit in hits] == even
    assert 50 <= store.estimate("one", where(["even"])) <= 150


def test_replacing_adds_changes_and_removes_an_items_points(store):
    store.replace("one", [IDS[1]], points([5, 6], [IDS[1]] * 2, [0, 1]))
    assert store.count("one") == 201
    store.replace("one", IDS[1:3], points([9], [IDS[1]]))
    store.replace("one", [IDS[3], "unknown"], points([]))
    assert store.count("one") == 198
    assert [
        hit.image_hash for hit in store.search("one", VECTORS[0], 9, where(among=IDS[1:4]))
    ] == ["h9"]


def test_keywords_score_by_their_rarity(store):
    keywords = [
        Keywords([1, 2], [1, 0.5]),
        Keywords([1], [1]),
        Keywords([], []),
        Keywords([3], [1]),
    ]
    some = Points(IDS[:4], [0] * 4, IDS[:4], VECTORS[:4], TAGS, keywords)
    store.builder.build("words", 16, [some], {}, keywords=True)

    def scores(target, **narrowed):
        return {
            hit.item_id: -hit.distance
            for hit in store.search("words", target, 9, where(**narrowed))
        }

    both = scores(Keywords([1, 2], [1, 1]))
    assert list(both) == IDS[:2]
    assert both[IDS[0]] - both[IDS[1]] > both[IDS[1]] / 2 > 0
    assert list(scores(Keywords([1, 3], [1, 1]), among=IDS[1:])) == [IDS[3], IDS[1]]
    assert list(scores(Keywords([1], [1]), tags=["even"])) == IDS[:1]
    assert scores(Keywords([], [])) == {}
    assert next(iter(scores(VECTORS[2]))) == IDS[2]
    assert store.count("words") == 4


def test_a_part_of_a_payload_is_replaced_and_the_rest_stays(store):
    def priced(*prices):
        return {
            i: {"attributes": {"price": p} if p else {}}
            for i, p in zip(IDS[4:], prices, strict=False)
        }

    store.index_attributes("one", {"price": "text"})
    store.set_payloads(["one"], priced(5.0, 6.0, 7.0, "free"))
    store.index_attributes("one", {"price": "number"})
    store.set_payloads(["one"], priced(None, 6.5))
    key = "attributes.price"
    hits = store.search("one", VECTORS[0], 9, Range(key, lt=9), key=key)
    assert {hit.item_id: hit.value for hit in hits} == {IDS[5]: 6.5, IDS[6]: 7}
    new = {"tags": ["new"]}
    store.set_payloads(["one"], {IDS[0]: {"tags": []}, IDS[1]: new, IDS[2]: new, "unknown": new})
    assert found(store, 9, tags=["new"]) == nearest([1, 2], 9)
    assert found(store, 3, tags=["even"]) == nearest(range(4, 200, 2), 3)


def test_a_dropped_collection_is_missing_and_others_stay(store):
    store.builder.build("two", 4, [], {})
    store.publish("one", "shop", "default")
    store.drop("one")
    store.drop("one")
    assert (store.names(), store.count("one"), store.count("two")) == (["two"], None, 0)
    with pytest.raises(Unavailable):
        store.replace("one", [IDS[0]], points([0]))
    with pytest.raises(Unavailable):
        store.search("one", VECTORS[0], 1)
    with pytest.raises(Unavailable):
        store.set_payloads(["one"], TAGS)
