import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.metrics import normalized_mutual_info_score

from likewise_core.hierarchy import cut, level, nmi


@pytest.mark.parametrize("clusters", [1, 2, 7, 60, 99])
def test_cut_is_scipys(clusters):
    tree = hierarchy.linkage(np.random.default_rng(0).normal(size=(60, 3)), "ward")
    expected = hierarchy.cut_tree(tree, min(clusters, 60)).ravel()
    assert nmi(cut(tree, clusters), expected) == pytest.approx(1)


def test_a_level_counts_depth_and_not_height():
    tree = hierarchy.linkage(np.array([[0], [1], [100], [120], [160], [1000.0]]), "complete")
    assert nmi(level(tree, 1), list("aaaaab")) == pytest.approx(1)
    assert nmi(level(tree, 2), list("aabbbc")) == pytest.approx(1)
    assert nmi(level(tree, 3), list("abccde")) == pytest.approx(1)
    assert nmi(cut(tree, 5), list("aabcde")) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(5))
def test_nmi_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    first = rng.integers(seed + 1, size=80)
    second = first + rng.integers(3, size=80)
    assert nmi(first, second) == pytest.approx(normalized_mutual_info_score(first, second))
