import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise_formats.errors import FormatError
from likewise_formats.menu_paths import parse_paths, read_paths

MENU = [["Küche"], ["Küche", "Cups, Mugs"], ["Bed"]]


@pytest.mark.parametrize(
    "data",
    [
        "Küche\nKüche > Cups, Mugs\nBed".encode(),
        'Category\r\nKüche\r\n"Küche>Cups, Mugs"\r\n\r\n Bed \r\n'.encode("cp1252"),
        "Küche\t\nKüche\tCups, Mugs\nBed\t\n".encode("utf-16"),
        "# Ours\n- Küche\n  - Cups, Mugs\n- Bed\n".encode("utf-8-sig"),
    ],
)
def test_a_menu_is_the_same_however_it_was_typed_or_saved(data):
    assert read_paths(lambda: io.BytesIO(data)) == MENU


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"A\nA > > B", "line 2"), (b"\n \n", "no paths|empty"), (b"PK\x03\x04..", "workbook")],
)
def test_what_is_no_menu_is_refused(data, cause):
    with pytest.raises(FormatError, match=cause):
        read_paths(lambda: io.BytesIO(data))


@settings(derandomize=True)
@given(st.lists(st.lists(st.text("abé&,", min_size=1), min_size=1, max_size=4), min_size=1))
def test_written_paths_are_read_back(paths):
    assert parse_paths(" > ".join(path) for path in paths) == paths
