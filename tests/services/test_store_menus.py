"""Which of a store's categories a product joins and leaves."""

import pytest

from likewise.v1 import hierarchy_pb2 as pb
from likewise_formats.exports import Update
from likewise_formats.products import Product
from likewise_tagging.store_menus import StoreMenu

GIVEN, CONFIRMED, PREDICTED = pb.STANDING_GIVEN, pb.STANDING_CONFIRMED, pb.STANDING_PREDICTED
SHOP = ["Wear > HATS", "Wear > Shoes", "Wear > Coats", "Wear > Bags", "Home > Mugs", "Sale"]


def node(name, parent="root", *sources, settled=True, **more):
    return pb.TreeNode(
        id=name, parent_id=parent, name=name, settled=settled, shop_categories=sources, **more
    )


NODES = [
    pb.TreeNode(id="root"),
    node("Wear", "root", "wear"),
    node("Hats", "Wear", "wear > hats"),
    node("Footwear", "Wear", "wear > shoes"),
    node("Coats", "Wear", "wear > coats"),
    node("Parkas", "Wear", "wear > coats"),
    node("Other Wear", "Wear", "wear", rest=True),
    node("-20%", "Wear", settled=False),
    node("Shoes (New)", settled=False),
    node("Boots", "Shoes (New)"),
    node("Mugs", "root", "home > mugs"),
]


def filed(own, leaf, standing, proposed=False):
    nodes, path = {each.id: each for each in NODES}, []
    while leaf != "root":
        path.insert(0, nodes[leaf])
        leaf = nodes[leaf].parent_id
    menu = StoreMenu(NODES, {"sale": True}, [text.split(" > ") for text in SHOP], proposed)
    update, own = Update(Product("p")), [text.split(" > ") for text in own]
    menu.file(update, own, pb.Placement(path=path, standing=standing))
    after = [path for path in own if not update.leaves(path)] + update.joins(own)
    return [" > ".join(path) for path in after], update


@pytest.mark.parametrize(
    ("own", "leaf", "standing", "after"),
    [
        (["Wear > HATS", "Sale"], "Hats", GIVEN, ["Wear > HATS", "Sale"]),
        (["Sale"], "Hats", PREDICTED, ["Sale", "Wear > HATS"]),
        (["Sale", "Wear > Coats"], "Hats", CONFIRMED, ["Sale", "Wear > HATS"]),
        (["Wear", "Wear > Coats"], "Hats", CONFIRMED, ["Wear", "Wear > HATS"]),
        (["Wear", "Wear > Coats"], "Mugs", CONFIRMED, ["Mugs"]),
        (["Wear > Coats", "Wear > Bags"], "Hats", CONFIRMED, ["Wear > Bags", "Wear > HATS"]),
        (["Wear > Coats", "Wear > HATS"], "Hats", CONFIRMED, ["Wear > Coats", "Wear > HATS"]),
        (["Wear"], "Hats", CONFIRMED, ["Wear", "Wear > HATS"]),
        (["Wear"], "Other Wear", GIVEN, ["Wear"]),
        (["Wear > Shoes"], "Footwear", GIVEN, ["Wear > Footwear"]),
        (["Wear > HATS", "Wear > Shoes"], "Hats", GIVEN, ["Wear > HATS", "Wear > Footwear"]),
        (["Wear > Coats"], "Parkas", GIVEN, ["Wear > Parkas"]),
        (["Home > Mugs"], "Mugs", GIVEN, ["Mugs"]),
        # The shop moved it after this tree was published.
        (["Wear > Bags"], "Hats", GIVEN, ["Wear > Bags"]),
        ([], "-20%", PREDICTED, ["Wear"]),
        ([], "Shoes (New)", PREDICTED, []),
        (["Wear > Bags"], "Boots", CONFIRMED, ["Wear > Bags", "Boots"]),
    ],
)
def test_a_product_ends_up_where_the_menu_has_it(own, leaf, standing, after):
    paths, update = filed(own, leaf, standing)
    assert paths == after and not update.held_back


def test_proposed_groups_are_exported_only_on_request():
    assert filed([], "-20%", PREDICTED, proposed=True)[0] == ["Wear > -20%"]
    assert filed([], "Boots", CONFIRMED, proposed=True)[0] == ["Shoes (New) > Boots"]


def test_a_prediction_never_replaces_the_shops_category():
    paths, update = filed(["Wear > Coats"], "Hats", PREDICTED)
    assert paths == ["Wear > Coats"] and "only predicted" in update.held_back[0]


def test_only_a_persons_move_makes_a_category_wrong():
    assert filed(["Wear > Coats"], "Hats", CONFIRMED)[1].wrong == [["Wear", "Coats"]]
    assert not filed(["Wear > Shoes"], "Footwear", GIVEN)[1].wrong
