import random

import pytest

from likewise_core import relevance
from likewise_core.keywords import is_code, item_keywords, query_keywords, words_of


def share(query, title, description="", item_id="1"):
    item, asked = item_keywords(item_id, title, description), query_keywords(query)
    return sum(v for i, v in zip(asked.indices, asked.values, strict=True) if i in item.indices)


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("lcs4032", "Lois Caron LCS-4032 Watch"),
        ("LCS 4032", "Lois Caron LCS-4032 Watch"),
        ("lcs-4032", "Lois Caron LCS4032 Watch"),
        ("\uff2c\uff23\uff33\uff14\uff10\uff13\uff12", "LCS-4032"),
        ("CAU1116", "TAG Heuer CAU1116.BA0858"),
        ("watches", "Analog Watch"),
        ("dress", "Summer Dresses"),
        ("creme GROSSE", "Crème, Größe 2"),
        ("電気ケトル", "ステンレス製の電気ケトル1.2L"),
        ("靴", "黒い革靴です"),
    ],
)
def test_words_are_found_as_people_type_them(query, title):
    assert share(query, title) == pytest.approx(1)
    assert share(query, "Cotton Bath Towel") == 0


def test_a_description_and_an_id_count_too():
    assert share("jaipur", "Runner", "Woven in Jaipur.") == pytest.approx(1)
    assert share("SKU-A17X", "Runner", item_id="sku-a17x") >= 0.5


def test_sizes_are_not_model_numbers():
    assert [w for w in ("lcs4032", "1639sl03", "98189", "500ml", "2024", "xl") if is_code(w)] == [
        *("lcs4032", "1639sl03", "98189")
    ]


def test_any_text_gives_a_valid_vector_and_matches_itself():
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices("ab1 -._/é'靴ケー한ก😀\u0301²ß", k=rng.randrange(12)))
        asked = query_keywords(text)
        assert len(set(asked.indices)) == len(asked.values)
        assert share(text, text) == pytest.approx(1 if list(words_of(text)) else 0)


def ranked(meaning, keywords, look):
    misfits = relevance.misfits(relevance.closeness(meaning), keywords, relevance.closeness(look))
    return sorted(misfits, key=misfits.get)


def test_a_rare_exact_word_outweighs_meaning_and_photos():
    distances = {str(n): 0.5 + n / 1000 for n in range(150)}
    untitled = distances | {"untitled": 0.4}
    assert ranked(distances, {}, {})[:3] == ["0", "1", "2"]
    assert ranked(distances, {"149": 0.9}, {})[0] == "149"
    assert ranked(distances, {"99": 0.9}, untitled)[0] == "99"


def test_an_item_without_words_competes_by_its_photo():
    distances = {str(n): 0.5 + n / 1000 for n in range(150)}
    keywords = {str(n): 0.4 for n in range(20)}
    assert ranked(distances, keywords, distances | {"untitled": 0.5}).index("untitled") < 2
    assert ranked(distances, keywords, distances | {"untitled": 0.7})[-1] == "untitled"
