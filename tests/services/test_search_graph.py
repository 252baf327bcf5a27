"""The embedded index once it has a graph, which is built on rounded vectors."""

from contextlib import closing
from unittest import mock

import numpy as np
import pytest

from likewise_search import edge, filtered_search
from likewise_search.payloads import Among, Range
from likewise_search.vector_store import Points

ODD = {"tags": ["odd"]}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Twenty tight clusters of a hundred."""
    rng, root = np.random.default_rng(0), tmp_path_factory.mktemp("graph")
    centres = rng.normal(size=(20, 32)) * np.geomspace(3, 0.03, 32)
    vectors = (centres.repeat(100, axis=0) + rng.normal(0, 0.1, (2000, 32))).astype(np.float16)
    vectors = vectors.astype(np.float32)
    ids = [str(row) for row in range(len(vectors))]
    payloads = {
        i: {"attributes": {"cluster": int(i) // 100}} | (ODD if int(i) % 2 else {}) for i in ids
    }
    points = Points(ids, [0] * len(ids), ids, vectors, payloads)
    with mock.patch.object(edge, "GRAPH_FROM_POINTS", 80):
        edge.EdgeBuilder(root).build("index", 32, [points], {"cluster": "number"}, halves=True)
    return root, vectors


@pytest.fixture
def graph(built):
    with closing(edge.EdgeStore(built[0])) as store:
        store.scans_up_to = 10
        yield store, built[1]


@pytest.mark.parametrize("kept", [(0, 0), (0, 5), (3, 19), (0, 19)], ids=str)
def test_a_filter_that_rejects_the_querys_surroundings_loses_nothing(graph, monkeypatch, kept):
    monkeypatch.setattr(filtered_search, "GRAPH_FROM_POINTS", 0)
    store, vectors = graph
    where = Range("attributes.cluster", gte=kept[0], lte=kept[1])
    rows, found = np.arange(100 * kept[0], 100 * kept[1] + 100), 0
    for vector in vectors[::40]:
        hits = filtered_search.nearest_where(store, "index", 2000, vector, 10, where, "")
        truth = rows[np.linalg.norm(vectors[rows] - vector, axis=1).argsort()[:10]]
        assert len(hits) == 10
        found += len({int(hit.item_id) for hit in hits} & set(truth))
    assert found >= 0.98 * 500


def test_a_graph_gives_exact_distances_and_takes_changes(graph):
    store, vectors = graph
    found = 0
    for row in range(0, len(vectors), 40):
        distances = np.linalg.norm(vectors - vectors[row], axis=1)
        hits = store.search("index", vectors[row], 10)
        rows = [int(hit.item_id) for hit in hits]
        assert [hit.distance for hit in hits] == pytest.approx(distances[rows], abs=1e-4)
        found += len(set(rows) & set(distances.argsort()[:10]))
    assert found >= 0.95 * 500

    store.replace("index", ["0", "1"], Points(["0"], [0], ["new"], vectors[1999:], {"0": ODD}))
    store.close()
    assert store.count("index") == 1999
    nearest = store.search("index", vectors[1999], 2, Among("tags", ("odd",)))
    assert {hit.image_hash for hit in nearest} == {"new", "1999"}
