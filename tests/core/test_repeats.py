import numpy as np
import pytest

from likewise_core.repeats import WORDS_ALONE, Listings, repeated_pairs

AXES = np.eye(16, dtype=np.float16)


def verdict(titles, *, photos=(0, 1), colours=(0, 0), meanings=(0, 1), descriptions=(0, 0)):
    """Of the first two rows, among four unrelated ones. Equal numbers stand for equal things."""
    others = [10, 11, 12, 13]
    looks = np.array([0 * AXES[0] if n is None else AXES[n] for n in (*photos, *others)])
    items = Listings(
        looks,
        looks.any(axis=1),
        AXES[[*colours, *others]],
        AXES[[*meanings, *others]],
        [*titles, "oak table", "wool scarf", "steel pan", "paper lamp"],
        [*descriptions, 0, 0, 0, 0],
    )
    pairs = repeated_pairs(items, 0.25)
    assert set(pairs) <= {(0, 1)}
    return pairs.get((0, 1))


@pytest.mark.parametrize(
    ("titles", "meanings", "expected"),
    [
        (("JRB 1038 portable USB fan", "JRB 1042 portable USB fan"), (0, 1), 0),
        (("Cotton bath towel", "Steel pressure cooker"), (0, 1), None),
        (("Blue mug", "Tasse bleue"), (0, 0), 0),
        (("Cotton bath towel", ""), (0, 1), 0),
        (("one", "two"), (0, 1), 0),
    ],
)
def test_the_same_photo_counts_unless_the_words_are_plainly_different(titles, meanings, expected):
    assert verdict(titles, photos=(0, 0), meanings=meanings) == expected


@pytest.mark.parametrize(
    ("titles", "given", "is_same"),
    [
        (("Titan 1639SL03 Watch", "watch, TITAN 1639-SL03"), {}, True),
        (("Titan 1639SL03 Watch", "Titan 1639SL04 Watch"), {}, False),
        (("Titan 1639SL03 Watch",) * 2, {"colours": (0, 1)}, False),
        (("Titan 1639SL03 Watch",) * 2, {"colours": (0, 1), "descriptions": (7, 7)}, True),
        (("Striped polo shirt",) * 2, {}, False),
        (("Striped polo shirt",) * 2, {"descriptions": (7, 7)}, True),
        (("Striped polo shirt",) * 2, {"descriptions": (7, 8)}, False),
        (("Striped polo shirt",) * 2, {"photos": (0, None)}, True),
        (("Shirt",) * 2, {"photos": (0, None)}, False),
        (("Striped polo shirt", "Steel pressure cooker"), {"photos": (None, None)}, False),
    ],
)
def test_the_same_title_under_another_photo_needs_a_second_sign(titles, given, is_same):
    assert verdict(titles, **given) == (WORDS_ALONE if is_same else None)
