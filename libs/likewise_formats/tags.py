"""A tag is `wool` or `colour:olive`. Its key is its identity; its spelling is kept for export."""

import unicodedata
from collections.abc import Iterable


def tag_key(spelling: str) -> str:
    """Trimmed and case-folded, on both sides of a facet's colon: `Colour: Olive` is `colour:olive`.

    Accents are composed, because macOS and Windows store the same letter differently.
    """
    folded = spelling.casefold()
    if not folded.isascii():
        folded = unicodedata.normalize("NFC", folded)
    facet, colon, value = folded.partition(":")
    return facet.strip() + colon + value.strip()


def distinct_tags(spellings: Iterable[str]) -> list[str]:
    """The first spelling of each tag, in order and without blanks."""
    first: dict[str, str] = {}
    for spelling in spellings:
        first.setdefault(tag_key(spelling), spelling.strip())
    first.pop("", None)
    return list(first.values())
