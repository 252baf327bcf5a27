"""Magento's (Adobe Commerce's) product CSV."""

import html
import re

from likewise_formats import limits
from likewise_formats.feeds.layout import Facets, Layout, Part, Paths
from likewise_formats.feeds.lists import SEMICOLON, split
from likewise_formats.feeds.offers import SALE_PRICE, Cells, is_running
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.feeds.store import Store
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
# The exporter's "multiple value separator" is a comma unless the shop chose another.
_ATTRIBUTE = re.compile(
    r'\b(\w+)=((?:"(?:[^"]|"")*+"(?:\|(?="))?)++|.*?)(?:[,;|]\s*(?=\w+=)|$)', re.DOTALL
)
_NAMES_BRAND = re.compile(r"\b(?:brand|manufacturer)=")
_DIRECTIVE = re.compile(r"\{\{[^{}]*\}\}")
_PIPE = re.compile(r"\|")
_LEVEL = re.compile(r"(?<!\\)/")
_BETWEEN_PATHS = rf"(?=[,;|])(?<!\\)(?:[,|]|{SEMICOLON})"

MAGENTO = Store(
    name="magento",
    label="Magento",
    marks=[("sku", name) for name in _OWN_COLUMNS],
    key=["sku"],
    title=["name"],
    description=["description", "short_description"],
    images=["base_image", "additional_images"],
    category=["categories"],
    attributes={
        "brand": ["brand", "manufacturer"],
        "price": ["price"],
        SALE_PRICE: ["special_price"],
        "in_stock": ["is_in_stock", "qty"],
    },
    echoed=[
        *("sku", "product_type", "attribute_set_code", "visibility", "categories"),
        *("additional_attributes", "related_skus", "related_position"),
    ],
    image_folders=[
        *("images", "pub/media/catalog/product", "media/catalog/product", "catalog/product"),
        *("pub/media/import", "var/import/images"),
    ],
)


def attributes(cell: str) -> dict[str, str]:
    """`color=Black,material="Wool, boiled"|"Silk"` by attribute code, values as written."""
    return dict(_ATTRIBUTE.findall(cell))


def attribute_values(written: str) -> list[str]:
    values = split(written, _PIPE)
    return [v[1:-1].replace('""', '"') if v[0] == v[-1] == '"' else v for v in values if v != EMPTY]


def category_paths(cell: str) -> Paths:
    """With their root. A separator before a space is part of a name, unless a root follows."""
    root = re.escape(re.split("[/,;|]", cell, maxsplit=1)[0].strip())
    paths = re.split(rf"{_BETWEEN_PATHS}(?:(?!\s)|\s+(?={root}\b))", cell)
    return [[re.sub(r"\\([/,])", r"\1", level) for level in split(p, _LEVEL)] for p in paths if p]


class Magento(Layout):
    def __init__(self, store: Store, table: Table, options: SourceOptions) -> None:
        self._wanted = set(map(column_key, options.tag_columns))
        self._additional = table.find("additional_attributes")
        super().__init__(store, table, options)
        self._use("facets", self._additional)
        self._sku = self._id_column("sku")
        self._require_id("sku")
        self._variations = self._use("variants", table.find("configurable_variations"))
        self._store_view = table.find("store_view_code")
        self._type = self._optional("product_type")
        self._online = self._optional("product_online")
        self._sale_dates = [self._optional(f"special_price_{end}_date") for end in ("from", "to")]

    def _placed(self, part: Part, cells: list[str]) -> Part:
        images = [image for image in part.images if not image.endswith("no_selection")]
        part = part._replace(product_id=cells[self._sku], images=images)
        if cells[self._store_view]:  # A translation: it counts only where the default row is blank.
            return part._replace(tags=[], facets={}, categories=[], is_variant=True)
        facets = self._attribute_facets(cells[self._additional])
        tags = facets.pop(TAGS_ATTRIBUTE, [])
        variations = [attributes(one) for one in split(cells[self._variations], _PIPE)]
        fields = self._echo(cells)
        if options := {code for variation in variations for code in variation} - {"sku"}:
            fields["variant_options"] = ",".join(sorted(options))
        return part._replace(
            tags=part.tags if self.options.tags_column else tags,
            facets=facets | part.facets,
            store_fields=fields,
            adopts=[variation["sku"] for variation in variations if "sku" in variation],
        )

    def _text(self, cell: str) -> str:
        return html.unescape(cell)

    def _paths_of(self, cell: str, at: int) -> Paths:
        return [path[1:] if path[:1] == [ROOT_CATEGORY] else path for path in category_paths(cell)]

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
