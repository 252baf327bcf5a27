import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise_core.passages import details, passage, passage_vectors


@pytest.mark.parametrize(
    ("said", "boilerplate"),
    [
        ("Glazed stoneware.", "FREE SHIPPING over $50! Returns are accepted for 30 days."),
        ("Aus Steinzeug.", "Versandkostenfrei ab 40 €. Die Lieferzeit beträgt 2 Werktage."),
        ("Grès émaillé.", "Livraison offerte. Satisfait ou remboursé."),
        ("陶器のカップ", "送料無料。3営業日以内に発送します。"),
    ],
)
def test_boilerplate_changes_nothing_wherever_it_stands(said, boilerplate):
    for description in (f"{boilerplate} {said}", f"{said}\n{boilerplate}"):
        assert passage("Mug", description) == f"Mug\n{said}"
    assert passage("Mug", boilerplate) == "Mug"


def test_words_that_only_resemble_terms_of_sale_stay():
    said = "A model ship that delivers fun. Avec télécommande. Lieferumfang: Akku. Border print."
    assert details("", said) == said
    assert passage("Shipping boxes for returns", "") == "Shipping boxes for returns"


def test_the_title_repeats_and_codes_are_not_read():
    description = "Acme ZX-200 Mug is big. Holds 500ml of tea. Holds 500ml of tea."
    assert passage("Acme ZX-200 Mug", description) == "Acme Mug\nis big. Holds of tea."


def test_the_longer_the_title_the_less_is_read_of_the_description():
    texts = [passage("t" * length, "word " * 999) for length in (0, 10, 40, 60)]
    assert [text.count("word") for text in texts] == [25, 21, 9, 0]


def test_a_product_with_nothing_else_keeps_its_code_or_its_boilerplate():
    assert passage("ZX-200", "") == "ZX-200"
    assert passage(" ", "Free  shipping.") == "Free shipping."


def test_details_outweigh_a_short_title_only():
    def embed(lines):
        return np.array([[0, 1] if line == "details" else [1, 0] for line in lines], np.float32)

    rows = passage_vectors(["t" * 32, *(f"{'t' * n}\ndetails" for n in (32, 16, 3))], embed)
    assert rows[:, 1] / rows[:, 0] == pytest.approx([0, 0.25, 1, 1.5])
    assert np.linalg.norm(rows, axis=1) == pytest.approx(1)


@settings(derandomize=True, deadline=None)
@given(st.text(), st.text())
def test_any_words_give_one_or_two_short_lines(title, description):
    text = passage(title, description)
    assert bool(text) == bool(title.strip() or description.strip())
    assert len(text.encode()) <= 200
    assert not text or all(text.split("\n", 1))
    assert text.count("\n") <= 1
