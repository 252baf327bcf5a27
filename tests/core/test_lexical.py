import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise_core.lexical import WIDTH, terms


def cosine(one, other):
    rows = terms([each if isinstance(each, tuple) else (each, "") for each in (one, other)])
    return rows[0] @ rows[1]


@pytest.mark.parametrize(
    ("query", "title", "unrelated"),
    [
        ("mugs", "Stoneware mug", "Stoneware vase"),
        ("Tasse", "Große Kaffeetasse", "Große Tischlampe"),
        ("creme", "Crème hydratante", "Savon hydratant"),
        ("時計", "メンズ腕時計防水", "メンズ革財布"),
        ("カップ", "陶器のマグカップ", "陶器のティーポット"),
        ("แก้ว", "แก้วกาแฟเซรามิก", "นาฬิกาข้อมือ"),
        ("साड़ी", "लाल सूती साड़ी", "लाल सूती कुर्ता"),
        ("zx200", "Kettle ZX200", "Kettle ZX201"),
    ],
)
def test_a_word_is_found_in_plurals_compounds_and_text_without_spaces(query, title, unrelated):
    assert cosine(query, title) > cosine(query, unrelated) + 0.12


def test_case_width_and_the_form_of_accents_do_not_count():
    assert cosine("Café Straße ｶｯﾌﾟ", "CAFE\u0301 STRASSE カップ") == pytest.approx(1)


def test_the_noun_counts_more_than_the_brand_or_what_follows_it():
    title = "Zenith steel kettle with handle"
    assert cosine(title, "kettle") > 0.1 + max(cosine(title, "zenith"), cosine(title, "handle"))


def test_a_description_counts_but_cannot_drown_the_title():
    title = "Zenith stainless steel kettle"
    assert cosine((title, "Cordless."), "cordless") > cosine(title, "cordless") + 0.2
    rambling = " ".join(a + b + "ing" for a in "bcdfghjklm" for b in "aeiou")
    assert 0.9 < cosine((title, rambling), title) < 0.99
    assert cosine((title, "Free shipping on all orders."), title) == pytest.approx(1)


def test_vectors_are_the_same_in_every_process_and_release():
    row = terms([("Mug", "")])[0]
    assert {int(place): float(np.sign(row[place])) for place in row.nonzero()[0]} == {
        427: -1,
        41: -1,
        1: 1,
    }


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.text(), st.text()), max_size=3))
def test_each_row_is_a_unit_vector_or_empty_and_depends_on_no_other(words):
    rows = terms(words)
    assert rows.shape == (len(words), WIDTH)
    for row, pair in zip(rows, words, strict=True):
        assert np.linalg.norm(row) == pytest.approx(float(row.any()), abs=1e-6)
        assert row == pytest.approx(terms([pair])[0])
