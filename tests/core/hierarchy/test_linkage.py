import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.cluster import hierarchy

from likewise_core.hierarchy import METHODS, cut, linkage, nmi, sharded_linkage
from likewise_core.hierarchy._merges import to_linkage
from likewise_core.hierarchy._ward import ward
from likewise_core.teams import Alone, use_executor

SHAPES = {
    "noise": lambda rng: rng.normal(size=(700, 24)),
    "float32": lambda rng: rng.normal(size=(700, 24)).astype(np.float32),
    "line": lambda rng: rng.normal(size=(300, 1)),
    "chain": lambda rng: 1.1 ** np.arange(200)[:, None] * rng.uniform(1, 2),
    "far from the origin": lambda rng: rng.normal(size=(300, 8)) + 1e7,
    "tiny": lambda rng: rng.normal(size=(300, 8)) * 1e-30,
    "huge": lambda rng: rng.normal(size=(300, 8)) * 1e30,
    "two scales": lambda rng: rng.normal(size=(300, 8)) + 1e6 * rng.integers(2, size=(300, 1)),
    "duplicates": lambda rng: rng.normal(size=(90, 8))[rng.integers(90, size=500)],
    "all equal": lambda rng: np.ones((50, 3)),
}
TIED = {
    "grid": lambda rng: rng.integers(5, size=(150, 3)),
    "bits": lambda rng: rng.integers(2, size=(150, 12)),
    "simplex": lambda rng: np.eye(40),
    "steps": lambda rng: np.arange(65)[:, None],
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", SHAPES | TIED)
def test_ward_has_scipys_heights_and_clusters(shape, seed):
    vectors = (SHAPES | TIED)[shape](np.random.default_rng(seed))
    found, expected = linkage(vectors), hierarchy.linkage(vectors, "ward")
    assert hierarchy.is_valid_linkage(found)
    np.testing.assert_allclose(found[:, 2], expected[:, 2], rtol=1e-7)
    np.testing.assert_allclose(hierarchy.cophenet(found), hierarchy.cophenet(expected), rtol=1e-7)


@pytest.mark.parametrize("shape", TIED)
def test_with_ties_every_linear_memory_merge_is_a_cheapest_one(shape):
    vectors = TIED[shape](np.random.default_rng(0)).astype(float)
    merges, tied = ward(vectors, np.ones(len(vectors)))
    assert tied
    clusters = {row: vectors[[row]] for row in range(len(vectors))}
    for row, (a, b, height, _) in enumerate(to_linkage(merges)):
        keys = list(clusters)
        centres = np.array([points.mean(axis=0) for points in clusters.values()])
        inverse = np.array([1 / len(points) for points in clusters.values()])
        squared = ((centres[:, None] - centres) ** 2).sum(axis=2)
        heights = np.sqrt(2 * squared / (inverse[:, None] + inverse))
        np.fill_diagonal(heights, np.inf)
        assert height == pytest.approx(heights.min())
        assert height == pytest.approx(heights[keys.index(a), keys.index(b)])
        clusters[len(vectors) + row] = np.vstack([clusters.pop(a), clusters.pop(b)])


def test_ward_holds_no_matrix_of_all_pairs_even_with_duplicates():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(5_000, 8))[rng.integers(5_000, size=6_000)]
    tracemalloc.start()
    linkage(vectors)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6_000**2 * 4 / 8


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_scipys_matrix(method):
    vectors = np.random.default_rng(0).normal(size=(200, 5))
    np.testing.assert_allclose(linkage(vectors, method), hierarchy.linkage(vectors, method))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", range(4))
def test_the_smallest_inputs(method, count):
    assert linkage(np.eye(count, 4), method).shape == (max(0, count - 1), 4)


@pytest.mark.parametrize(
    ("vectors", "method", "cause"),
    [
        ([[0.0], [np.nan]], "ward", "row 1 holds NaN"),
        ([[np.inf], [0.0]], "average", "row 0 holds NaN or infinity"),
        ([1.0, 2.0], "ward", "a row per item"),
        ([[0.0], [1.0]], "single", "ward, complete, average"),
    ],
)
def test_bad_input_is_named(vectors, method, cause):
    with pytest.raises(ValueError, match=cause):
        linkage(vectors, method)


@pytest.mark.parametrize("method", METHODS)
def test_shards_are_bounded_independent_calls_that_find_the_clusters(method):
    rng = np.random.default_rng(0)
    kinds = rng.integers(12, size=3_000)
    vectors = 4 * rng.normal(size=(12, 16))[kinds] + rng.normal(size=(3_000, 16))
    sizes = []

    class Elsewhere(Alone):
        def map(self, function, shards):
            for shard in shards:
                sizes.append(len(shard.centres))
                yield pickle.loads(pickle.dumps(function))(pickle.loads(pickle.dumps(shard)))

    with use_executor(Elsewhere()):
        tree = sharded_linkage(vectors, method, shard_size=200, top_size=100)
    assert hierarchy.is_valid_linkage(tree)
    assert hierarchy.is_monotonic(tree)
    assert tree[-1, 3] == 3_000
    assert max(sizes) <= 200
    assert nmi(cut(tree, 12), kinds) > 0.99


def test_copies_of_one_vector_can_be_sharded():
    tree = sharded_linkage(np.ones((1_000, 3)), shard_size=64, top_size=16)
    assert hierarchy.is_valid_linkage(tree)
    assert tree[:, 2].max() < 1e-9
