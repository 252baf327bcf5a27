"""What every feed layout is given, and what it gives back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from likewise_formats.products import is_url
from likewise_formats.tables import ListCell, Table, TableOptions

Facets = dict[str, list[str]]

_TAG_SEPARATOR = re.compile(r"[|\n,]")
_VALUE_SEPARATOR = re.compile(r"[|\n]|(?<!\d),|,(?!\d)")  # But not the comma in 1,5 l.
_MAY_HOLD_SEVERAL = re.compile(r"[|,;\s]")
# A comma may be part of a URL or a file name, so it separates only where one ends or starts.
_BEFORE_URL = r"(?i)[|\n]|(?<![,;\s])[,;\s]++(?=https?://)"
_AFTER_FILE = r"(?:(?<=\.(?:jpg|png|gif|tif|bmp))|(?<=\.(?:jpeg|webp|tiff|avif|heic|heif)))\s*[,;]"
_PATH_SEPARATOR = re.compile(f"{_BEFORE_URL}|{_AFTER_FILE}")
_URL_SEPARATOR = re.compile(rf"{_BEFORE_URL}|{_AFTER_FILE}\s")  # a.jpg;width=300 is one URL.


@dataclass(frozen=True, kw_only=True)
class SourceOptions(TableOptions):
    """The options of `likewise ingest` that say how to read a source. Empty means detect it."""

    format: str = ""
    id_column: str = ""
    image_columns: Sequence[str] = ()
    title_column: str = ""
    tags_column: str = ""
    category_column: str = ""
    tag_columns: Sequence[str] = ()
    """Each column `c` yields the tag `c:value`."""
    image_root: str = ""
    """The folder or URL at which relative image paths start."""
    feed: str = ""
    """The feed to read, in a zip that holds several."""

    def named_columns(self) -> list[str]:
        names = self.id_column, self.title_column, self.tags_column, self.category_column
        return [name for name in (*names, *self.image_columns) if name]


class Part(NamedTuple):
    """What one row says about a product."""

    product_id: str
    title: str
    images: list[str]
    tags: list[str]
    facets: Facets
    categories: list[list[str]]
    store_fields: dict[str, str] | None = None
    variant_id: str = ""
    variant_fields: dict[str, str] | None = None
    is_variant: bool = False
    """Such rows count after the product's own, wherever they stand."""
    image_ranks: list[float] | None = None
    """Lower ranks come first; without ranks, images keep the order of their rows."""
    adopts: list[str] | None = None
    """Rows with these product ids belong to this product instead."""


class Layout(ABC):
    name: ClassVar[str]
    usual_columns: ClassVar[Sequence[str]]
    image_folders: ClassVar[Sequence[str]] = ()
    """Where, beside the feed, this store's images usually are."""

    def __init__(self, table: Table, options: SourceOptions) -> None:
        self.table = table
        self.columns: dict[str, list[str]] = {}
        """The columns in use, by role, for the user to check."""
        self._facet_columns = {
            name: self._use("facets", table.require(name, "--tag-columns"))
            for name in map(str.strip, options.tag_columns)
            if name and (table.find(name) >= 0 or not self.has_attribute(name))
        }

    @staticmethod
    @abstractmethod
    def recognises(table: Table, sample: list[list[str]]) -> bool: ...

    @abstractmethod
    def part(self, cells: list[str]) -> Part: ...

    def has_attribute(self, name: str) -> bool:
        """Whether --tag-columns may name this, although it is not a column."""
        return False

    def _column(self, role: str, *names: str) -> int:
        return self._use(role, self.table.find(*names))

    def _required(self, role: str, *names: str) -> int:
        if (index := self._column(role, *names)) < 0:
            raise self.table.missing(
                f"{role} column ({names[0]!r})",
                f"a {self.name} feed needs it; export it too, or use --format generic",
            )
        return index

    def _use(self, role: str, index: int) -> int:
        if index >= 0:
            self.columns.setdefault(role, []).append(self.table.header[index])
        return index

    def _facets(self, cells: list[str]) -> Facets:
        columns = self._facet_columns.items()
        return {name: split(cells[at], _VALUE_SEPARATOR) for name, at in columns if cells[at]}


def split(cell: str, separator: re.Pattern[str]) -> list[str]:
    if not cell:
        return []
    pieces = cell.values if isinstance(cell, ListCell) else separator.split(cell)
    return [p for piece in pieces if (p := piece if type(piece) is ListCell else piece.strip())]


def split_tags(cell: str) -> list[str]:
    return [str(tag) for tag in split(cell, _TAG_SEPARATOR)]


def split_images(cell: str) -> list[str]:
    single = not isinstance(cell, ListCell) and not _MAY_HOLD_SEVERAL.search(cell)
    separator = _URL_SEPARATOR if is_url(cell) else _PATH_SEPARATOR
    pieces = [cell] if single and cell else split(cell, separator)
    return [str(piece) if is_url(piece) else piece.replace("\\", "/") for piece in pieces]


def levels(path: str, separator: str = ">") -> list[str]:
    pieces = path.values if isinstance(path, ListCell) else path.split(separator)
    return [level for piece in pieces if (level := piece.strip())]
