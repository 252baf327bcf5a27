import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise_core.hierarchy.names import (
    MAX_NAME,
    name_nodes,
    with_distinct_names,
    with_numbering_from,
)
from likewise_core.hierarchy.namesakes import without_namesakes
from likewise_core.hierarchy.outline import ROOT, Node, Outline
from likewise_core.hierarchy.taxonomy import Taxonomy
from likewise_core.hierarchy.terms import Vocabulary, Wording
from likewise_core.standards.categories import Standard


def name(taxonomy, wordings, standard=None):
    outline, vocabulary = taxonomy.outline, Vocabulary(wordings, standard=standard)
    samples = {
        node: [
            vocabulary.terms(wordings[row])
            for row in np.flatnonzero(np.isin(taxonomy.leaves, outline.leaves(node)))
        ]
        for node in outline.nodes
    }
    return name_nodes(outline, vocabulary, samples, {n: len(s) for n, s in samples.items()})


def tree_of(groups, parents=None):
    """The groups lie in the last nodes."""
    parents = parents or [ROOT] * len(groups)
    outline = Outline.empty().with_nodes(Node(i + 1, p) for i, p in enumerate(parents))
    leaves = np.repeat(np.arange(len(groups)) + len(parents) - len(groups) + 1, [*map(len, groups)])
    wordings = [Wording(w) if isinstance(w, str) else w for group in groups for w in group]
    return Taxonomy(outline, leaves), wordings


def names(*groups, first=None):
    taxonomy, wordings = tree_of(groups)
    taxonomy = taxonomy._replace(outline=taxonomy.outline.changed(1, **(first or {})))
    outline = name(taxonomy, wordings).outline
    return [outline.nodes[node].name for node in outline.children(ROOT)]


def filed(*path, title="", tags=()):
    return [Wording(title, tags=tags, categories=(path,))] * 3


ENGLISH = {
    "Mugs": ["Zorbo Ceramic Mug 350 ml", "Kwix Mug (Pack of 2) - Sale", "Zorbo Red Mug with Lid"],
    "Pizza Cutters": ["Zorbo Wheel Pizza Cutter", "Kwix Pizza Cutter, Steel"],
    "Laptop Batteries": ["Voltix X200 6 Cell Laptop Battery", "Ampo Laptop Battery for Dell"],
    "Towels": ["Kwix Cotton Set of Towels", "Zorbo Face Towel Set", "Lumo Towel - 70 cm"],
    "Knives": ["Lumo Chef Knife", "Kwix Bread Knife", "Zorbo KNIFE 20cm NEW"],
    "Hats & Caps": ["Lumo Hat", "Kwix Wool Hat", "Zorbo Hats", "Lumo Cap", "Kwix Blue Cap"],
    "Jeans": ["Lumo Men's Jeans", "Kwix Skinny Jeans, Washed"],
    "Furniture": ["Lumo Doll Furniture", "Kwix Garden Furniture"],
}
GERMAN = {
    "Jacken": ["Zorbo Winterjacke Damen schwarz", "Herren Regenjacke mit Kapuze", "Warme Jacke"],
    "Kleider": ["Sommerkleid aus Baumwolle", "Langes Abendkleid Gr. 38", "Kwix Kleid rot NEU"],
    "Laufschuhe": ["Kwix Laufschuh für Herren", "Leichte Laufschuhe Damen", "Laufschuh blau"],
    "Töpfe & Pfannen": ["Kochtopf 5 l", "Topf mit Deckel", "Topf", "Pfanne 28 cm", "Bratpfanne"],
    "Hemden": ["Weißes Hemd Herren", "Hemd aus Leinen"],
    "Mäntel": ["Wollmantel grau", "Langer Mantel für Damen"],
    "Pullover": ["Pullover aus Wolle", "Weicher Pullover Kinder"],
}
FRENCH = {
    "Robes": ["Robe longue fleurie", "Zorbo Robe d'été en coton", "Petite robe noire - Soldes"],
    "Sacs à dos": ["Sac à dos de randonnée 30 L", "Sac à dos enfant bleu"],
    "Manteaux": ["Manteau en laine pour homme", "Kwix manteau long"],
    "Tasses et bols": ["Tasse en grès", "Lot de 2 tasses", "Tasse bleue", "Bol", "Grand bol blanc"],
    "Tapis": ["Tapis berbère 120x170", "Tapis rond en jute"],
}
JAPANESE = {
    "ワンピース": [
        "【送料無料】花柄 ワンピース レディース",
        "半袖ワンピース 夏",
        "ワンピース ロング M",
    ],
    "腕時計": ["Zorbo 腕時計 メンズ 防水", "セール 革の腕時計", "腕時計 ソーラー ブラック"],
    "マグカップ・水筒": [
        "マグカップ 350ml",
        "陶器のマグカップ",
        "北欧 マグカップ",
        "ステンレス水筒",
        "水筒 1L",
    ],
}


@pytest.mark.parametrize("shop", [ENGLISH, GERMAN, FRENCH, JAPANESE], ids=["en", "de", "fr", "ja"])
def test_a_name_is_the_kind_of_product_in_the_plural(shop):
    assert names(*shop.values()) == list(shop)


def test_a_brand_is_no_kind_even_at_the_end_of_a_title():
    lamps = [Wording(f"{size} Lamp Apple", brand="Apple") for size in ("Tall", "Short")]
    assert names(lamps, ["Rug", "Rug"]) == ["Lamps", "Rugs"]


def test_promotions_and_private_tags_stay_out():
    noise = ("Sale", "stock:out", "supplier:acme", "summer2024")
    groups = filed("Sale", tags=noise), filed("Hat", title="Hat", tags=noise), filed("Bed Linen")
    assert names(*groups) == ["Other Products", "Hats", "Bed Linen"]


def test_a_category_names_the_group_that_has_it_to_itself():
    mugs, pans = (filed("Home", "Kitchen", title=title) for title in ("Mug", "Pan"))
    assert names(mugs, pans, filed("Home", "Bathroom", title="Towel")) == [
        "Mugs",
        "Pans",
        "Bathroom",
    ]


def test_a_listed_word_beats_them_all():
    listed = [Wording("Mug", categories=(("Cups",),), listed="hat")] * 3
    assert names(listed, ["Rug"])[0] == "Hat"


def test_groups_of_one_kind_are_told_apart_by_what_they_are_like():
    men, olive = ["Watch for Men"] * 3, [Wording("Watch", tags=("colour:olive",))] * 3
    assert names(men, olive, ["Watch"] * 3) == ["Men's Watches", "Olive Watches", "Other Watches"]
    assert names(["Jacke Herren"] * 2, ["Jacke für Damen"] * 2)[0] == "Jacken für Herren"


def test_a_mixed_group_is_named_by_what_its_products_share():
    kinds = ["Mug", "Rug", "Hat", "Pen", "Lamp", "Vase", "Sofa"] * 2
    red, blue = ([f"{colour} {kind}" for kind in kinds] for colour in ("Red", "Blue"))
    assert names(red, blue) == ["Red Products", "Blue Products"]


def test_bare_model_numbers_take_the_kind_around_them():
    found = names(["Zorbo N300 Router", "Kwix Router"] * 2, ["Zorbo DX-41", "Kwix R7"])
    assert found == ["Routers 1", "Routers 2"]


def test_a_title_that_only_ends_in_the_kind_around_it_is_of_that_kind():
    mugs, gifts = ["Blue Mug", "Tall Mug"] * 9, ["Birthday Gift for Teachers Mug"] * 2
    assert names(mugs, gifts) == ["Mugs 1", "Mugs 2"]


def test_a_persons_name_stays_and_is_not_given_twice():
    mine = {"name": "bags", "renamed": True, "settled": True}
    assert names(["boots"] * 2, ["bag"] * 2, first=mine) == ["bags", "Bags 1"]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from([[], *(next(iter(s.values())) * 9 for s in (GERMAN, FRENCH, JAPANESE))]),
    st.lists(
        st.text(max_size=30) | st.text("aeL'-_:>&( 1éの", max_size=12), min_size=4, max_size=4
    ),
)
def test_any_words_give_names_that_can_stand_in_a_path(others, texts):
    title, brand, tag, level = texts
    odd = [Wording(title, brand, (tag, f"type:{tag}", f"colour:{tag}"), ((level,),))] * 2
    found = names(odd, [Wording(title)] * 2, [*others, ""])
    assert len({name.casefold() for name in found}) == 3
    assert all(0 < len(name) <= MAX_NAME and " > " not in name for name in found)


def test_with_no_words_nodes_are_numbered_by_level():
    groups = [[f"IMG_{i}{j}" for j in range(5)] for i in range(3)]
    taxonomy, wordings = tree_of(groups, [ROOT, ROOT, 1, 1])
    outline = name(taxonomy, wordings).outline
    assert [outline.names(node)[-1] for node in range(1, 5)] == [
        "Group 1",
        "Group 2",
        "Group 1.1",
        "Group 1.2",
    ]


def pruned(groups, parents=None, fixed=(), width=10, before=None):
    taxonomy, wordings = tree_of(groups, parents)
    before = before or Outline.empty()
    outline, leaves = without_namesakes(taxonomy, lambda t: name(t, wordings), fixed, width, before)
    assert set(leaves.tolist()) == set(outline.leaves())
    return {" > ".join(outline.names(n)): (n, int((leaves == n).sum())) for n in outline.leaves()}


HATS, RUGS, MENS, WOMENS = ([t] * 3 for t in ("Hat", "Rug", "Hat for Men", "Hat for Women"))


def test_a_split_that_cannot_be_named_is_taken_back():
    assert pruned([HATS, RUGS, HATS]) == {"Hats": (1, 6), "Rugs": (2, 3)}
    assert pruned([RUGS, HATS, HATS], [ROOT, ROOT, 1, 1]) == {"Hats": (1, 6), "Rugs": (2, 3)}


def test_the_parts_of_joined_nodes_are_named_and_joined_again():
    found = pruned([RUGS, MENS, WOMENS, MENS, WOMENS], [ROOT, ROOT, ROOT, 1, 1, 2, 2])
    assert found == {"Hats > Men's Hats": (4, 6), "Hats > Women's Hats": (5, 6), "Rugs": (3, 3)}


def test_joins_do_not_pass_the_width():
    colours = [[f"{colour} Hat"] * 3 for colour in ("Red", "Blue", "Green", "Pink")]
    found = pruned([RUGS, *colours], [ROOT, ROOT, ROOT, 1, 1, 2, 2], width=3)
    assert sorted(size for _, size in found.values()) == [3, 3, 3, 6]


def test_edited_nodes_a_whole_top_level_and_untitled_groups_are_not_joined():
    assert len(pruned([HATS, RUGS, HATS], fixed={ROOT, 1})) == 3
    assert len(pruned([HATS, HATS])) == 2
    assert len(pruned([filed("Hat", title="IMG_1"), filed("Hat"), filed("Rug")])) == 3


def test_a_joined_node_regains_its_id():
    before = Outline.empty().with_nodes([Node(77, ROOT, "Hats")])
    assert pruned([HATS, RUGS, HATS], before=before)["Hats"] == (77, 6)


def test_numbered_names_follow_their_ancestor():
    nodes = [Node(1, ROOT, "Shoes"), Node(2, 1, "Group 2.1"), Node(3, 2, "Group 2.1.4")]
    outline = Outline.empty().with_nodes([*nodes, Node(4, 3, "Group 2.9", renamed=True)])
    followed = with_numbering_from(outline, 1, "Group 2")
    assert followed.names(4) == ["Shoes", "Shoes 1", "Shoes 1.4", "Group 2.9"]


def test_an_automatic_name_gives_way_to_a_persons():
    outline = Outline.empty().with_nodes([Node(1, ROOT, "Bags"), Node(2, ROOT, "bags", True)])
    assert [with_distinct_names(outline).names(i) for i in (1, 2)] == [["Bags 2"], ["bags"]]


def test_a_standard_taxonomy_lends_its_spellings_and_names_a_group_of_many_kinds():
    tools = ["Whisks", "Ladles", "Graters", "Peelers", "Spatulas", "Sieves", "Funnels", "Tongs"]
    paths = [("Garage", "Oil Care", "Funnels"), ("Home", "Bedding", "Bed Sheets")]
    paths += [("Home", "Kitchen Utensils", tool) for tool in tools]
    taxonomy, wordings = tree_of([[f"Steel {tool}" for tool in tools] * 2, ["Cotton bedsheet"] * 9])

    def named(standard):
        return [name(taxonomy, wordings, standard).outline.nodes[node].name for node in (1, 2)]

    assert named(Standard(paths, paths)) == ["Kitchen Utensils", "Bed Sheets"]
    assert not {"Kitchen Utensils", "Bed Sheets"} & set(named(None))
