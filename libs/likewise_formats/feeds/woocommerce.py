"""The CSV of WooCommerce's built-in product exporter."""

import html
import re
from itertools import islice

from likewise_formats.descriptions import is_html
from likewise_formats.feeds.layout import Layout, Part, Paths
from likewise_formats.feeds.lists import levels, split
from likewise_formats.feeds.offers import SALE_PRICE, Cells, is_running
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.feeds.store import Header, Store
from likewise_formats.feeds.woocommerce_headers import (
    PLAIN_PRICES,
    TRANSLATIONS,
    TYPES,
    places_by_order,
)
from likewise_formats.tables import Table, column_key

_OWN = ("Parent", "Is featured?", "Visibility in catalog", "Regular price")

WOOCOMMERCE = Store(
    name="woocommerce",
    label="WooCommerce",
    marks=[("Images", key, own) for key in ("SKU", "ID") for own in _OWN],
    wordy_marks=[(one, other) for one in _OWN for other in _OWN if one < other],
    translations=TRANSLATIONS,
    ids=[["SKU"], ["ID"]],
    kind=["Type"],
    title=["Name"],
    description=["Description", "Short description"],
    images=["Images"],
    tags=["Tags"],
    category=["Categories"],
    attributes={
        "brand": ["Brands"],
        "price": ["Regular price", *PLAIN_PRICES],
        SALE_PRICE: ["Sale price"],
        "in_stock": ["In stock?"],
        "url": ["External URL"],
    },
    echoed=["ID", "SKU", "Type", "Published", "Tags", "Categories", "Upsells"],
)
_SHORTCODE = re.compile(r"\[(?:/[a-z]|[a-z]++_|[a-z][\w-]*+ [\w-]++=)[^\[\]]*+\]")
_LINE_BREAK = re.compile(r"(?<!\\)\\n")
_COMMA = re.compile(r"(?<!\\),")
ESCAPED_STARTS = ("=", "+", "-", "@")


def unescape(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:2] in ESCAPED_STARTS else cell


def split_list(cell: str) -> list[str]:
    return [value.replace("\\,", ",") for value in split(cell, _COMMA)]


def category_paths(cell: str) -> Paths:
    return [[html.unescape(level) for level in levels(path)] for path in split_list(cell)]


class WooCommerce(Layout):
    lists_parents = True
    _unescape = staticmethod(unescape)

    @classmethod
    def header_of(cls, store: Store, table: Table) -> Header:
        return Header(table, store, places_by_order(table))

    @classmethod
    def recognises(cls, store: Store, table: Table) -> bool:
        header = cls.header_of(store, table)
        if len(header.every("Images")) != 1 or header.first("SKU", "ID") < 0:
            return False
        at = header.first("Type")
        kinds = {cells[at].split(",")[0].lower() for _, cells in islice(table.rows(), 20)}
        return header.has_one_of(store.marks) or bool(kinds & TYPES)

    def __init__(self, store: Store, table: Table, options: SourceOptions) -> None:
        self._wanted = {column_key(name): name.strip() for name in options.tag_columns}
        every = Header(table, store).every
        values = {re.sub(r"\D", "", table.keys[at]): at for at in every("Attribute {n} value(s)")}
        self._pairs = [
            (at, values.get(re.sub(r"\D", "", table.keys[at]), -1))
            for at in every("Attribute {n} name")
        ]
        super().__init__(store, table, options)
        self._sku, self._number = self._id_column("SKU"), self._id_column("ID")
        self._require_id("ID")
        self._parent = self._use("variants", self.header.only("Parent"))
        self._published = self._optional("Published")
        self._sale_dates = [self._optional(f"Date sale price {e}") for e in ("starts", "ends")]

    def _placed(self, part: Part, cells: list[str]) -> Part:
        sku, number = unescape(cells[self._sku]), cells[self._number].removesuffix(".0")
        for name_at, values_at in self._pairs if self._wanted else ():
            values = split_list(unescape(cells[values_at]))
            # A variable product lists every variant's value; its variants say which is pictured.
            if (name := self._wanted.get(column_key(cells[name_at]))) and len(values) == 1:
                part.facets[name] = values
        if parent := unescape(cells[self._parent]):
            return part._replace(
                product_id=parent, tags=[], categories=[], variant_id=sku or number, is_variant=True
            )
        fields = {name: unescape(cell) for name, cell in self._echo(cells).items()}
        return part._replace(
            product_id=sku or number,
            store_fields=fields | {"ID": number} if number else fields,
            adopts=[f"id:{number}"] if number else None,
        )

    def _text(self, cell: str) -> str:
        return html.unescape(unescape(cell))

    def _tags_of(self, cell: str) -> list[str]:
        return [html.unescape(tag) for tag in split_list(unescape(cell))]

    def _paths_of(self, cell: str, at: int) -> Paths:
        return category_paths(unescape(cell))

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
