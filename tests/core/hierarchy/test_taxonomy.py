import numpy as np
import pytest
from scipy.cluster import hierarchy

from likewise_core.hierarchy import METHODS, cut, edits, linkage, nmi
from likewise_core.hierarchy.dendrogram import Dendrogram, Join
from likewise_core.hierarchy.outline import ROOT
from likewise_core.hierarchy.taxonomy import Inertia, Shape, Taxonomy, collapse


def blobs(seed, count=600, kinds=5, apart=4.0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(kinds, size=count)
    return apart * rng.normal(size=(kinds, 12))[labels] + rng.normal(size=(count, 12)), labels


def build(vectors, previous=None, shape=None, method="ward", **options):
    dendrogram = Dendrogram.of(linkage(vectors, method))
    return collapse(vectors, dendrogram, shape or Shape(), previous, **options)


def under(taxonomy, node):
    return set(np.flatnonzero(np.isin(taxonomy.leaves, taxonomy.outline.leaves(node))).tolist())


def top_level(taxonomy):
    return [taxonomy.outline.path(leaf)[1] for leaf in taxonomy.leaves]


def test_a_subset_reads_the_heights_at_which_its_items_join():
    vectors = blobs(0, 80)[0]
    tree, rows = linkage(vectors), np.arange(3, 80, 7)
    order, starts, heights = Dendrogram.of(tree).highest_gaps(rows, 99)
    joins = np.zeros((80, 80))
    joins[np.triu_indices(80, 1)] = hierarchy.cophenet(tree)
    line = rows[order]
    np.testing.assert_allclose(heights, (joins + joins.T)[line[starts - 1], line[starts]])
    assert sorted(starts) == list(range(1, len(rows)))


def test_the_layout_is_the_top_of_the_dendrogram():
    tree = linkage(np.array([[0.0], [1], [10], [14], [50]]), "complete")
    tips, joins = Dendrogram.of(tree).layout(np.arange(5), max_tips=4)
    assert nmi(tips, cut(tree, 4)) == pytest.approx(1)
    assert joins == [Join(4, 2, 0, 3, 0), Join(14, 1, 0, 2.5, 4), Join(50, 0, 0, 1.75, 14)]


@pytest.mark.parametrize("method", METHODS)
def test_clear_kinds_become_the_top_level(method):
    vectors, kinds = blobs(0, apart=8)
    assert nmi(top_level(build(vectors, method=method)), kinds) == pytest.approx(1)


@pytest.mark.parametrize(("depth", "width"), [(1, 30), (2, 3), (6, 2)])
def test_depth_and_width_are_reached_and_not_passed(depth, width):
    outline, leaves = build(blobs(1, 2_000, apart=0)[0], shape=Shape(depth, width))
    assert max(len(outline.path(leaf)) - 1 for leaf in outline.leaves()) == depth
    widths = {len(outline.children(node)) for node in outline.nodes}
    assert max(widths) == width
    assert 1 not in widths
    assert set(leaves.tolist()) == set(outline.leaves())


@pytest.mark.parametrize("vectors", [*(np.eye(n, 3) for n in range(4)), np.ones((200, 3))])
def test_nothing_to_tell_apart_gives_a_root_that_holds_it_all(vectors):
    outline, leaves = build(vectors)
    assert list(outline.nodes) == [ROOT]
    assert leaves.tolist() == [ROOT] * len(vectors)


@pytest.mark.parametrize("seed", range(3))
def test_ids_stay_with_their_items_as_the_catalog_grows(seed):
    vectors = blobs(seed, 1_260, apart=0.7)[0]
    before = build(vectors[:1_200])
    after = build(vectors, Taxonomy(before.outline, np.append(before.leaves, [-1] * 60)))
    large = [node for node in before.outline.nodes if len(under(before, node)) >= 20]
    kept = [n for n in large if n in after.outline.nodes and under(before, n) <= under(after, n)]
    assert len(kept) >= 0.9 * len(large) > 20


def test_another_metric_redraws_the_tree_and_old_ids_do_not_change_meaning():
    before = build(blobs(0)[0])
    vectors, kinds = blobs(1, kinds=7, apart=8)
    after = build(vectors, before, inertia=Inertia.GROUPS)
    assert nmi(top_level(after), kinds) > 0.95
    assert after.outline.nodes.keys() & before.outline.nodes.keys() == {ROOT}


def test_a_new_kind_of_item_gets_a_node_of_its_own():
    vectors, kinds = blobs(0, kinds=6, apart=8)
    before = build(vectors[kinds < 5])
    leaves = np.full(len(vectors), -1)
    leaves[kinds < 5] = before.leaves
    after = build(vectors, Taxonomy(before.outline, leaves))
    assert nmi(top_level(after), kinds) == pytest.approx(1)
    assert set(before.outline.children(ROOT)) < set(after.outline.children(ROOT))


@pytest.mark.parametrize("inertia", Inertia)
@pytest.mark.parametrize("shape", [Shape(), Shape(1, 2)])
@pytest.mark.parametrize("seed", range(3))
def test_edits_survive_a_rebuild_under_an_unrelated_metric(seed, shape, inertia):
    outline, leaves = build(blobs(seed, apart=8)[0])
    a, b, c, d, e = outline.children(ROOT)
    moved, merged, named = outline.children(a)[0], outline.children(c)[:2], outline.children(d)[0]
    outline = edits.move(outline, moved, b).outline
    outline, rehomed = edits.merge(outline, merged)
    leaves = np.array([rehomed.get(leaf, leaf) for leaf in leaves])
    outline = edits.rename(outline, named, "Mine").changed(e, pinned=True)
    (outline, _), empty = edits.add_leaf(outline, a, "Soon")
    before = Taxonomy(outline, leaves)

    after = build(blobs(seed + 10)[0], before, shape, inertia=inertia)

    assert set(after.leaves.tolist()) == set(after.outline.leaves()) - {empty}
    for node in [moved, merged[0], named, empty, *outline.subtree(e)]:
        assert under(after, node) == under(before, node)
        assert after.outline.path(node) == outline.path(node)
    assert after.outline.subtree(e) == outline.subtree(e)
    assert after.outline.nodes[named].name == "Mine"


def test_a_shape_out_of_range_is_refused():
    with pytest.raises(ValueError, match="width must be from 2 to 30, got 1"):
        Shape(width=1)
