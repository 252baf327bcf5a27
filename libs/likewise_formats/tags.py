"""A tag is `wool` or `colour:olive`. Its key is its identity; its spelling is kept for export."""

import unicodedata
from collections.abc import Iterable


def tag_key(spelling: str) -> str:
    """Trimmed and case-folded. What looks the same is: composed accents, and no-break spaces."""
    folded = spelling.strip().casefold()
    return folded if folded.isascii() else unicodedata.normalize("NFC", folded).replace("\xa0", " ")


def distinct_tags(spellings: Iterable[str]) -> list[str]:
    """The first spelling of each tag, in order and without blanks."""
    first: dict[str, str] = {}
    for spelling in spellings:
        first.setdefault(tag_key(spelling), spelling.strip())
    first.pop("", None)
    return list(first.values())
