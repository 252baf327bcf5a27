import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise_formats.errors import FormatError
from likewise_formats.standards import MOST_BYTES, read_category_list
from tests.standard_lists import GOOGLE, PATHS, SHOPIFY

EXPECTED = [tuple(path.split(" > ")) for path in PATHS.values()]


def test_each_publishers_form_is_recognised():
    google, shopify = (read_category_list(text.encode()) for text in (GOOGLE, SHOPIFY))
    assert (google.name, google.version) == ("google", "2030-01-02")
    assert google.paths == dict(zip(PATHS, EXPECTED, strict=True))
    assert (shopify.name, shopify.version) == ("shopify", "2030-02")
    assert list(shopify.paths.values()) == EXPECTED
    assert shopify.paths["gid://shopify/TaxonomyCategory/x-8"] == ("Apparel", "Shoes")


def test_in_googles_list_without_ids_the_path_is_the_id():
    read = read_category_list(b"# Google_Product_Taxonomy_Version: 1\nHome\nHome > 3 - Packs\n")
    assert read.paths == {"Home": ("Home",), "Home > 3 - Packs": ("Home", "3 - Packs")}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\r\n", "\r", " \n\n"])
def test_it_reads_the_same_however_it_was_saved(encoding, ending):
    text = GOOGLE + "14 - Home > Théières\n"
    saved = text.replace("\n", ending).encode(encoding)
    assert read_category_list(saved) == read_category_list(text.encode())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no categories"),
        ("<!doctype html>\n", "line 1, .* is not a category"),
        ("1 - Home\nHome > Lamps\n", "line 2, .* is not a category"),
        ("1 - Home >\n", "line 1, .* is not a category"),
        ("1 - Home\n1 - Garden\n", "line 2 gives the id .* a second category"),
        ("1 - " + "a > " * 20 + "b", "12 levels"),
        ("".join(f"{n} - c{n}\n" for n in range(30_001)), "30,000 categories"),
        ("#" * (MOST_BYTES + 1), "16 MiB"),
    ],
    ids=range(8),
)
def test_anything_else_is_refused_with_the_cause(text, cause):
    with pytest.raises(FormatError, match=cause):
        read_category_list(text.encode())


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.text("aZé木&,-:1 ", min_size=1).map(str.strip), min_size=1, max_size=4))
)
def test_any_names_survive(paths):
    paths = [tuple(" ".join(name.split()) or "x" for name in path) for path in [["a"], *paths]]
    text = "".join(f"{number} - {' > '.join(path)}\n" for number, path in enumerate(paths))
    assert list(read_category_list(text.encode()).paths.values()) == paths
