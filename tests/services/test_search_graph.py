"""The embedded index once it has a graph, which is built on rounded vectors."""

import numpy as np
import pytest

from likewise_search import edge
from likewise_search.payloads import Among
from likewise_search.vector_store import Points

ODD = {"tags": ["odd"]}


def test_a_graph_gives_exact_distances_and_takes_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(edge, "GRAPH_FROM_POINTS", 1)
    monkeypatch.setattr(edge, "_SCAN_BELOW_KB", 10)
    rng = np.random.default_rng(0)
    centres = rng.normal(size=(20, 32)) * np.geomspace(3, 0.03, 32)
    vectors = (centres.repeat(100, axis=0) + rng.normal(0, 0.1, (2000, 32))).astype(np.float32)
    ids = [str(row) for row in range(len(vectors))]
    points = Points(ids, [0] * len(ids), ids, vectors, dict.fromkeys(ids[1::2], ODD))
    store = edge.EdgeStore(tmp_path)
    store.builder.build("index", 32, [points], {})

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
    store.close()
