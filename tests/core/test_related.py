import math

import numpy as np
import pytest

from likewise_core import related
from likewise_core.related import NONE, Choice, related_rows


def plain_list(query, references, choice, own):
    distances = np.linalg.norm(references - query, axis=1)
    taken, found = {(0, own)}, []
    for row in distances.argsort():
        kinds = set(enumerate(choice.kinds[:, row]))
        if not kinds & taken and distances[row] <= choice.max_distance:
            taken |= kinds
            found.append(row)
    return (found + [NONE] * choice.limit)[: choice.limit]


@pytest.mark.parametrize("seed", range(24))
def test_a_small_set_gets_the_lists_of_a_plain_search(seed, monkeypatch):
    monkeypatch.setattr(related, "_DEEPEST", 64)
    rng = np.random.default_rng(seed)
    count = rng.choice([1, 3, 40, 300])
    references = (100 + rng.normal(size=(count, 5))).astype(np.float32)
    queries = np.concatenate([references[:10], 100 + rng.normal(size=(10, 5)).astype(np.float32)])
    products = rng.integers(count, size=count) if seed % 2 else np.arange(count)
    # Most values are rare, so that the nearest few hardly ever fill a list.
    kinds = np.array([products, rng.geometric(0.8, count)][: 1 + (seed % 3 > 0)])
    own = np.resize(products, len(queries))
    choice = Choice(int(rng.integers(1, 8)), kinds, own, [math.inf, 1.5][seed % 5 == 0])
    lists, distances = related_rows(queries, references, choice)
    assert lists.tolist() == [
        plain_list(q, references, choice, own[n]) for n, q in enumerate(queries)
    ]
    exact = np.linalg.norm(references[lists] - queries[:, None], axis=2)
    assert distances[lists != NONE] == pytest.approx(exact[lists != NONE])


@pytest.mark.parametrize("clusters", [1, 40])
def test_a_large_set_is_searched_by_cells_with_full_lists_and_high_recall(clusters, monkeypatch):
    rng = np.random.default_rng(0)
    centres = 3 * rng.normal(size=(clusters, 24))
    points = (centres[rng.integers(clusters, size=3000)] + rng.normal(size=(3000, 24))).astype("f4")
    points[:100] = points[0]
    choice = Choice(10, np.arange(3000)[None], np.arange(3000))
    exact = related_rows(points, points, choice)[1]
    monkeypatch.setattr(related, "EXACT_UP_TO", 0)
    lists, distances = related_rows(points, points, choice)
    assert all(len({NONE, row, *found}) == 12 for row, found in enumerate(lists.tolist()))
    assert 0.98 <= (distances <= exact[:, -1:]).mean() < 1
    assert not distances[:100].any()


def test_without_references_the_lists_are_empty():
    choice = Choice(2, np.empty((1, 0), int), np.arange(3))
    lists, _ = related_rows(np.ones((3, 4), "f4"), np.empty((0, 0), "f4"), choice)
    assert lists.tolist() == [[NONE] * 2] * 3
