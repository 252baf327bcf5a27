"""The CSV of WooCommerce's built-in product exporter."""

import html
import re

from likewise_formats.descriptions import is_html
from likewise_formats.feeds.layout import Layout, Part, levels, split, split_images
from likewise_formats.feeds.offers import SALE_PRICE, Cells, is_running
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.tables import Table, column_key

_OWN_COLUMNS = ("Parent", "Is featured?", "Visibility in catalog", "Regular price")
_TYPES = {"simple", "variable", "variation", "grouped", "external"}
_ATTRIBUTES = {
    "brand": ("Brands", "Brand"),
    "price": ("Regular price",),
    SALE_PRICE: ("Sale price",),
    "in_stock": ("In stock?",),
    "url": ("External URL",),
}
_SHORTCODE = re.compile(r"\[(?:/[a-z]|[a-z]++_|[a-z][\w-]*+ [\w-]++=)[^\[\]]*+\]")
_LINE_BREAK = re.compile(r"(?<!\\)\\n")
_COMMA = re.compile(r"(?<!\\),")
ESCAPED_STARTS = ("=", "+", "-", "@")


def unescape(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:2] in ESCAPED_STARTS else cell


def split_list(cell: str) -> list[str]:
    return [value.replace("\\,", ",") for value in split(cell, _COMMA)]


def category_paths(cell: str) -> list[list[str]]:
    return [[html.unescape(level) for level in levels(path)] for path in split_list(cell)]


class WooCommerce(Layout):
    name = "woocommerce"
    usual_columns = (*_OWN_COLUMNS, "Type")
    hallmarks = _OWN_COLUMNS
    description_columns = ("Description", "Short description")
    attribute_columns = _ATTRIBUTES
    _unescape = staticmethod(unescape)

    @staticmethod
    def recognises(table: Table, sample: list[list[str]]) -> bool:
        if table.keys.count("images") != 1 or table.find("SKU", "ID") < 0:
            return False
        kinds = {cells[table.find("Type")].split(",")[0].lower() for cells in sample}
        return table.find(*_OWN_COLUMNS) >= 0 or bool(kinds & _TYPES)

    def __init__(self, table: Table, options: SourceOptions) -> None:
        self._wanted = {column_key(name): name.strip() for name in options.tag_columns}
        self._pairs = [
            (index, table.find(f"Attribute {number[1]} value(s)"))
            for index, key in enumerate(table.keys)
            if (number := re.fullmatch(r"attribute(\d+)name", key))
        ]
        super().__init__(table, options)
        self._sku = self._column("id", "SKU")
        self._number = (self._required if self._sku < 0 else self._column)("id", "ID")
        self._title = self._column("title", "Name")
        self._images = self._image_column("Images")
        self._tags = self._column("tags", "Tags")
        self._categories = self._column("category", "Categories")
        self._parent = self._column("variants", "Parent")
        self._published = self._optional("Published")
        self._sale_dates = [self._optional(f"Date sale price {e}") for e in ("starts", "ends")]

    def part(self, cells: list[str]) -> Part:
        sku, number = unescape(cells[self._sku]), cells[self._number].removesuffix(".0")
        title = html.unescape(unescape(cells[self._title]))
        images = split_images(unescape(cells[self._images]))
        facets = self._facets(cells)
        for name_at, values_at in self._pairs if self._wanted else ():
            values = split_list(unescape(cells[values_at]))
            # A variable product lists every variant's value; its variants say which is pictured.
            if (name := self._wanted.get(column_key(cells[name_at]))) and len(values) == 1:
                facets[name] = values
        if parent := unescape(cells[self._parent]):
            return Part(
                parent, title, images, [], facets, [], variant_id=sku or number, is_variant=True
            )
        kept = {"SKU": self._sku, "Tags": self._tags, "Categories": self._categories}
        fields = {name: unescape(cells[at]) for name, at in kept.items() if at >= 0}
        return Part(
            sku or number,
            title,
            images,
            [html.unescape(tag) for tag in split_list(unescape(cells[self._tags]))],
            facets,
            category_paths(unescape(cells[self._categories])),
            store_fields=fields | {"ID": number} if self._number >= 0 else fields,
            adopts=[f"id:{number}"] if number else None,
        )

    def _description(self, cells: list[str]) -> str:
        # The exporter writes a line break as \n, and WordPress shows it even within HTML.
        text = _LINE_BREAK.sub("\n", super()._description(cells)).replace("\\\\n", "\\n")
        text = _SHORTCODE.sub(" ", text)
        return re.sub(r"\n(?![^<>]{0,500}>)", "<br>", text) if is_html(text) else text

    def _attributes(self, cells: list[str]) -> Cells:
        if cells[self._parent] and cells[self._published].lower() in ("0", "false"):
            return {}  # A variation that is switched off.
        found = super()._attributes(cells)
        if found.get(SALE_PRICE) and not is_running(*(cells[at] for at in self._sale_dates)):
            del found[SALE_PRICE]
        if "brand" not in self._kept:
            brand = found.get("brand") or self._packed(cells).get("brand", "")
            found["brand"] = html.unescape(", ".join(split_list(brand)))
        return found

    def _packed(self, cells: list[str]) -> dict[str, str]:
        return {column_key(cells[name]): unescape(cells[values]) for name, values in self._pairs}
