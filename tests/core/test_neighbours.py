import numpy as np
import pytest
from scipy.spatial.distance import cdist

from likewise_core.neighbours import nearest


@pytest.mark.parametrize(("references", "k"), [(1, 1), (3, 10), (500, 1), (500, 7), (40_000, 5)])
def test_agrees_with_sorting_all_distances(references, k):
    rng = np.random.default_rng(references)
    queries, points = rng.normal(size=(130, 6)), rng.normal(size=(references, 6))
    table = cdist(queries, points, "sqeuclidean")
    indices, distances = nearest(queries, points, k)
    np.testing.assert_array_equal(indices, table.argsort(axis=1)[:, :k])
    np.testing.assert_allclose(distances, np.sort(table, axis=1)[:, :k])


def test_a_point_far_from_the_origin_finds_itself_at_zero():
    points = (np.random.default_rng(0).normal(size=(300, 8)) + 1e4).astype(np.float32)
    indices, distances = nearest(points, points, 2)
    np.testing.assert_array_equal(indices[:, 0], np.arange(300))
    assert not distances[:, 0].any()


def test_empty_inputs_keep_their_shape():
    assert nearest(np.ones((0, 3)), np.ones((4, 3)), 2)[0].shape == (0, 2)
    assert nearest(np.ones((4, 3)), np.ones((0, 3)), 2)[0].shape == (4, 0)


def test_different_widths_are_refused():
    with pytest.raises(ValueError, match="same width"):
        nearest(np.ones((2, 3)), np.ones((2, 4)), 1)
