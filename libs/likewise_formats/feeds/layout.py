"""What every feed layout is given, and what it gives back."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from likewise_formats import limits
from likewise_formats.attributes import USUAL, attribute_name, split_type
from likewise_formats.errors import FormatError, quoted
from likewise_formats.feeds.offers import SALE_PRICE, Cells
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.products import is_url
from likewise_formats.tables import ListCell, Table, column_key

Facets = dict[str, list[str]]

_TAG_SEPARATOR = re.compile(r"[|\n,]")
_VALUE_SEPARATOR = re.compile(r"[|\n]|(?<!\d),|,(?!\d)")  # But not the comma in 1,5 l.
_MAY_HOLD_SEVERAL = re.compile(r"[|,;\s]")
# A comma may be part of a URL or a file name, so it separates only where one ends or starts.
_BEFORE_URL = r"(?i)[|\n]|(?<![,;\s])[,;\s]++(?=https?://)"
_AFTER_FILE = r"(?:(?<=\.(?:jpg|png|gif|tif|bmp))|(?<=\.(?:jpeg|webp|tiff|avif|heic|heif)))\s*[,;]"
_PATH_SEPARATOR = re.compile(f"{_BEFORE_URL}|{_AFTER_FILE}")
_URL_SEPARATOR = re.compile(rf"{_BEFORE_URL}|{_AFTER_FILE}\s")  # a.jpg;width=300 is one URL.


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
    description: str = ""
    """It may be HTML."""
    attributes: Cells | None = None
    vector: str = ""


class Layout(ABC):
    name: ClassVar[str]
    usual_columns: ClassVar[Sequence[str]]
    image_folders: ClassVar[Sequence[str]] = ()
    """Where, beside the feed, this store's images usually are."""
    hallmarks: ClassVar[Sequence[str]] = ()
    """Two of these columns tell the store of an export that has no images."""
    description_columns: ClassVar[Sequence[str]] = ()
    """A row's description is the first of them that is filled."""
    attribute_columns: ClassVar[Mapping[str, Sequence[str]]] = {}
    """An attribute is read from the first of its columns that the feed has."""

    def __init__(self, table: Table, options: SourceOptions) -> None:
        self.table = table
        self.options = options
        self.columns: dict[str, list[str]] = {}
        """The columns in use, by role, for the user to check."""
        self._facet_columns = {
            name: self._use("facets", table.require(name, "--tag-columns"))
            for name in map(str.strip, options.tag_columns)
            if name and (table.find(name) >= 0 or not self._has_packed(name))
        }
        self._taken = {column_key(name) for name in options.named_columns()}
        if named := options.description_column:
            described = [table.require(named, "--description-column")]
        else:
            described = [self._optional(name) for name in self.description_columns]
        self._descriptions = [self._use("description", at) for at in described if at >= 0]
        self._vector = -1
        if named := options.vector_column:
            self._vector = self._use("vector", table.require(named, "--vector-column"))
        self.attribute_types: dict[str, str] = {}
        """The attributes that the feed has columns for, with the type where that is fixed."""
        self._attribute_places: dict[str, int] = {}
        self._packed_attributes: dict[str, str] = {}
        self._find_attributes()

    @staticmethod
    @abstractmethod
    def recognises(table: Table, sample: list[list[str]]) -> bool: ...

    @abstractmethod
    def part(self, cells: list[str]) -> Part: ...

    def read(self, cells: list[str]) -> Part:
        """The store's `part`, with what every format gives in the same way."""
        return self.part(cells)._replace(
            description=self._description(cells),
            attributes={name: cell for name, cell in self._attributes(cells).items() if cell},
            vector=cells[self._vector],
        )

    def _description(self, cells: list[str]) -> str:
        for at in self._descriptions:
            if cell := self._cell(cells[at], "\n"):
                return cell
        return ""

    def _attributes(self, cells: list[str]) -> Cells:
        """Stores add their own rules for sales and stock."""
        found = {name: self._cell(cells[at], ", ") for name, at in self._attribute_places.items()}
        if self._packed_attributes:
            packed = self._packed(cells)
            found |= {name: packed.get(key, "") for name, key in self._packed_attributes.items()}
        return found

    def _cell(self, cell: str, joiner: str) -> str:
        return joiner.join(cell.values) if isinstance(cell, ListCell) else self._unescape(cell)

    @staticmethod
    def _unescape(cell: str) -> str:
        """Undoes what the store's exporter does to any cell."""
        return cell

    def _packed(self, cells: list[str]) -> dict[str, str]:
        """Values that a row names in its cells instead of in the header, by `column_key`."""
        return {}

    def _has_packed(self, name: str) -> bool:
        return any(column_key(name) in self._packed(cells) for _, cells in self.table.rows())

    def _find_attributes(self) -> None:
        for written in filter(None, map(str.strip, self.options.attribute_columns)):
            self._keep(written)
        self._kept = set(self.attribute_types)
        for name, columns in self.attribute_columns.items():
            if ("price" if name == SALE_PRICE else name) in self._kept:
                continue
            if (at := self._optional(*columns)) >= 0:
                self._attribute_places[name] = self._use("attributes", at)
                if name in USUAL or name == SALE_PRICE:
                    self.attribute_types["price" if name == SALE_PRICE else name] = ""
        if len(self.attribute_types) > limits.ATTRIBUTES:
            raise FormatError(f"--attribute-columns names more than {limits.ATTRIBUTES} columns")

    def _keep(self, written: str) -> None:
        name, column, kind = "", written, ""
        if written not in self.table.header:
            column, kind = split_type(written)
            if "=" in column and column not in self.table.header:
                name, column = map(str.strip, column.split("=", 1))
        name = attribute_name(name or column)
        if not name or name in self.attribute_types:
            raise FormatError(
                f"{quoted(written)} needs a name of its own in --attribute-columns, as NAME=COLUMN"
            )
        self.attribute_types[name] = kind
        if column_key(column) not in self.table.keys and self._has_packed(column):
            self._packed_attributes[name] = column_key(column)
        else:
            at = self.table.require(column, "--attribute-columns")
            self._attribute_places[name] = self._use("attributes", at)

    def _optional(self, *names: str) -> int:
        """Unlike `Table.find`, it takes the first of two like-named columns: none is needed."""
        keys = [key for key in map(column_key, names) if key not in self._taken]
        return next((self.table.keys.index(key) for key in keys if key in self.table.keys), -1)

    def _image_column(self, *names: str) -> int:
        return (self._required if self.options.needs_images else self._column)("images", *names)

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
        if index >= 0 and self.table.header[index] not in self.columns.get(role, ()):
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
