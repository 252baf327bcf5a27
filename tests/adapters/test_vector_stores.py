"""Qdrant Edge, and the server adapter: on qdrant-client's local mode, and on a server if named."""

import os
import pickle
import uuid
from contextlib import closing

import numpy as np
import pytest
from qdrant_client import QdrantClient

from likewise_core.keywords import Keywords
from likewise_runtime.errors import Unavailable
from likewise_search import qdrant_server
from likewise_search.edge import EdgeStore
from likewise_search.qdrant_server import Endpoint, ServerStore
from likewise_search.vector_store import Points

pytestmark = pytest.mark.filterwarnings("ignore:.*[lL]ocal (Qdrant|mode):UserWarning")

VECTORS = np.random.default_rng(0).normal(size=(200, 16)).astype(np.float32)
IDS = [f"item/{n} é" for n in range(200)]
TAGS = {item: ["even"] * (n % 2 == 0) + ["third"] * (n % 3 == 0) for n, item in enumerate(IDS)}


def points(rows, items=None, positions=None):
    ids = items or [IDS[row] for row in rows]
    return Points(ids, positions or [0] * len(ids), [f"h{r}" for r in rows], VECTORS[rows], TAGS)


def nearest(rows, count):
    distances = np.linalg.norm(VECTORS[rows] - VECTORS[0], axis=1)
    return [
        (IDS[rows[i]], pytest.approx(distances[i], abs=1e-4)) for i in distances.argsort()[:count]
    ]


def found(store, count, **narrowed):
    return [(h.item_id, h.distance) for h in store.search("one", VECTORS[0], count, **narrowed)]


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
        opened.builder.build("one", 16, [points(range(120)), points(range(120, 200))])
        yield opened
        for name in opened.names():
            opened.drop(name)


def test_search_gives_the_nearest_by_euclidean_distance(store):
    assert found(store, 10) == nearest(range(200), 10)
    assert store.search("one", VECTORS[7], 1)[0].image_hash == "h7"


def test_an_items_vector_comes_back(store):
    assert store.vector("one", IDS[7]) == pytest.approx(VECTORS[7])
    assert store.vector("one", "unknown") is None


def test_filters(store, monkeypatch):
    monkeypatch.setattr(qdrant_server, "_ITEMS_PER_REQUEST", 20)
    assert found(store, 5, tags=["even", "third"]) == nearest(range(0, 200, 6), 5)
    assert found(store, 5, tags=["even"], among=IDS[50:]) == nearest(range(50, 200, 2), 5)
    assert found(store, 5, among=[]) == found(store, 5, tags=["unknown"]) == []


def test_replacing_adds_changes_and_removes_an_items_points(store):
    store.replace("one", [IDS[1]], points([5, 6], [IDS[1]] * 2, [0, 1]))
    assert store.count("one") == 201
    store.replace("one", IDS[1:3], points([9], [IDS[1]]))
    store.replace("one", [IDS[3], "unknown"], points([]))
    assert store.count("one") == 198
    assert [hit.image_hash for hit in store.search("one", VECTORS[0], 9, among=IDS[1:4])] == ["h9"]


def test_keywords_score_by_their_rarity(store):
    keywords = [
        Keywords([1, 2], [1, 0.5]),
        Keywords([1], [1]),
        Keywords([], []),
        Keywords([3], [1]),
    ]
    some = Points(IDS[:4], [0] * 4, IDS[:4], VECTORS[:4], TAGS, keywords)
    store.builder.build("words", 16, [some], keywords=True)

    def scores(target, **narrowed):
        return {hit.item_id: -hit.distance for hit in store.search("words", target, 9, **narrowed)}

    both = scores(Keywords([1, 2], [1, 1]))
    assert list(both) == IDS[:2]
    assert both[IDS[0]] - both[IDS[1]] > both[IDS[1]] / 2 > 0
    assert list(scores(Keywords([1, 3], [1, 1]), among=IDS[1:])) == [IDS[3], IDS[1]]
    assert list(scores(Keywords([1], [1]), tags=["even"])) == IDS[:1]
    assert scores(Keywords([], [])) == {}
    assert next(iter(scores(VECTORS[2]))) == IDS[2]
    assert store.count("words") == 4


def test_tags_are_replaced(store):
    store.set_tags("one", {IDS[0]: [], IDS[1]: ["new"], IDS[2]: ["new"], "unknown": ["new"]})
    assert found(store, 9, tags=["new"]) == nearest([1, 2], 9)
    assert found(store, 3, tags=["even"]) == nearest(range(4, 200, 2), 3)


def test_a_dropped_collection_is_missing_and_others_stay(store):
    store.builder.build("two", 4, [])
    store.publish("one", "shop", "default")
    store.drop("one")
    store.drop("one")
    assert (store.names(), store.count("one"), store.count("two")) == (["two"], None, 0)
    with pytest.raises(Unavailable):
        store.replace("one", [IDS[0]], points([0]))
    with pytest.raises(Unavailable):
        store.search("one", VECTORS[0], 1)
    with pytest.raises(Unavailable):
        store.set_tags("one", TAGS)
