import numpy as np
import pytest

from likewise_core.arrays import no_progress
from likewise_core.standards.categories import NONE, Standard
from likewise_core.standards.mapping import Group, Mapper, Products
from likewise_core.standards.mentions import Mentions
from likewise_core.standards.scores import Scorer


def mapper(paths, groups):
    standard = Standard(paths, [tuple(path.split(" > ")) for path in paths])
    groups = [
        Group([name], len(titles), Products(titles, None), np.ones(1, np.float32))
        for name, titles in groups.items()
    ]
    return Mapper(Scorer(standard, None, None), groups, no_progress)


def test_a_list_may_leave_out_ancestors():
    standard = Standard("abc", [("A",), ("A", "B", "C"), ("D", "E")])
    assert standard.parents.tolist() == [NONE, 0, NONE]
    assert standard.lineage.toarray().tolist() == [[1, 0, 0], [1, 1, 0], [0, 0, 1]]
    assert standard.inherited(np.array([2.0, 1, 0])).tolist() == [2, 2, 0]


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("Acme coffee cup", "Coffee & Tea Cups"),
        ("Acme ground coffee", "Coffee"),
        ("Oak coffee table with drawer", "Tables"),
        ("Cotton bedsheet", "Bed Sheets"),
        ("AA battery", "Batteries"),
    ],
)
def test_a_title_mentions_the_name_of_its_noun_most(title, name):
    names = ["Coffee & Tea Cups", "Coffee", "Tables", "Drawers", "Bed Sheets", "Batteries", "&"]
    assert names[Mentions(names)([title]).argmax()] == name


@pytest.mark.parametrize(("other", "expected"), [("Guitars", 1), ("Printers", 4)])
def test_the_rest_of_the_catalog_decides_between_namesakes(other, expected):
    paths = ["Music", "Music > Keyboards", "Music > Guitars"]
    paths += ["Computers", "Computers > Keyboards", "Computers > Printers"]
    groups = {"Keyboards": ["Acme keyboard"], other: [f"Acme {other}"]}
    proposal = mapper(paths, groups).proposal(0)
    assert (proposal.category, proposal.alternatives[0]) == (expected, 5 - expected)


def test_a_product_stays_in_a_category_that_suits_it_better_than_any_below():
    paths = ["Home", "Home > Lamps", "Home > Lamps > Lamp Shades", "Home > Rugs"]
    mixed = mapper(paths, {"Light": ["Brass lamp", "Linen lamp shade"]})
    assert mixed.proposal(0).is_mixed
    assert mixed.categories(0, Products(["Desk lamp", "Red lampshade"], None)).tolist() == [1, 2]


def test_without_titles_the_name_decides_and_without_either_nothing_is_proposed():
    mapped = mapper(["Hats", "Shoes"], {"Shoes": ["", ""], "Group 7": [""]})
    assert [mapped.proposal(number).category for number in (0, 1)] == [1, NONE]


def test_the_name_above_decides_where_the_list_lacks_the_groups_own():
    paths = ["Food", "Food > Bread", "Food > Cheese", "Food > Cheese Graters", "Food > Chard"]
    standard = Standard(paths, [tuple(path.split(" > ")) for path in paths])
    group = Group(["Cheese", "Cheddar"], 1, Products(["Mature Cheddar"], None), np.ones(1))
    assert Mapper(Scorer(standard, None, None), [group], no_progress).proposal(0).category == 2


def test_a_name_is_half_said_if_the_texts_have_only_some_of_its_words():
    said = Mentions(["Ties", "Tie Clips", "Silk Ties", "Hats"]).half_said(["Red tie", "Silk scarf"])
    assert (said > 0.01).tolist() == [False, True, False, False]
