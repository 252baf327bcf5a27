import random

import grpc
import pytest

from likewise import LikewiseError, NewItem
from likewise.v1 import hierarchy_pb2 as pb
from tests.photos import photo, products
from tests.taxonomies import checked, leaf_of, rebuild


def triplets(system, client):
    request = pb.ListEditTripletsRequest(catalog=client.catalog, page_size=1000)
    return list(system.peers.hierarchy.ListEditTriplets(request).triplets)


def random_edit(client, rng):
    """Makes one edit that the tree allows."""
    nodes = sorted(checked(client))
    items = rng.sample([item.id for item in products()], rng.choice([1, 5]))
    a, b = rng.choice(nodes), rng.choice(nodes)
    name = f"Name {rng.random()}"
    edits = [
        lambda: client.tree.rename(a, name),
        lambda: client.tree.merge([a, b]),
        lambda: client.tree.split(a, rng.choice([2, 3]), nest=rng.random() < 0.5),
        lambda: client.tree.move_items(items, a),
        lambda: client.tree.move_items(items, a, new=name),
        lambda: client.tree.move_node(a, b),
        lambda: client.tree.release(a),
        lambda: client.tree.pin(a, rng.random() < 0.5),
    ]
    try:
        rng.choice(edits)()
    except LikewiseError as error:
        if error.code.name not in ("INVALID_ARGUMENT", "FAILED_PRECONDITION"):
            raise
        random_edit(client, rng)


def structure(client):
    return {node.id: (node.parent, node.items) for node in checked(client).values()}


@pytest.mark.parametrize("seed", range(2))
def test_any_run_of_edits_is_undone_step_by_step(stocked, seed):
    rebuild(stocked, width=3)
    rng, states = random.Random(seed), []
    for _ in range(20):
        states.append(structure(stocked))
        random_edit(stocked, rng)
    assert len(list(stocked.tree.edits())) == 20
    for state in reversed(states):
        stocked.tree.undo()
        assert structure(stocked) == state
    assert not list(stocked.tree.edits())


@pytest.mark.parametrize("seed", range(2))
def test_edits_rebuilds_and_undos_in_any_order_keep_the_tree_whole(stocked, seed):
    rng, everything = random.Random(seed), {item.id for item in products()}
    for step in range(24):
        if step < 12:
            random_edit(stocked, rng)
        else:
            stocked.tree.undo()
        if step % 4 == 3:
            rebuild(stocked, width=rng.choice([2, 3, 9]), fresh=True)
        assert checked(stocked)["root"].items == everything


def test_edits_survive_a_rebuild_to_another_shape(stocked):
    leaves = leaf_of(stocked)
    discs, bars, triangles = (leaves[f"{shape}-red-0"] for shape in ("disc", "bars", "triangle"))
    stocked.tree.merge([discs, bars], "Odd couple")
    mine = stocked.tree.move_items(["disc-blue-1", "bars-blue-1"], "root", new="Mine").node_id
    stocked.tree.move_node(mine, triangles)
    before = checked(stocked)
    rebuild(stocked, depth=1, width=2, method="average")
    after = checked(stocked)
    assert after[discs] == before[discs]
    assert after[mine] == before[mine]
    assert (after[discs].name, after[mine].parent) == ("Odd couple", triangles)


def test_a_named_leaf_is_not_cut_up_until_it_is_handed_back(stocked):
    rebuild(stocked, depth=1, width=2)
    large = stocked.tree.node().children[0].id
    stranger = min(checked(stocked)["root"].items - checked(stocked)[large].items)
    stocked.tree.rename(large, "Electronics")
    stocked.tree.move_items([stranger], large)
    before = checked(stocked)[large]
    assert rebuild(stocked, depth=3, width=9).confirmed_count == 1
    assert checked(stocked)[large] == before
    stocked.tree.release(large)
    tree = rebuild(stocked, fresh=True)
    assert (tree.confirmed_count, tree.settled_leaf_count) == (0, 0)
    assert before.items not in [node.items for node in checked(stocked).values() if node.is_leaf]


def test_an_edit_says_what_it_really_did(stocked):
    leaf = leaf_of(stocked)["disc-red-0"]
    with pytest.raises(LikewiseError, match="nothing would move"):
        stocked.tree.move_items(["disc-red-0"], "root")
    assert stocked.tree.move_items(["disc-red-0"], leaf).description.startswith("Confirmed")
    said = stocked.tree.move_items(["bars-red-0"], leaf, new="Odd").description
    assert f"now in its new “{stocked.tree.paths(['disc-red-0'])['disc-red-0'][-1].name}”" in said


def test_a_pinned_node_stays_and_still_receives_items(stocked):
    node = leaf_of(stocked)["bars-blue-1"]
    stocked.tree.pin(node)
    before = checked(stocked)[node]
    stocked.items.ingest([NewItem("late", [photo("bars", "blue", 1)])])
    stocked.operations.settle()
    rebuild(stocked, width=2)
    assert checked(stocked)[node] == before._replace(items=before.items | {"late"})


def test_undoing_a_split_takes_later_items_along(stocked):
    node = leaf_of(stocked)["bars-blue-1"]
    before = checked(stocked)[node].items
    stocked.tree.split(node, nest=True)
    stocked.items.ingest([NewItem("late", [photo("bars", "blue", 1)])])
    stocked.items.delete(["bars-blue-1"])
    stocked.operations.settle()
    stocked.tree.undo()
    after = checked(stocked)[node]
    assert after.is_leaf
    assert after.items == before - {"bars-blue-1"} | {"late"}


def delete(client, item):
    client.items.delete([item])
    client.operations.settle()
    assert item not in leaf_of(client)


def bring_back(client, item):
    client.items.ingest([product for product in products() if product.id == item])
    client.operations.settle()
    return checked(client)[leaf_of(client)[item]]


def test_an_id_that_returns_regains_the_leaf_that_a_person_chose(stocked):
    bars = leaf_of(stocked)["bars-blue-1"]
    stocked.tree.move_items(["disc-red-0"], bars)
    stocked.tree.publish()
    delete(stocked, "disc-red-0")
    rebuild(stocked, depth=1, width=2, fresh=True)
    assert bring_back(stocked, "disc-red-0").id == bars
    assert leaf_of(stocked, published=True)["disc-red-0"] == bars
    rebuild(stocked, depth=1, width=3, fresh=True)
    assert leaf_of(stocked)["disc-red-0"] == bars


def test_a_settled_leaf_stays_while_it_is_empty(stocked):
    mine = stocked.tree.move_items(["disc-red-0"], "root", new="Mine").node_id
    stocked.tree.rename(mine, "Seasonal")
    delete(stocked, "disc-red-0")
    rebuild(stocked)
    assert checked(stocked)[mine].items == set()
    assert bring_back(stocked, "disc-red-0") == (mine, "Seasonal", "root", {"disc-red-0"}, True)


@pytest.mark.parametrize("undos", range(3))
def test_merges_and_undos_apply_to_an_item_that_is_away(stocked, undos):
    leaves = leaf_of(stocked)
    homes = [leaves[item] for item in ("triangle-red-0", "bars-blue-1", "disc-red-0")]
    stocked.tree.move_items(["disc-red-0"], homes[1])
    delete(stocked, "disc-red-0")
    stocked.tree.merge(homes[:2])
    for _ in range(undos):
        stocked.tree.undo()
    assert bring_back(stocked, "disc-red-0").id == homes[undos]


def test_a_move_teaches_the_metric_until_it_is_undone(stocked, system):
    leaves = leaf_of(stocked)
    stocked.tree.move_items(["disc-red-0"], leaves["bars-red-0"])
    assert {(t.anchor, leaves[t.near], leaves[t.far]) for t in triplets(system, stocked)} == {
        ("disc-red-0", leaves["bars-red-0"], leaves["disc-red-0"])
    }
    stocked.tree.undo()
    assert not triplets(system, stocked)


def test_a_retried_edit_happens_once_and_a_stale_undo_not_at_all(stocked):
    nodes = [child.id for child in stocked.tree.node().children[:2]]
    request = pb.EditTreeRequest(merge=pb.MergeNodes(node_ids=nodes), request_id="once")
    first = stocked.rpc.hierarchy.EditTree(request)
    assert stocked.rpc.hierarchy.EditTree(request) == first
    stocked.tree.pin("root")
    with pytest.raises(LikewiseError, match="Pinned") as failure:
        stocked.rpc.hierarchy.UndoEdit(pb.UndoEditRequest(edit_version=first.edit.version))
    assert failure.value.code == grpc.StatusCode.ABORTED
    assert len(list(stocked.tree.edits())) == 2


def test_the_command_line_shapes_the_tree(stocked, likewise):
    a, b, c = (child.id for child in stocked.tree.node().children[:3])
    for command in [
        ("split", a, "--nest"),
        ("merge", b, c, "--name", "Joined"),
        ("move", b, "--to", a),
        ("move-items", "disc-red-0", "--to", "root", "--new", "Solo"),
        ("pin", b),
        ("rename", b, "Mistake"),
        ("undo",),
    ]:
        assert likewise("tree", *command).exit_code == 0
    shown = likewise("tree", "show").stdout
    assert "    Joined (pinned)" in shown
    assert "Solo" in shown
