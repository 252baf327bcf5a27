"""Magento's (Adobe Commerce's) product CSV."""

import html
import re

from likewise_formats import limits
from likewise_formats.feeds.layout import Facets, Layout, Part, split, split_images
from likewise_formats.feeds.offers import SALE_PRICE, Cells, is_running
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.tables import Table, column_key

ROOT_CATEGORY = "Default Category"
TAGS_ATTRIBUTE = "tags"
"""Magento has no tags of its own; this attribute's values are read and written as plain tags."""
EMPTY = "__EMPTY__VALUE__"

_OWN_COLUMNS = ("base_image", "configurable_variations", "additional_attributes", "store_view_code")
SYSTEM_ATTRIBUTE = re.compile(
    r"has_options|required_options|quantity_and_stock_status|is_returnable|cost|category_ids"
    r"|options_container|shipment_type|price_view|status|visibility|tax_class_id|swatch_image"
    r"|(price|sku|weight|giftcard)_type|(url|links|samples|msrp|meta|custom|gift|ts|news)_\w+"
    r"|\w+_label|(\w+_)?size|ean|gtin|upc|mpn|barcode"
)
_ATTRIBUTE = re.compile(r'\b(\w+)=((?:"(?:[^"]|"")*+"\|?)++|.*?)(?:,\s*(?=\w+=)|$)', re.DOTALL)
_ATTRIBUTES = {
    "brand": ("brand", "manufacturer"),
    "price": ("price",),
    SALE_PRICE: ("special_price",),
    "in_stock": ("is_in_stock", "qty"),
}
_NAMES_BRAND = re.compile(r"\b(?:brand|manufacturer)=")
_DIRECTIVE = re.compile(r"\{\{[^{}]*\}\}")
_PIPE = re.compile(r"\|")
_LEVEL = re.compile(r"(?<!\\)/")


def attributes(cell: str) -> dict[str, str]:
    """`color=Black,material="Wool, boiled"|"Silk"` by attribute code, values as written."""
    return dict(_ATTRIBUTE.findall(cell))


def attribute_values(written: str) -> list[str]:
    values = split(written, _PIPE)
    return [v[1:-1].replace('""', '"') if v[0] == v[-1] == '"' else v for v in values if v != EMPTY]


def category_paths(cell: str) -> list[list[str]]:
    """With their root. A comma before a space is part of a name, unless a root follows."""
    root = re.escape(re.split("[/,]", cell, maxsplit=1)[0])
    paths = re.split(rf"(?<!\\),(?!\s)|,\s+(?={root}\b)", cell) if ", " in cell else cell.split(",")
    return [[re.sub(r"\\([/,])", r"\1", level) for level in split(p, _LEVEL)] for p in paths if p]


class Magento(Layout):
    name = "magento"
    usual_columns = (*_OWN_COLUMNS, "additional_images")
    image_folders = (
        "images",
        "pub/media/catalog/product",
        "media/catalog/product",
        "catalog/product",
        "pub/media/import",
        "var/import/images",
    )
    description_columns = ("description", "short_description")
    attribute_columns = _ATTRIBUTES

    @staticmethod
    def recognises(table: Table, sample: list[list[str]]) -> bool:
        return table.find("sku") >= 0 and table.find(*_OWN_COLUMNS) >= 0

    def __init__(self, table: Table, options: SourceOptions) -> None:
        self._wanted = set(map(column_key, options.tag_columns))
        self._additional = table.find("additional_attributes")
        super().__init__(table, options)
        self._use("facets", self._additional)
        self._sku = self._required("id", "sku")
        self._title = self._column("title", "name")
        self._images = [
            self._image_column("base_image"),
            self._column("images", "additional_images"),
        ]
        self._categories = self._column("category", "categories")
        self._variations = self._column("variants", "configurable_variations")
        self._store_view = table.find("store_view_code")
        self._type = self._optional("product_type")
        self._online = self._optional("product_online")
        self._sale_dates = [self._optional(f"special_price_{end}_date") for end in ("from", "to")]

    def part(self, cells: list[str]) -> Part:
        sku, title = cells[self._sku], html.unescape(cells[self._title])
        images = [
            image
            for at in self._images
            for image in split_images(cells[at])
            if not image.endswith("no_selection")
        ]
        if cells[self._store_view]:  # A translation: it counts only where the default row is blank.
            return Part(sku, title, images, [], {}, [], is_variant=True)
        facets = self._attribute_facets(cells[self._additional])
        tags = facets.pop(TAGS_ATTRIBUTE, [])
        variations = [attributes(one) for one in split(cells[self._variations], _PIPE)]
        kept = {"additional_attributes": self._additional, "categories": self._categories}
        fields = {name: cells[at] for name, at in kept.items() if at >= 0}
        if options := {code for variation in variations for code in variation} - {"sku"}:
            fields["variant_options"] = ",".join(sorted(options))
        paths = category_paths(cells[self._categories])
        return Part(
            sku,
            title,
            images,
            tags,
            facets | self._facets(cells),
            [path[1:] if path[:1] == [ROOT_CATEGORY] else path for path in paths],
            store_fields=fields,
            adopts=[variation["sku"] for variation in variations if "sku" in variation],
        )

    def _attribute_facets(self, cell: str) -> Facets:
        facets = {}
        for code, written in attributes(cell).items():
            values = [html.unescape(value) for value in attribute_values(written)]
            flag = len(values) == 1 and values[0].lower() in ("yes", "no")
            prose = any("<" in v or len(code) + len(v) >= limits.TAG_CHARACTERS for v in values)
            if column_key(code) in self._wanted or not (
                flag or prose or SYSTEM_ATTRIBUTE.fullmatch(code)
            ):
                facets[code] = values
        return facets

    def _description(self, cells: list[str]) -> str:
        return _DIRECTIVE.sub("", super()._description(cells))

    def _attributes(self, cells: list[str]) -> Cells:
        if cells[self._store_view]:
            return {}
        found = super()._attributes(cells)
        # A bundle's special price is a percentage.
        if found.get(SALE_PRICE) and (
            cells[self._type] == "bundle" or not is_running(*(cells[i] for i in self._sale_dates))
        ):
            del found[SALE_PRICE]
        if cells[self._online] in ("0", "2"):  # Disabled: it is not for sale.
            found["in_stock"] = "no"
        if "brand" not in self._kept and _NAMES_BRAND.search(cells[self._additional]):
            packed = self._packed(cells)
            brand = packed.get("brand") or packed.get("manufacturer", "")
            found["brand"] = found.get("brand") or brand
        return found

    def _packed(self, cells: list[str]) -> dict[str, str]:
        return {
            column_key(code): html.unescape(", ".join(attribute_values(written)))
            for code, written in attributes(cells[self._additional]).items()
        }
