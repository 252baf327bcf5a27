from dataclasses import replace

import pytest

from likewise import LikewiseError, NewItem
from likewise.v1 import hierarchy_pb2 as pb
from likewise_hierarchy.draft_change import DraftChange
from likewise_hierarchy.trees import BUILD, REFILE, Lens
from likewise_hierarchy.views import Views
from likewise_runtime.tables import operations
from tests.photos import photo, products
from tests.taxonomies import checked, leaf_of, rebuild

PLACES = {"disc": "Men > Round", "triangle": "Women > Round", "bars": "Women > Striped"}
GIVEN, PREDICTED, CONFIRMED = pb.STANDING_GIVEN, pb.STANDING_PREDICTED, pb.STANDING_CONFIRMED


def item(item_id, *categories):
    shape, colour, seed = item_id.split("-")
    paths = [category.split(" > ") for category in categories]
    return NewItem(item_id, [photo(shape, colour, int(seed))], categories=paths)


def places(client, *ids, published=False):
    found = client.tree.placements(ids, published=published)
    return [(" > ".join(node.name for node in at.path), at.standing) for at in found]


def ingest(client, *items):
    client.items.ingest(items)
    client.operations.settle()


@pytest.fixture
def shop(client):
    """Every fourth product has no category but "Sale", and one is misfiled. The metric is held."""
    items = {p.id: item(p.id, "Sale > Men > All", PLACES[p.id.split("-")[0]]) for p in products()}
    items |= {i: item(i, "Sale") for i in items if i.endswith("-3")}
    ingest(client, *(items | {"bars-red-0": item("bars-red-0", "Men > Round")}).values())
    client.metrics.roll_back(0)
    client.operations.wait(client.tree.adopt())
    return client


def test_categories_become_the_menu_and_blanks_are_filed(shop, likewise):
    tree = shop.tree.get()
    assert (tree.given_count, tree.predicted_count, tree.settled_leaf_count) == (27, 9, 3)
    assert {node.name for node in shop.tree.node().children} == {"Men", "Women"}
    for shape, place in PLACES.items():
        ids = f"{shape}-blue-0", f"{shape}-blue-3"
        assert places(shop, *ids) == [(place, GIVEN), (place, PREDICTED)]
    before = checked(shop)
    rebuild(shop, depth=1, width=2, fresh=True)
    assert checked(shop) == before
    assert places(shop, "bars-red-0") == [("Men > Round", GIVEN)]
    (doubted,) = shop.tree.review("misfiled")
    assert (doubted.item_id, doubted.other_path) == ("bars-red-0", ["Women", "Striped"])
    assert "Women > Striped" in likewise("tree", "review").stdout
    assert "Left as collections: Sale\n" in likewise("tree", "adopt").stdout
    shop.tree.move_items([doubted.item_id], doubted.node_id)
    shop.operations.settle()
    assert not list(shop.tree.review("misfiled"))


def test_the_menu_follows_the_feed_but_people_come_first(shop):
    leaves = leaf_of(shop)
    shop.tree.rename(leaves["disc-red-0"], "Circles")
    shop.tree.move_items(["disc-red-1"], leaves["bars-blue-0"])
    shop.tree.publish()
    ingest(
        shop,
        item("disc-red-7", "Men > Round"),
        item("bars-red-7"),
        item("disc-red-1", "Women > Round"),
        item("disc-red-2", "Women > Round"),
        item("bars-red-0"),
    )
    ids = "disc-red-7", "bars-red-7", "disc-red-1", "disc-red-2"
    for published in (False, True):
        assert places(shop, *ids, published=published) == [
            ("Men > Circles", GIVEN),
            ("Women > Striped", PREDICTED),
            ("Women > Striped", CONFIRMED),
            ("Women > Round", GIVEN),
        ]
    assert places(shop, "bars-red-0") == [("Women > Striped", PREDICTED)]
    ingest(shop, item("disc-red-8", "Men > Round > Large"), item("disc-red-9", "Kids"))
    assert places(shop, "disc-red-8", "disc-red-9") == [
        ("Men > Circles > Large", GIVEN),
        ("Kids", GIVEN),
    ]
    (rest,) = shop.tree.placements(["disc-red-0"])
    assert (rest.path[-2].name, rest.standing) == ("Circles", GIVEN)


def test_a_person_says_which_branches_are_collections(shop):
    assert [(b.path.levels[0], b.collection) for b in shop.tree.categories(max_depth=1)] == [
        ("Men", False),
        ("Sale", True),
        ("Women", False),
    ]
    with pytest.raises(LikewiseError, match="feed puts"):
        shop.tree.release(leaf_of(shop)["bars-blue-0"])
    with pytest.raises(LikewiseError, match="no product has the category 'Kids'"):
        shop.tree.adopt(collections=["Kids"])
    shop.operations.wait(shop.tree.adopt(collections=["women > striped"]))
    assert "Striped" not in {node.name for node in shop.tree.nodes() if node.settled}
    assert places(shop, "bars-blue-0")[0][1] == PREDICTED


def test_strangers_are_offered_a_category_and_a_mixed_leaf_a_split(client):
    titles = {"disc": "Dinner plate", "triangle": "Camping tent", "bars": "Garden fence"}

    def stock(shape, *category):
        own = (p for p in products() if p.id.startswith(shape))
        return [replace(p, title=titles[shape], categories=[category] * len(category)) for p in own]

    ingest(client, *stock("disc", "Things"), *stock("triangle", "Things"))
    client.operations.wait(client.tree.adopt())
    ingest(client, *stock("bars"))
    offers = client.tree.offers()
    assert [(node.name, node.size) for node in offers.new_categories] == [("Garden Fences", 12)]
    (split,) = offers.splits
    assert sorted(split.part_names) == ["Camping Tents", "Dinner Plates"]
    client.tree.split(split.node.id, nest=True)
    ingest(client, replace(item("triangle-red-7", "Things"), title="Camping tent"))
    assert places(client, "triangle-red-7") == [("Things > Camping Tents", GIVEN)]


def test_every_published_version_can_be_compared_and_restored(stocked, likewise):
    with pytest.raises(LikewiseError, match="no product has a category"):
        stocked.tree.adopt()
    stocked.metrics.roll_back(0)
    stocked.tree.move_items(["disc-red-0"], "root", new="Picks")
    first, exported = stocked.tree.publish().version, stocked.tree.export()
    stocked.tree.undo()
    stocked.tree.move_items(["bars-red-0"], "root", new="Later")
    second = stocked.tree.publish().version
    assert stocked.tree.export(version=first) == exported
    assert {m.item_id for m in stocked.tree.moved_items(first, second)} == {
        "disc-red-0",
        "bars-red-0",
    }

    stocked.tree.rename(leaf_of(stocked)["bars-red-0"], "Unpublished")
    stocked.items.delete(["bars-blue-0"])
    ingest(stocked, item("bars-blue-7"))
    assert "Picks" in likewise("tree", "diff", "--from", first, "--to", second).stdout
    assert "was published" in likewise("tree", "versions").stdout
    assert likewise("tree", "restore", first).exit_code == 0
    stocked.operations.settle()
    assert places(stocked, "disc-red-0") == [("Picks", CONFIRMED)]
    assert not list(stocked.tree.moved_items(first))
    assert set(leaf_of(stocked)) == {product.id for product in stocked.items.all()}
    draft, *published = stocked.tree.versions()
    assert [(v.version, v.published) for v in published] == [(second, True), (first, False)]
    with pytest.raises(LikewiseError, match=f"restore version {draft.version}"):
        stocked.tree.undo()
    stocked.operations.wait(stocked.tree.restore(draft.version))
    assert places(stocked, "bars-red-0") == [("Unpublished", CONFIRMED)]
    assert places(stocked, "disc-red-0")[0][1] == PREDICTED


def test_names_alone_place_products_until_the_paths_are_taken_back(client, likewise, tmp_path):
    titles = {"disc": "Dinner plate", "triangle": "Camping tent", "bars": "Garden fence"}
    ingest(client, *(replace(p, title=titles[p.id.split("-")[0]]) for p in products(each=2)))
    (tmp_path / "menu.txt").write_text("Kitchen\n  Plates and bowls\n  Kettles\n")
    assert (
        likewise("tree", "add", "Outdoors > Tents", "--file", tmp_path / "menu.txt").exit_code == 0
    )
    assert places(client, "disc-red-0", "triangle-red-0") == [
        ("Kitchen > Plates and bowls", PREDICTED),
        ("Outdoors > Tents", PREDICTED),
    ]
    assert client.tree.get().settled_leaf_count == 3
    client.tree.undo()
    client.operations.settle()
    assert not any(node.settled for node in client.tree.nodes())
    assert len(leaf_of(client)) == 18


def test_items_are_refiled_without_waiting_for_a_build(stocked, system):
    stocked.metrics.roll_back(0)
    stocked.operations.settle()
    context, lens = system.contexts["hierarchy"], Lens(stocked.catalog, "default")
    with context.lock(*lens):
        with Views(context).reading(lens) as (sql, view):
            change = DraftChange(context, sql, lens, view)
            for shape in PLACES:
                leaf = change.leaf_at(["Shapes", shape])
                change.confirm({f"{shape}-{colour}-0": leaf for colour in ("red", "green", "blue")})
            change.finish()
        with context.write() as tx:
            version = change.write(tx, sorting=True)
            tx.sql.execute(operations.delete().filter_by(catalog=stocked.catalog, kind=BUILD))
    (started,) = stocked.operations.list(REFILE)
    stocked.operations.wait(started)
    assert places(stocked, "bars-red-2") == [("Shapes > bars", PREDICTED)]
    tree = stocked.tree.get()
    assert (tree.version, tree.confirmed_count, tree.settled_leaf_count) == (version, 9, 3)
