import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise_core.hierarchy import edits
from likewise_core.hierarchy.categories import homes_of, place_of, source_of, with_categories
from likewise_core.hierarchy.outline import Outline


@pytest.mark.parametrize(
    ("categories", "decided", "place"),
    [
        ("Men; Men/Tops/Tees; Collections/Eco/Tees/Soft; Promotions/Men", {}, "Men/Tops/Tees"),
        ("Women/Tops; Men/Tops", {}, "Women/Tops"),
        ("Summer Sale/Hats; New Arrivals; What's New; All Products", {}, ""),
        ("All Products/Stock Pots", {}, "All Products/Stock Pots"),
        ("Outlet/Hats; Gifts/For Her/Hats", {"outlet": False, "gifts": True}, "Outlet/Hats"),
        ("Gifts/Cards", {"gifts": True, "gifts > cards": False}, "Gifts/Cards"),
    ],
)
def test_a_products_place_is_its_deepest_category_that_is_no_collection(categories, decided, place):
    paths = [path.split("/") for path in categories.split("; ")]
    assert "/".join(place_of(paths, decided)) == place


def test_a_merged_and_renamed_node_still_stands_for_its_categories():
    outline = with_categories(Outline.empty(), [("Hats",), ("Caps",), ("Rugs",)])
    hats, caps = outline.find(["hats"]), outline.find(["caps"])
    outline = edits.merge(outline, [hats, caps], "Headwear").outline
    assert with_categories(outline, [("Caps",), ("HATS",)]) == outline
    assert homes_of(outline)["caps"] == [hats]


PLACES = st.lists(st.lists(st.sampled_from("abAc"), min_size=1, max_size=3).map(tuple), max_size=8)


@settings(derandomize=True)
@given(PLACES, PLACES)
def test_every_place_gets_one_leaf_and_keeps_its_nodes_as_more_come(first, later):
    before = with_categories(Outline.empty(), first)
    after = with_categories(before, first + later)
    assert all(after.path(node) == before.path(node) for node in before.nodes)
    for place in first + later:
        (leaf,) = homes_of(after)[source_of(place)]
        assert after.find(place) in after.path(leaf)[-2:]
    assert with_categories(after, first + later) == after
