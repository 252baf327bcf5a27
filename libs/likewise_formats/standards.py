"""Google's and Shopify's lists of product categories, as they publish them in plain text."""

import io
import re
from dataclasses import dataclass

from likewise_formats.errors import FormatError, quoted
from likewise_formats.limits import MIB
from likewise_formats.text import open_text

MOST_BYTES = 16 * MIB
MOST_CATEGORIES = 30_000
MOST_LEVELS = 12
_LONGEST_LINE = 1000

_LINES = {
    "google": re.compile(r"([0-9]+)\s+-\s+(.+)"),
    "shopify": re.compile(r"(gid://shopify/TaxonomyCategory/[\w-]+)\s*:\s+(.+)"),
}
_LEVEL = re.compile(r"(?<!\S)>(?!\S)")
_GOOGLE_HEADING = "Google_Product_Taxonomy_Version"
_EXPECTED = (
    "give Google's taxonomy-with-ids.txt, with lines such as '187 - Apparel & Accessories > "
    "Shoes', or Shopify's categories.txt"
)


@dataclass(frozen=True)
class CategoryList:
    name: str
    version: str
    paths: dict[str, tuple[str, ...]]
    """By the publisher's id."""


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise FormatError(f"the list is larger than the limit of {MOST_BYTES // MIB} MiB")


def read_category_list(content: bytes) -> CategoryList:
    """In Google's list without ids, a category's path is its id: Google takes either."""
    check_size(len(content))
    name, heading = "", ""
    paths: dict[str, tuple[str, ...]] = {}
    for number, line in enumerate(
        map(str.strip, open_text(lambda: io.BytesIO(content)).lines()), 1
    ):
        if not line or line.startswith("#"):
            heading = heading or line
            continue
        if not name:
            name = next((name for name, form in _LINES.items() if form.fullmatch(line)), "paths")
        category_id, path = _category(line, number, name, heading)
        if paths.setdefault(category_id, path) != path:
            raise FormatError(f"line {number} gives the id {quoted(category_id)} a second category")
        if len(paths) > MOST_CATEGORIES:
            raise FormatError(f"the list has more than the limit of {MOST_CATEGORIES:,} categories")
    if not paths:
        raise FormatError(f"the file has no categories; {_EXPECTED}")
    version = heading.partition(":")[2].strip()[:100]
    return CategoryList(name if name in _LINES else "google", version, paths)


def _category(line: str, number: int, form: str, heading: str) -> tuple[str, tuple[str, ...]]:
    if len(line) > _LONGEST_LINE or line.count(">") >= MOST_LEVELS:
        raise FormatError(
            f"line {number} has more than {_LONGEST_LINE:,} characters or {MOST_LEVELS} levels; "
            f"{_EXPECTED}"
        )
    match = _LINES[form].fullmatch(line) if form in _LINES else None
    path = tuple(" ".join(name.split()) for name in _LEVEL.split(match[2] if match else line))
    if not all(path) or not (match or (form not in _LINES and _GOOGLE_HEADING in heading)):
        raise FormatError(f"line {number}, {quoted(line)}, is not a category; {_EXPECTED}")
    return match[1] if match else " > ".join(path), path
