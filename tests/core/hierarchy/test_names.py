from likewise_core.hierarchy.names import (
    name_nodes,
    terms_of,
    with_distinct_names,
    with_numbering_from,
)
from likewise_core.hierarchy.outline import ROOT, Node, Outline


def names(*groups, first=None):
    nodes = [Node(i + 1, ROOT) for i in range(len(groups))]
    outline = Outline.empty().with_nodes(nodes).changed(1, **(first or {}))
    samples = {i + 1: group for i, group in enumerate(groups)}
    named = name_nodes(outline, samples, {i: len(group) for i, group in samples.items()})
    return [named.nodes[node.id].name for node in nodes]


def titled(*titles):
    return [terms_of(title) for title in titles for _ in range(3)]


def test_a_word_that_all_siblings_share_names_none_of_them():
    boots, bags = titled("Acme red boots", "Acme boot 42"), titled("Acme red bag", "Acme blue bag")
    assert names(boots, bags) == ["Boots", "Bag"]


def test_a_category_beats_a_tag_which_beats_a_title():
    full = terms_of("Zephyr", ["colour:olive"], [["Coats"]])
    tagged, flagged = terms_of("Orion", ["colour:navy"]), terms_of(tags=["eco:yes"])
    assert names([full] * 3, [tagged] * 3, [flagged] * 3) == ["Coats", "Navy", "Eco:yes"]


def test_a_listed_word_beats_them_all():
    assert names([terms_of(categories=[["Sale"]], word="hat")] * 3, titled("x"))[0] == "Hat"


def test_words_that_always_come_together_stay_together():
    assert names(titled("Flip Flops", "red flip flops"), titled("boots"))[0] == "Flip Flops"


def test_a_mixed_node_gets_both_words():
    assert names(titled("hats", "hats", "caps"), titled("boots"))[0] == "Hats & Caps"


def test_namesakes_are_told_apart_by_a_second_word_or_else_a_number():
    def shirts(title):
        return [terms_of(title, categories=[["Shirts"]])] * 3

    assert names(shirts("linen"), shirts("wool"), titled("bags") * 9)[:2] == [
        "Shirts (Linen)",
        "Shirts (Wool)",
    ]
    assert names(shirts(""), shirts(""), titled("bags"))[:2] == ["Shirts 1", "Shirts 2"]


def test_a_persons_name_stays_and_is_not_given_twice():
    mine = {"name": "bags", "renamed": True}
    assert names(titled("boots"), titled("bags"), first=mine) == ["bags", "Bags 1"]


def test_with_no_words_nodes_are_numbered_by_level():
    outline = Outline.empty().with_nodes([Node(1, ROOT), Node(2, ROOT), Node(3, 2), Node(4, 2)])
    samples = {i: [terms_of(f"IMG_{i}{j}") for j in range(5)] for i in range(1, 5)}
    named = name_nodes(outline, samples, dict.fromkeys(samples, 5))
    assert [named.nodes[i].name for i in samples] == [
        "Group 1",
        "Group 2",
        "Group 2.1",
        "Group 2.2",
    ]


def test_numbered_names_follow_their_ancestor():
    nodes = [Node(1, ROOT, "Shoes"), Node(2, 1, "Group 2.1"), Node(3, 2, "Group 2.1.4")]
    outline = Outline.empty().with_nodes([*nodes, Node(4, 3, "Group 2.9", renamed=True)])
    followed = with_numbering_from(outline, 1, "Group 2")
    assert followed.names(4) == ["Shoes", "Shoes 1", "Shoes 1.4", "Group 2.9"]


def test_an_automatic_name_gives_way_to_a_persons():
    outline = Outline.empty().with_nodes([Node(1, ROOT, "Bags"), Node(2, ROOT, "bags", True)])
    assert [with_distinct_names(outline).names(i) for i in (1, 2)] == [["Bags 2"], ["bags"]]
