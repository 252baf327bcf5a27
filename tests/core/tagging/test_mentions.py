"""Finding the values of tags in what a product says."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise_core.tagging.mentions import Lexicon
from likewise_core.tagging.statements import standing
from likewise_core.tagging.terms import Wording

VALUES = {
    "colour": "black,blue,navy blue,grey,red,gold,rose gold,multicolour,black & white",
    "material": "wool,leather,faux fur,cotton,silk,gold,nickel,wood,glass",
    "type": "tshirts,dress,flip flops,accessory,car,men",
    "size": "m,10",
    "brand": "black diamond",
    "farbe": "blau,grün,weiß",
    "stoff": "leder,wolle,seide",
    "couleur": "blanc,doré",
    "matière": "cuir,laine",
    "color": "rojo",
    "色": "青,グレー,ブルー,金",
    "素材": "ウール,革,ニッケル",
}
TAGS = [f"{facet}:{value}" for facet, values in VALUES.items() for value in values.split(",")]
TAGS += ["waterproof", "lined:yes", "category:home > table runners", "c++"]
LEXICON = Lexicon(TAGS)


def found(*wording):
    """Values that are stated, `-` before those denied and `?` before those hinted at."""
    signs = {"stated": "", "denied": "-", "hinted": "?"}
    mentions = standing(LEXICON.mentions(Wording(*wording))).values()
    own = (m for m in mentions if m.tag in TAGS or m.tag == "material:polyester")
    return {signs[m.verdict] + m.tag.split(":")[-1] for m in own}


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Blue Polyester Runner", "blue,polyester"),
        ("NAVY-BLUE T-Shirt", "navy blue,tshirts"),
        ("Gray flipflop for women", "grey,flip flops"),
        ("Men's dresses, accessories", "men,dress,accessory"),
        ("Black and White multi-colored mat", "black & white,multicolour"),
        ("Woollen scarf with wooden_buttons", "wool,wood"),
        ("Skin care, bored, scarred", ""),
        ("Reading glasses", ""),
        ("Bluetooth speaker", ""),
        ("Blackberry case", "?black"),
        ("Black Friday red cap", "red"),
        ("Rose gold ring", "rose gold,?gold"),
        ("Socks, no wool", "-wool"),
        ("Cotton socks without any wool or silk", "cotton,-wool,-silk"),
        ("No lead, nickel or cadmium", "-nickel"),
        ("No iron, cotton", "cotton"),
        ("Non-slip cotton mat, not waterproof", "cotton,-waterproof"),
        ("No. 5 red", "red"),
        ("Nickel-free studs", "-nickel"),
        ("Nickel and lead free studs", "-nickel"),
        ("Cotton free size top, blue free shipping", "cotton,blue"),
        ("Black faux leather bag", "black,-leather"),
        ("Leather-look red leggings", "-leather,red"),
        ("Leatherette sofa", "-leather"),
        ("Faux fur throw", "faux fur"),
        ("Silk-like scarf", "-silk"),
        ("Pack of 10, 5 m long, yes", ""),
        ("Cap, size: M", "m"),
        ("Table runner", "?home > table runners"),
        ("Grüne Mütze ohne Wolle", "grün,-wolle"),
        ("Dunkelblau, aus Kunstleder", "blau,-leder"),
        ("WEISSER Schal, nickelfrei, Lederoptik", "weiß,-nickel,-leder"),
        ("Wollpullover", "?wolle"),
        ("Veste blanche effet cuir, sans laine", "blanc,-cuir,-laine"),
        ("Boucles dorees en cuir", "doré,cuir"),
        ("Camisa roja", "rojo"),
        ("青いウールのセーター", "青,ウール"),
        ("ｸﾞﾚｰの本革バッグ", "グレー,革"),
        ("合成革の財布、ニッケルフリー", "-革,-ニッケル"),
        ("グレープとブルーベリー", ""),
        ("金属フレーム", "?金"),
    ],
)
def test_titles(title, expected):
    assert found(title) == set(expected.split(",")) - {""}


def test_a_finish_is_a_colour_and_no_material():
    mentions = LEXICON.mentions(Wording("Gold-plated ring"))
    assert {m.tag: m.verdict for m in mentions} == {
        "colour:gold": "stated",
        "material:gold": "denied",
    }


def test_a_brand_hides_the_values_in_its_name():
    assert found("Black Diamond red lamp", "", "Black Diamond") == {"red", "black diamond"}
    assert found("Black Diamond lamp, black", "", "BLACK DIAMOND") == {"black", "black diamond"}


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("A cotton shirt that pairs well with blue jeans. Red buttons.", "cotton,red"),
        ("Pure wool. Also available in red and black.", "wool"),
        ("Grey.\nEvery order comes in a black gift box with silk ribbon.", "grey"),
        ("Aus Wolle. Dazu passt der Gürtel aus Leder.", "wolle"),
        ("Faux leather. The leather wipes clean.", "-leather"),
        ("Material Cotton Color Blue Waterproof: No", "cotton,blue,-waterproof"),
        ("Warmer than wool", "-wool"),
        ("ウール100%。ブルーもあります。", "ウール"),
    ],
)
def test_descriptions(description, expected):
    assert found("", description) == set(expected.split(","))


def test_the_title_counts_before_the_description():
    assert found("Faux leather bag", "Soft leather.") == {"-leather"}
    assert found("Leather bag", "We never use faux leather.") == {"leather"}


pieces = st.sampled_from(
    [*" -,.:&\n", "no", "free", "Blue", "navy", "ß", "İ", "青", "ｸﾞ", "kunstleder"]
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(pieces | st.text(max_size=3), max_size=12).map("".join), st.text(max_size=4))
def test_any_text_and_any_tag_give_places_inside_the_text(text, odd):
    for lexicon in (LEXICON, Lexicon([odd, f"{odd}:{odd}", text])):
        for mention in lexicon.mentions(Wording(text, text, odd)):
            assert 0 <= mention.span[0] < mention.span[1] <= len(text)
