"""Shopify's product CSV, with the old headers or the new."""

import math
import re

from likewise_formats.feeds.layout import Layout, Part, SourceOptions, levels, split
from likewise_formats.tables import Table

_HANDLE = ("Handle", "URL handle")
_IMAGE = ("Image Src", "Product image URL")
_VARIANT_IMAGE = ("Variant Image", "Variant image URL")
_COMMA = re.compile(",")
_UNPLACED = 1e18


class Shopify(Layout):
    name = "shopify"
    usual_columns = (*_HANDLE, *_IMAGE, *_VARIANT_IMAGE, "Image Position", "Option1 Name")

    @staticmethod
    def recognises(table: Table, sample: list[list[str]]) -> bool:
        return table.find(*_HANDLE) >= 0 and table.find(*_IMAGE, *_VARIANT_IMAGE) >= 0

    def __init__(self, table: Table, options: SourceOptions) -> None:
        super().__init__(table, options)
        self._handle = self._required("id", *_HANDLE)
        self._title = self._column("title", "Title")
        self._image = self._column("images", *_IMAGE)
        find = self._required if self._image < 0 else self._column
        self._variant_image = find("images", *_VARIANT_IMAGE)
        self._position = table.find("Image Position")
        self._tags = self._column("tags", "Tags")
        self._category = self._column("category", "Product Category")
        self._type = self._column("category", "Type")
        self._sku = table.find("Variant SKU", "SKU")
        self._handle_header = _HANDLE[table.find("Handle") < 0]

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
