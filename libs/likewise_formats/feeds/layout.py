"""Reads the cells that every store has, by its description and the user's choice of columns."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from likewise_formats import limits
from likewise_formats.attributes import USUAL, attribute_name, split_type
from likewise_formats.errors import FormatError, quoted
from likewise_formats.feeds.lists import split, split_images, split_paths, split_tags, split_values
from likewise_formats.feeds.offers import SALE_PRICE, Cells
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.feeds.store import Header, Store
from likewise_formats.products import is_url
from likewise_formats.safe_csv import unescape
from likewise_formats.tables import LinkCell, ListCell, Table, column_key

Facets = dict[str, list[str]]
Paths = list[list[str]]

UNNAMED = "\x1f"
"""Starts the key of a product whose rows have none."""

_SLASH_OR_ARROW = {False: re.compile(r"(?<!\\)/"), True: re.compile(">")}


class Part(NamedTuple):
    """What one row says about a product."""

    product_id: str
    """The key that its product's rows share."""
    title: str
    images: list[str]
    tags: list[str]
    facets: Facets
    categories: Paths
    description: str = ""
    """It may be HTML."""
    attributes: Cells | None = None
    vector: str = ""
    store_fields: dict[str, str] | None = None
    """Without blank cells."""
    variant_id: str = ""
    variant_fields: dict[str, str] | None = None
    variant_key: str = ""
    """Tells it from the product's other variants, where their ids need not."""
    is_variant: bool = False
    """Such rows count after the product's own, wherever they stand."""
    image_ranks: list[float] | None = None
    """Lower ranks come first; without ranks, images keep the order of their rows."""
    adopts: list[str] | None = None
    """Rows with these product ids belong to this product instead."""
    ids: list[str] | None = None
    """What the product may be called instead of its key, the best first."""


class Layout(ABC):
    """A subclass says how rows make up products."""

    lists_parents = False
    """Whether a product with variants always has a row of its own."""

    def __init__(self, store: Store, table: Table, options: SourceOptions) -> None:
        self.store = store
        self.table = table
        self.options = options
        self.header = self.header_of(store, table)
        self.columns: dict[str, list[str]] = {}
        """The columns in use, by role, for the user to check."""
        self._taken = {column_key(name) for name in options.named_columns()}
        self._find_labels()
        self._find_images()
        self._facet_columns = {
            name: self._use("facets", table.require(name, "--tag-columns"))
            for name in map(str.strip, options.tag_columns)
            if name and (table.find(name) >= 0 or not self._has_packed(name))
        }
        if named := options.description_column:
            described = [table.require(named, "--description-column")]
        else:
            described = [self._optional(name) for name in store.description]
        self._descriptions = [self._use("description", at) for at in described if at >= 0]
        self._vector = self._named("vector", options.vector_column)
        self._named_id = self._named("id", options.id_column)
        self.attribute_types: dict[str, str] = {}
        """The attributes that the feed has columns for, with the type where that is fixed."""
        self._attribute_places: dict[str, int] = {}
        self._packed_attributes: dict[str, str] = {}
        self._find_attributes()
        self._echoed = {name: at for name in store.echoed if (at := self.header.first(name)) >= 0}
        self.store_fields = dict.fromkeys(self._echoed, "") | self._spellings(self._echoed)
        """What every product's record starts from."""

    @property
    def name(self) -> str:
        return self.store.name

    @property
    def image_folders(self) -> Sequence[str]:
        return self.store.image_folders

    @classmethod
    def header_of(cls, store: Store, table: Table) -> Header:
        return Header(table, store)

    @classmethod
    def recognises(cls, store: Store, table: Table) -> bool:
        header = cls.header_of(store, table)
        return header.has_one_of(store.marks) and header.first(*store.foreign) < 0

    def has_column(self, name: str) -> bool:
        return column_key(name) in self.table.keys or self._has_packed(name)

    def read(self, cells: list[str]) -> Part:
        """Give it the rows in their order."""
        tags = [tag for at in self._tag_columns if cells[at] for tag in self._split_tags(cells[at])]
        part = Part(
            "",
            self._text(cells[self._title]),
            self._images(cells),
            tags,
            {
                name: split_values(cells[at])
                for name, at in self._facet_columns.items()
                if cells[at]
            },
            self._categories(cells),
            self._description(cells),
            {name: cell for name, cell in self._attributes(cells).items() if cell},
            cells[self._vector],
        )
        part = self._placed(part, cells)
        if self._named_id >= 0 and (named := self._unescape(cells[self._named_id])):
            if not part.product_id:
                return part._replace(product_id=named)
            if named != part.product_id:
                return part._replace(ids=[named, *(part.ids or [part.product_id])])
            return part._replace(ids=[named])
        return part

    @abstractmethod
    def _placed(self, part: Part, cells: list[str]) -> Part:
        """With its product's key, and whatever else is particular to the store."""

    def _find_labels(self) -> None:
        """A column that is not the store's own is read as one of anyone's table."""
        store, options, header = self.store, self.options, self.header
        self._title = self._named("title", options.title_column)
        if self._title < 0:
            self._title = self._use("title", header.only(*store.title))
        self._tag_columns = self._own_tags()
        self._split_tags: Callable[[str], list[str]] = self._tags_of
        if (at := self._named("tags", options.tags_column)) >= 0:
            if at not in self._tag_columns:
                self._split_tags = lambda cell: split_tags(unescape(cell))
            self._tag_columns = [at]
        self._category_columns = self._own_categories()
        self._split_paths: Callable[[str, int], Paths] = self._paths_of
        if (at := self._named("category", options.category_column)) >= 0:
            if not any(at in group for group in self._category_columns):
                self._split_paths = lambda cell, _: split_paths(unescape(cell))
            self._category_columns = [[at]]
        for at in self._tag_columns:
            self._use("tags", at)
        for at in (at for group in self._category_columns for at in group):
            self._use("category", at)

    def _own_tags(self) -> list[int]:
        return next(filter(None, map(self.header.every, self.store.tags)), [])

    def _own_categories(self) -> list[list[int]]:
        return list(filter(None, map(self.header.every, self.store.category)))

    def _find_images(self) -> None:
        self._image_columns = self._own_images()
        self._spare_images = [at for n in self.store.spare_images for at in self.header.every(n)]
        self._store_images = {*self._image_columns, *self._spare_images}
        if named := self.options.image_columns:
            self._image_columns = [self.table.require(name, "--image-column") for name in named]
            self._spare_images = []
        for at in (*self._image_columns, *self._spare_images):
            self._use("images", at)
        if "images" not in self.columns and self.options.needs_images:
            raise self.table.missing(
                "image column",
                "name the column of paths or URLs with --image-column, "
                "or store the products by their words with --without-photos",
            )

    def _own_images(self) -> list[int]:
        return [at for name in self.store.images for at in self.header.every(name)]

    def _images(self, cells: list[str]) -> list[str]:
        found = [i for at in self._image_columns if cells[at] for i in self._images_in(cells, at)]
        return found or [i for at in self._spare_images for i in self._images_in(cells, at)]

    def _images_in(self, cells: list[str], at: int) -> list[str]:
        cell, store = self._unescape(cells[at]), self.store
        if at not in self._store_images or not store.image_separator:
            return split_images(cell)
        images = split_images(cell, re.compile(store.image_separator))
        if store.image_noise:
            return list(filter(None, (re.sub(store.image_noise, "", image) for image in images)))
        return images

    def _categories(self, cells: list[str]) -> Paths:
        for group in self._category_columns:
            found = [p for at in group if cells[at] for p in self._split_paths(cells[at], at) if p]
            if found:
                return found
        return []

    def _text(self, cell: str) -> str:
        return self._unescape(cell)

    def _tags_of(self, cell: str) -> list[str]:
        if separator := self.store.tag_separator:
            return split(cell, re.compile(separator))
        return split_tags(self._unescape(cell))

    def _paths_of(self, cell: str, at: int) -> Paths:
        store = self.store
        if not (store.path_separator or store.level_separator or store.category_noise):
            return split_paths(self._unescape(cell))
        paths = []
        for path in split(cell, re.compile(store.path_separator or r"\n")):
            path = re.sub(store.category_noise, "", path) if store.category_noise else path
            between = store.level_separator or _SLASH_OR_ARROW[">" in path]
            paths.append([level.replace("\\/", "/") for level in split(path, re.compile(between))])
        return paths

    def _echo(self, cells: list[str]) -> dict[str, str]:
        return {name: cells[at] for name, at in self._echoed.items() if cells[at]}

    def _spellings(self, places: dict[str, int]) -> dict[str, str]:
        """An update file is written with the headers that the store wrote."""
        written = {name: self.table.header[at] for name, at in places.items()}
        return {f"header:{name}": text for name, text in written.items() if text != name}

    def _description(self, cells: list[str]) -> str:
        for at in self._descriptions:
            if cell := self._cell(cells[at], "\n"):
                return cell
        return ""

    def _attributes(self, cells: list[str]) -> Cells:
        """Stores add their own rules for sales and stock."""
        found = {name: self._cell(cells[at], ", ") for name, at in self._attribute_places.items()}
        link = cells[self._attribute_places.get("url", -1)]
        if type(link) is LinkCell and not is_url(link):
            found["url"] = link.target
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
        packs = type(self)._packed is not Layout._packed
        return packs and any(column_key(name) in self._packed(row) for _, row in self.table.rows())

    def _find_attributes(self) -> None:
        for written in filter(None, map(str.strip, self.options.attribute_columns)):
            self._keep(written)
        self._kept = set(self.attribute_types)
        for name, columns in self.store.attributes.items():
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
        """A column that the user gave another role is not also read in its usual one."""
        found = (self.header.first(name) for name in names)
        return next((at for at in found if at >= 0 and self.table.keys[at] not in self._taken), -1)

    def _named(self, role: str, name: str) -> int:
        return self._use(role, self.table.require(name, f"--{role}-column")) if name else -1

    def _id_column(self, *names: str) -> int:
        at = self.header.only(*names)
        return at if self._named_id >= 0 else self._use("id", at)

    def _require_id(self, name: str) -> None:
        if "id" not in self.columns:
            raise self.table.missing(
                f"id column ({name!r})",
                f"a {self.store.label} feed needs it; export it too, or name one with --id-column",
            )

    def _use(self, role: str, index: int) -> int:
        if index >= 0 and self.table.header[index] not in self.columns.get(role, ()):
            self.columns.setdefault(role, []).append(self.table.header[index])
        return index
