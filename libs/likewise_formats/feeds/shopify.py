"""Shopify's product CSV, with the old headers or the new."""

import math
import re

from likewise_formats import safe_csv
from likewise_formats.feeds.layout import Layout, Part, levels, split
from likewise_formats.feeds.offers import Cells
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.tables import Table

_HANDLE = ("Handle", "URL handle")
_IMAGE = ("Image Src", "Product image URL")
_VARIANT_IMAGE = ("Variant Image", "Variant image URL")
# The price is what the shopper pays: a sale moves the old one to "Compare At Price".
_ATTRIBUTES = {
    "brand": ("Vendor",),
    "price": ("Variant Price", "Price"),
    "in_stock": ("Variant Inventory Qty", "Inventory quantity"),
}
_COMMA = re.compile(",")
_UNPLACED = 1e18


class Shopify(Layout):
    name = "shopify"
    usual_columns = (*_HANDLE, *_IMAGE, *_VARIANT_IMAGE, "Image Position", "Option1 Name")
    hallmarks = (*_HANDLE, "Option1 Name", "Variant Price")
    description_columns = ("Body (HTML)", "Description")
    attribute_columns = _ATTRIBUTES

    @staticmethod
    def recognises(table: Table, sample: list[list[str]]) -> bool:
        return table.find(*_HANDLE) >= 0 and table.find(*_IMAGE, *_VARIANT_IMAGE) >= 0

    def __init__(self, table: Table, options: SourceOptions) -> None:
        super().__init__(table, options)
        self._handle = self._required("id", *_HANDLE)
        self._title = self._column("title", "Title")
        self._image = self._column("images", *_IMAGE)
        self._variant_image = self._column("images", *_VARIANT_IMAGE)
        if not self.columns.get("images"):
            self._image_column(*_VARIANT_IMAGE)
        self._position = table.find("Image Position")
        self._tags = self._column("tags", "Tags")
        self._category = self._column("category", "Product Category")
        self._type = self._column("category", "Type")
        self._sku = table.find("Variant SKU", "SKU")
        self._handle_header = _HANDLE[table.find("Handle") < 0]
        self._tracker = self._optional("Variant Inventory Tracker", "Inventory tracker")
        self._policy = self._optional(
            "Variant Inventory Policy", "Continue selling when out of stock"
        )

    def part(self, cells: list[str]) -> Part:
        title, handle = cells[self._title], cells[self._handle]
        try:
            position = min(_UNPLACED, float(cells[self._position]))
        except ValueError:
            position = _UNPLACED
        ranked = [(cells[self._image], position), (cells[self._variant_image], math.inf)]
        kept = {"Title": self._title, "Tags": self._tags, "Type": self._type}
        fields = {name: cells[at] for name, at in kept.items() if at >= 0}
        category = levels(cells[self._category])
        if not category or category == ["Uncategorized"]:
            category = levels(cells[self._type])
        return Part(
            handle,
            title,
            [image.replace("\\", "/") for image, _ in ranked if image],
            split(cells[self._tags], _COMMA),
            self._facets(cells),
            [category],
            store_fields=fields | {self._handle_header: handle},
            variant_id=cells[self._sku].removeprefix("'"),
            image_ranks=[rank for image, rank in ranked if image],
        )

    def _attributes(self, cells: list[str]) -> Cells:
        found = super()._attributes(cells)
        # A row that only adds an image is not a variant.
        is_variant = found.get("price") or found.get("in_stock") or cells[self._policy]
        uncounted = self._tracker >= 0 and not cells[self._tracker]
        oversold = cells[self._policy].lower() in ("continue", "true")
        if is_variant and (uncounted or oversold) and "in_stock" not in self._kept:
            found["in_stock"] = "yes"
        return found

    @staticmethod
    def _unescape(cell: str) -> str:
        return safe_csv.unescape(cell)
