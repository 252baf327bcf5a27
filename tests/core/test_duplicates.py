import numpy as np

from likewise_core import duplicates
from likewise_core.duplicates import groups_of, near_pairs


def planted(count, twins):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(count, 64)) / 8
    vectors[-twins:] = vectors[:twins] + rng.normal(size=(twins, 64)) * 0.01
    return vectors, {(row, count - twins + row) for row in range(twins)}


def test_small_sets_are_compared_exactly():
    vectors, twins = planted(300, 20)
    pairs = near_pairs(vectors, 0.25)
    assert set(pairs) == twins
    assert all(
        abs(d - np.linalg.norm(vectors[a] - vectors[b])) < 1e-3 for (a, b), d in pairs.items()
    )


def test_cells_lose_hardly_any_pair(monkeypatch):
    monkeypatch.setattr(duplicates, "_EXACT_UP_TO", 250)
    vectors, twins = planted(2000, 200)
    found = set(near_pairs(vectors, 0.25))
    assert found <= twins
    assert len(found) >= 196


def test_a_dismissed_pair_is_not_joined_through_a_third_row():
    pairs = {(0, 1): 0.1, (1, 2): 0.2, (0, 2): 0.15, (5, 6): 0.05}
    assert groups_of(pairs, {}) == [(0.05, [5, 6]), (0.1, [0, 1, 2])]
    assert groups_of(pairs, {0: {"x"}, 2: {"x"}}) == [(0.05, [5, 6]), (0.1, [0, 1])]
