"""Shopify's product CSV, with the old headers or the new."""

import math

from likewise_formats import safe_csv
from likewise_formats.feeds.layout import Layout, Part, Paths
from likewise_formats.feeds.lists import levels
from likewise_formats.feeds.offers import Cells
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.feeds.store import Store
from likewise_formats.tables import Table

_RECOMMENDATION = "{...}shopify--discovery--product_recommendation"
_OPTIONS = ("Option1", "Option2", "Option3")
_UNPLACED = 1e18

SHOPIFY = Store(
    name="shopify",
    label="Shopify",
    marks=[("Handle", "Image Src"), ("Handle", "Variant Image")],
    foreign=["fieldType"],  # Wix also has a handle and a "product image URL".
    wordy_marks=[("Handle", "Option1 Name"), ("Handle", "Variant Price")],
    translations={
        "Handle": ["URL handle"],
        "Body (HTML)": ["Description"],
        "Published": ["Published on online store"],
        "Image Src": ["Product image URL"],
        "Variant Image": ["Variant image URL"],
        "Variant SKU": ["SKU"],
        "Variant Price": ["Price"],
        "Variant Inventory Qty": ["Inventory quantity"],
        "Variant Inventory Tracker": ["Inventory tracker"],
        "Variant Inventory Policy": ["Continue selling when out of stock"],
        "Related products": [f"{_RECOMMENDATION}.related_products)"],
        "Related products settings": [f"{_RECOMMENDATION}.related_products_display)"],
    },
    key=["Handle"],
    title=["Title"],
    description=["Body (HTML)"],
    images=["Image Src", "Variant Image"],
    tags=["Tags"],
    category=["Product Category", "Type"],
    # The price is what the shopper pays: a sale moves the old one to "Compare At Price".
    attributes={
        "brand": ["Vendor"],
        "price": ["Variant Price"],
        "in_stock": ["Variant Inventory Qty"],
    },
    echoed=[
        *("Title", "Tags", "Type", "Product Category", "Status", "Published"),
        *(f"{option} {what}" for option in _OPTIONS for what in ("Name", "Linked To")),
        *("Related products", "Related products settings"),
    ],
    tag_separator=",",
    image_separator=r"\n",
)


class Shopify(Layout):
    _unescape = staticmethod(safe_csv.unescape)

    def __init__(self, store: Store, table: Table, options: SourceOptions) -> None:
        super().__init__(store, table, options)
        first = self.header.first
        self._handle = self._id_column("Handle")
        self._require_id("Handle")
        if self._handle >= 0:
            self._echoed["Handle" if "handle" in table.keys else "URL handle"] = self._handle
        self._image, self._variant_image = first("Image Src"), first("Variant Image")
        self._position = first("Image Position")
        self._sku = first("Variant SKU")
        values = (f"{option} Value" for option in _OPTIONS)
        self._options = {name: at for name in values if (at := first(name)) >= 0}
        self.store_fields |= self._spellings(self._options)
        self._tracker = self._optional("Variant Inventory Tracker")
        self._policy = self._optional("Variant Inventory Policy")

    def _placed(self, part: Part, cells: list[str]) -> Part:
        try:
            position = min(_UNPLACED, float(cells[self._position].replace(",", ".")))
        except ValueError:
            position = _UNPLACED
        ranks = {self._image: position, self._variant_image: math.inf}
        options = {name: cells[at] for name, at in self._options.items()}
        is_variant = bool(options.get("Option1 Value"))
        return part._replace(
            product_id=cells[self._handle],
            store_fields=self._echo(cells),
            variant_id=cells[self._sku].removeprefix("'"),
            variant_fields=options if is_variant else None,
            variant_key="\n".join(options.values()) if is_variant else "",
            image_ranks=[
                ranks.get(at, _UNPLACED)
                for at in self._image_columns
                if cells[at]
                for _ in self._images_in(cells, at)
            ],
        )

    def _paths_of(self, cell: str, at: int) -> Paths:
        return [] if cell == "Uncategorized" else [levels(cell)]

    def _attributes(self, cells: list[str]) -> Cells:
        found = super()._attributes(cells)
        # A row that only adds an image is not a variant.
        is_variant = found.get("price") or found.get("in_stock") or cells[self._policy]
        uncounted = self._tracker >= 0 and not cells[self._tracker]
        oversold = cells[self._policy].lower() in ("continue", "true")
        if is_variant and (uncounted or oversold) and "in_stock" not in self._kept:
            found["in_stock"] = "yes"
        return found
