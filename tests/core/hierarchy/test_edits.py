import numpy as np
import pytest

from likewise_core.hierarchy import edits
from likewise_core.hierarchy.comparison import NodeChange, disagreements, node_changes
from likewise_core.hierarchy.outline import ROOT, Node, Outline

PARENTS = {1: ROOT, 2: ROOT, 3: ROOT, 4: 1, 5: 1, 6: 2, 7: 2}
TREE = Outline.empty().with_nodes(Node(i, parent, f"n{i}") for i, parent in PARENTS.items())


def test_merged_leaves_become_one_and_keep_a_given_name():
    outline, rehomed = edits.merge(edits.rename(TREE, 6, "Boots"), [4, 6])
    assert rehomed == {6: 4}
    assert 6 not in outline.nodes
    assert outline.nodes[4].name == "Boots"


def test_a_merge_of_two_named_nodes_needs_a_new_name_and_keeps_a_pin():
    named = edits.rename(edits.rename(TREE, 4, "Hats"), 6, "Caps").changed(6, pinned=True)
    merged = edits.merge(named, [4, 6]).outline.nodes[4]
    assert (merged.name, merged.pinned) == ("", True)


def test_a_path_is_found_in_any_case_and_made_where_it_ends():
    (outline, rehomed), leaf = edits.add_path(TREE, ["N1", "n4", "Boots"])
    assert outline.names(leaf) == ["n1", "n4", "Boots"]
    assert outline.settled() == set(outline.path(leaf)[1:])
    assert outline.nodes[rehomed[4]].parent == 4


def test_a_leaf_that_gains_children_hands_its_items_down():
    outline, rehomed = edits.merge(TREE, [3, 1])
    assert outline.children(3) == [4, 5, 8]
    assert rehomed == {3: 8}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda: edits.move(TREE, 1, 4), "into itself"),
        (lambda: edits.move(TREE, ROOT, 1), "into itself"),
        (lambda: edits.move(TREE, 4, 1), "already in"),
        (lambda: edits.merge(TREE, [4, 4]), "two different"),
        (lambda: edits.merge(TREE, [1, 4]), "lies inside"),
        (lambda: edits.rename(TREE, 1, "x" * 101), "at most 100"),
        (lambda: edits.rename(TREE, 1, "a > b"), "levels of a path"),
        (lambda: edits.add_path(TREE, ["a", " "]), "every level"),
        (lambda: edits.rename(TREE, 1, "a\0"), "control"),
        (lambda: edits.rename(edits.rename(TREE, 1, "A"), 2, " a"), "already has a child"),
        (lambda: edits.move(edits.rename(edits.rename(TREE, 4, "A"), 6, "a"), 4, 2), "siblings"),
    ],
)
def test_senseless_edits_are_refused(edit, cause):
    with pytest.raises(edits.EditError, match=cause):
        edit()


@pytest.mark.parametrize(
    "edit",
    [
        lambda: edits.merge(TREE, [1, 2]).outline,
        lambda: edits.merge(TREE, [3, 2, 4]).outline,
        lambda: edits.move(TREE, 1, 3).outline,
        lambda: edits.split(TREE, 3, 3, nest=True)[0],
        lambda: edits.adopt(edits.split(TREE, 1, 2, nest=False)[0], {5: 8}),
        lambda: edits.add_leaf(TREE, 7, "New")[0].outline,
    ],
)
def test_reverting_restores_the_nodes_and_never_reuses_an_id(edit):
    after = edit()
    outline, rehomed = edits.revert(after, edits.differences(TREE, after), after.leaves())
    assert outline.nodes == TREE.nodes
    assert outline.next_id == after.next_id
    assert {rehomed.get(leaf, leaf) for leaf in after.leaves()} <= TREE.nodes.keys()


def test_a_node_whose_old_parent_has_gone_goes_back_to_the_root():
    moved = edits.move(TREE, 4, 2).outline
    rebuilt = moved.without([1, 5])
    outline = edits.revert(rebuilt, edits.differences(TREE, moved), rebuilt.leaves()).outline
    assert outline.path(4) == [ROOT, 4]


def test_parts_are_numbered_from_the_largest():
    points = np.array([[9.0], [0], [0.1], [0.2], [9.1]])
    assert edits.divide_items(points, 2).tolist() == [1, 0, 0, 0, 1]
    assert edits.divide_children(points, np.array([9.0, 1, 1, 1, 1]), 2).tolist() == [0, 1, 1, 1, 0]


def test_changes_count_items_at_every_level():
    after = edits.rename(TREE, 3, "Bags")
    flows = {(4, 4): 5, (4, 5): 2, (5, 6): 1, (6, 6): 3, (7, 7): 1, (3, 3): 1}
    changes = {change.node: change for change in node_changes(TREE, after, flows)}
    assert {node: (c.gained, c.lost) for node, c in changes.items()} == {
        1: (0, 1),
        2: (1, 0),
        3: (0, 0),
        4: (0, 2),
        5: (2, 1),
        6: (1, 0),
    }
    assert changes[3] == NodeChange(3, ["n3"], ["Bags"], True, False, 0, 0)


def test_only_items_filed_elsewhere_disagree():
    boots, shoes, bags = ("Shoes", "Boots"), ("Shoes",), ("Bags",)
    counts = {(4, (boots,)): 6, (4, (shoes,)): 1, (4, (bags, boots)): 1, (4, (bags,)): 2}
    assert disagreements(counts | {(5, (bags,)): 3}) == [(4, (bags,), 2, boots, 0.7)]


def test_a_name_is_found_however_its_accents_are_saved():
    outline = edits.rename(TREE, 3, "K\u00fcche")
    assert outline.find(["ku\u0308che"]) == 3
    assert outline.find(["Kuche"]) is None
