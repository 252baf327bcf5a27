"""Which titles only repeat a file's name."""

import pytest

from likewise.v1.catalog_pb2 import Item
from likewise_domain.titles import is_titled_after_file


@pytest.mark.parametrize(
    ("item_id", "title", "expected"),
    [
        ("IMG_0231.jpg", "IMG_0231", True),
        ("shoes/red (1).jpeg", "red (1)", True),
        ("shoes/red", "red", True),
        ("red", "red", False),
        ("shoes/dark red.jpg", "red", False),
        ("red.jpg", "Red shoe", False),
        ("v1.2", "v1", False),
    ],
)
def test_a_title_that_is_a_files_name_says_nothing(item_id, title, expected):
    assert is_titled_after_file(Item(id=item_id, title=title)) == expected
