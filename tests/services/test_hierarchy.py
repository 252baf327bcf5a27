import json
import random
from dataclasses import replace
from xml.etree import ElementTree

import grpc
import numpy as np
import pytest
import sqlalchemy as sa
from scipy.cluster import hierarchy

from likewise import Client, LikewiseError, NewItem
from likewise.answers import NewAnswer
from likewise.v1 import hierarchy_pb2 as pb
from likewise.v1.embedding_pb2 import EmbedTextRequest
from likewise_cli.system import System
from likewise_core.encoders import IMAGE_TEXT
from likewise_hierarchy import tables
from likewise_runtime.settings import Settings
from tests.photos import SHAPES, photo, products
from tests.taxonomies import checked, leaf_of, rebuild
from tests.text_model import tiny_text_model

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def labelled(client):
    client.items.ingest(products(tagged=True))
    client.operations.settle()
    return client


def test_the_tree_holds_every_item_once_and_parts_the_shapes(labelled):
    nodes = checked(labelled)
    assert nodes["root"].items == {item.id for item in products()}
    for child in labelled.tree.node().children:
        (shape,) = {item.split("-")[0] for item in nodes[child.id].items}
        assert shape in child.name.lower()
        assert set(child.representative_item_ids) <= nodes[child.id].items
        assert len(child.representative_item_ids) == min(6, child.size)


@pytest.mark.parametrize("count", range(4))
def test_tiny_catalogs_export(client, likewise, tmp_path, count):
    items = products()[:count]
    client.items.ingest(items)
    for kind in ("tree", "linkage", "dendrogram"):
        assert likewise("export", kind, "--output", tmp_path / kind).exit_code == 0
    root = json.loads((tmp_path / "tree").read_text())
    assert (root["size"], sorted(root["items"])) == (count, sorted(item.id for item in items))
    assert np.load(tmp_path / "linkage")["linkage"].shape == (max(0, count - 1), 4)
    assert len(ElementTree.parse(tmp_path / "dendrogram").findall(f"{SVG}image")) == count


def test_later_items_are_placed_and_deleted_ones_vanish_without_a_rebuild(stocked):
    version = stocked.tree.publish().version
    before = leaf_of(stocked)
    stocked.items.ingest([NewItem("late", [photo("bars", "blue", 1)])])
    stocked.items.delete(["disc-red-0"])
    stocked.operations.settle()
    expected = before | {"late": before["bars-blue-1"]}
    del expected["disc-red-0"]
    for published in (False, True):
        assert leaf_of(stocked, published) == expected
        assert stocked.tree.get(published=published).version == version


def test_an_item_with_a_new_photo_is_placed_again(stocked):
    stocked.items.ingest([NewItem("disc-red-0", [photo("bars", "blue", 1)])])
    stocked.operations.settle()
    leaves = leaf_of(stocked)
    assert leaves["disc-red-0"] == leaves["bars-blue-1"]


def test_a_catalog_that_outgrows_its_tree_gets_a_new_one(client):
    for shapes in (SHAPES[:1], SHAPES):
        client.items.ingest(item for item in products() if item.id.startswith(shapes))
        client.operations.settle()
    for node in checked(client).values():
        assert node.id == "root" or len({item.split("-")[0] for item in node.items}) == 1


def test_an_emptied_catalog_starts_again(stocked):
    stocked.tree.publish()
    stocked.items.delete([item.id for item in products()])
    stocked.operations.settle()
    assert stocked.tree.export(published=True)["items"] == stocked.tree.export()["items"] == []
    stocked.items.ingest(products(each=1))
    stocked.operations.settle()
    assert len(leaf_of(stocked)) == len(leaf_of(stocked, published=True)) == 9


def test_items_that_come_and_go_during_builds_are_not_lost(stocked):
    builds = [stocked.tree.build(fresh=True) for _ in range(6)]
    late = products(each=1, first=9)[:6]
    for item, old in zip(late, products(), strict=False):
        stocked.items.ingest([item])
        stocked.items.delete([old.id])
    for build in builds:
        stocked.operations.wait(build)
    stocked.operations.settle()
    assert set(leaf_of(stocked)) == {item.id for item in stocked.items.all()}


@pytest.mark.parametrize("method", ["ward", "complete"])
def test_the_linkage_is_scipys_for_all_current_items(stocked, likewise, tmp_path, method):
    assert likewise("tree", "build", "--method", method).exit_code == 0
    stocked.items.ingest([NewItem("007", [photo(seed=77)])])
    stocked.items.delete(["disc-red-0"])
    likewise("export", "linkage", "--output", tmp_path / "z.npz")
    exported = np.load(tmp_path / "z.npz")
    ids, vectors = stocked.search.vectors()
    assert sorted(exported["ids"]) == sorted(ids)
    rows = [ids.index(item) for item in exported["ids"]]
    np.testing.assert_allclose(exported["linkage"], hierarchy.linkage(vectors[rows], method))


def test_settings_are_kept_and_old_drafts_are_not(stocked, system):
    for _ in range(2):
        stocked.tree.publish()
        rebuild(stocked, depth=2, width=2)
    assert rebuild(stocked).settings == pb.TreeSettings(method="ward", depth=2, width=2)
    assert {(n.depth, n.child_count) for n in stocked.tree.nodes()} == {(0, 2), (1, 2), (2, 0)}
    stocked.operations.settle()
    context = system.contexts["hierarchy"]
    with context.read() as sql:
        ids = list(sql.scalars(sa.select(tables.trees.c.id).filter_by(catalog=stocked.catalog)))
        orphans = ~tables.placements.c.tree.in_(sa.select(tables.trees.c.id))
        assert not sql.execute(tables.placements.select().where(orphans)).all()
    assert len(ids) == 3
    assert len(list(context.blobs.list(context.blob_prefix(stocked.catalog)))) == 1


def test_a_published_tree_stays_and_the_diff_tells_what_would_change(stocked, likewise):
    stocked.tree.publish()
    frozen = stocked.tree.export(published=True)
    assert "nothing would change" in likewise("tree", "diff").stdout
    leaves = leaf_of(stocked)
    source, target = leaves["disc-red-0"], leaves["bars-red-0"]
    stocked.tree.move_items(["disc-red-0"], target)
    stocked.tree.rename(target, "Stripes")
    changes = {change.node_id: change for change in stocked.tree.changes()}
    assert (changes[source].items_lost, changes[target].items_gained) == (1, 1)
    assert changes[target].renamed
    assert [(m.item_id, m.draft_path[-1]) for m in stocked.tree.moved_items()] == [
        ("disc-red-0", "Stripes")
    ]
    assert "Stripes" in likewise("tree", "diff").stdout
    assert likewise("tree", "publish", "--version", 1).exit_code == 1
    rebuild(stocked, width=2)
    assert stocked.tree.export(published=True) == frozen
    assert likewise("tree", "publish").exit_code == 0
    assert stocked.tree.export(published=True) == stocked.tree.export()


def test_a_misfiled_item_is_a_disagreement(labelled, likewise):
    assert not list(labelled.tree.disagreements())
    misfiled = NewItem("disc-red-0", [photo()], categories=[["Shapes", "Bars"]])
    labelled.items.ingest([misfiled])
    assert "disc-red-0" in likewise("tree", "disagreements").stdout
    (found,) = labelled.tree.disagreements()
    assert found.item_ids == ["disc-red-0"]
    assert (found.category.levels[-1], found.usual_category.levels[-1]) == ("Bars", "Disc")


def test_names_follow_new_tags(stocked):
    node = stocked.tree.node().children[0]
    assert node.name.startswith("Group ")
    stocked.items.accept_tag("Coasters", list(stocked.tree.items(node.id)))
    stocked.operations.settle()
    assert stocked.tree.node(node.id).node.name == "Coasters"


def titled(**kinds):
    return [replace(item, title=kinds[item.id.split("-")[0]]) for item in products()]


def test_a_kind_is_one_group_and_new_titles_alone_renew_its_name(client):
    client.items.ingest(titled(disc="Plate", triangle="Tent", bars="Fence"))
    client.operations.settle()
    before = checked(client)
    assert {node.name for node in before.values()} == {"All items", "Plates", "Tents", "Fences"}
    rebuild(client)
    assert checked(client) == before
    client.items.ingest(titled(disc="Coaster", triangle="Tent", bars="Fence"))
    client.operations.settle()
    assert checked(client)[leaf_of(client)["disc-red-0"]].name == "Coasters"

    ran = {operation.id for operation in client.operations.list()}
    client.items.patch({"disc-red-0": {"price": 9, "brand": "Coaster"}})
    client.operations.settle()
    assert {operation.id for operation in client.operations.list()} == ran


def test_products_without_a_photo_are_placed_drawn_and_exported(client):
    titles = [f"{c} {kind}" for kind in ("coffee mug", "wool sweater") for c in "ABCDEFGH"]
    client.items.ingest((NewItem(t, [], title=t) for t in titles), without_photos=True)
    client.operations.settle()
    assert {n.name for n in client.tree.node().children} == {"Coffee Mugs", "Sweaters"}
    before = client.tree.linkage()[1]
    client.items.ingest([NewItem(titles[0], [], title="Z wool sweater")], without_photos=True)
    client.operations.settle()
    leaves = leaf_of(client)
    assert leaves[titles[0]] == leaves[titles[-1]] != leaves[titles[1]]
    assert not np.array_equal(client.tree.linkage()[1], before)
    picture = ElementTree.fromstring(client.tree.dendrogram_svg())
    assert titles[1] in [title.text for title in picture.iter(f"{SVG}title")]


def test_nodes_are_named_from_a_word_list_until_it_is_dropped(tmp_path):
    words = ["red disc", "blue bars", "green triangle"]
    settings = Settings(home=tmp_path / "home", text_model=str(tiny_text_model(tmp_path / "text")))
    with System(settings) as system, Client(system.address) as client:
        client.items.ingest(products(each=2))
        client.operations.settle()
        client.operations.wait(client.tree.name_from(words))
        assert rebuild(client, width=3).words == words
        images = system.contexts["hierarchy"].features("default", encoders=IMAGE_TEXT)
        texts = client.rpc.embedding.EmbedText(EmbedTextRequest(texts=words)).vectors
        best = (images.main() @ np.array([text.values for text in texts]).T).argmax(axis=1)
        for child in client.tree.node().children:
            fitting = {words[best[images.row_of[item]]] for item in client.tree.items(child.id)}
            assert any(word in child.name.lower() for word in fitting)
        client.operations.wait(client.tree.name_from([]))
        assert {c.name for c in client.tree.node().children} == {"Group 1", "Group 2", "Group 3"}


def test_a_new_metric_redraws_the_draft_and_not_the_published_tree(stocked):
    stocked.tree.publish()
    first = checked(stocked)
    before, rng = leaf_of(stocked), random.Random(0)
    drawn = (rng.sample(sorted(before), 3) for _ in range(2000))
    by_colour = (t for t in drawn if t[0].split("-")[1] == t[1].split("-")[1] != t[2].split("-")[1])
    stocked.answers.add(NewAnswer(*triplet) for triplet in by_colour)
    stocked.operations.settle()
    assert stocked.tree.get().metric_version == stocked.metrics.live().version > 0
    for node in checked(stocked).values():
        assert not node.is_leaf or len({item.split("-")[1] for item in node.items}) == 1
    learned = stocked.metrics.live().version
    stocked.metrics.roll_back(0)
    stocked.operations.settle()
    assert checked(stocked) == first
    stocked.metrics.roll_back(learned)
    stocked.items.ingest([NewItem("late", [photo(seed=9)])])
    stocked.operations.settle()
    published = leaf_of(stocked, published=True)
    assert published.pop("late") in before.values()
    assert published == before


def test_pages_cover_a_node_once(stocked):
    request, seen = pb.ListNodeItemsRequest(page_size=5), []
    for _ in range(8):
        page = stocked.rpc.hierarchy.ListNodeItems(request)
        seen, request.page_token = [*seen, *page.item_ids], page.next_page_token
    assert not page.next_page_token
    assert sorted(seen) == sorted(item.id for item in products())


def test_the_picture_shows_names_as_text(stocked):
    name = '<script>"a" & b</script>'
    stocked.tree.rename(leaf_of(stocked)["disc-red-0"], name)
    stocked.items.ingest([NewItem("late", [photo(seed=9)])])
    stocked.operations.settle()
    picture = ElementTree.fromstring(stocked.tree.dendrogram_svg(max_tips=12))
    assert name in [text.text for text in picture.iter(f"{SVG}text")]
    assert len(picture.findall(f"{SVG}path")) == 11
    assert all(i.get("href").startswith("data:image/") for i in picture.iter(f"{SVG}image"))
    layout = stocked.rpc.hierarchy.GetDendrogram(pb.GetDendrogramRequest(max_tips=12))
    assert sum(tip.size for tip in layout.tips) == 37


def test_bad_requests_name_their_cause(stocked):
    trees, codes = stocked.tree, grpc.StatusCode
    for call, code, cause in [
        (lambda: trees.node("n999"), codes.NOT_FOUND, "no node 'n999'"),
        (lambda: trees.node("\0"), codes.INVALID_ARGUMENT, "NUL"),
        (lambda: stocked.using(lens="nope").tree.get(), codes.NOT_FOUND, "nope"),
        (lambda: stocked.using(catalog="nope").tree.export(), codes.NOT_FOUND, "nope"),
        (lambda: trees.export(published=True), codes.FAILED_PRECONDITION, "tree publish"),
        (lambda: trees.build(method="single"), codes.INVALID_ARGUMENT, "ward, complete"),
        (lambda: trees.build(depth=-1), codes.INVALID_ARGUMENT, "depth must be"),
        (lambda: trees.name_from(["hat"]), codes.FAILED_PRECONDITION, "LIKEWISE_TEXT_MODEL"),
        (lambda: trees.undo(), codes.FAILED_PRECONDITION, "no edit"),
        (lambda: trees.move_items(["ghost"], "root"), codes.NOT_FOUND, "ghost"),
        (lambda: trees.move_node("root", "n1"), codes.INVALID_ARGUMENT, "into itself"),
        (lambda: trees.split("n1", 99), codes.INVALID_ARGUMENT, "parts must be"),
        (lambda: trees.rename("", "x"), codes.INVALID_ARGUMENT, "name a node"),
    ]:
        with pytest.raises(LikewiseError, match=cause) as failure:
            call()
        assert failure.value.code == code
