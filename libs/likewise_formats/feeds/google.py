"""Google Merchant Center feeds. Their XML and TSV forms have the same fields."""

import re

from likewise_formats.feeds.layout import Layout, Part, levels, split, split_images
from likewise_formats.feeds.offers import SALE_PRICE, Cells, is_running
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.tables import Table

FACETS = ("color", "material", "pattern", "gender", "age_group")
SLASHED_FACETS = ("color", "material")
"""These hold up to three values, as in `Olive/Black`."""
LABELS = tuple(f"custom_label_{number}" for number in range(5))
_ATTRIBUTES = {
    "brand": ("brand",),
    "price": ("price",),
    SALE_PRICE: ("sale_price",),
    "in_stock": ("availability",),
    "url": ("link",),
}
_COMMA = re.compile(",")
_SLASH = re.compile("/")


def category_paths(cell: str) -> list[list[str]]:
    return [levels(path.strip('"')) for path in split(cell, _COMMA)]


def facet_values(name: str, cell: str) -> list[str]:
    return split(cell, _SLASH) if name in SLASHED_FACETS else [str(cell)] if cell else []


class Google(Layout):
    name = "google"
    usual_columns = ("image_link", "additional_image_link", "item_group_id")
    hallmarks = ("item_group_id", "link", "google_product_category")
    description_columns = ("description", "summary")
    attribute_columns = _ATTRIBUTES

    @staticmethod
    def recognises(table: Table, sample: list[list[str]]) -> bool:
        # Anyone might call a column "image link", but Google has no tags and no category column.
        foreign = table.kind != "xml" and table.find("tags", "category", "categories") >= 0
        grouped = table.find("item_group_id") >= 0
        return {"id", "imagelink"} <= set(table.keys) and (grouped or not foreign)

    def __init__(self, table: Table, options: SourceOptions) -> None:
        super().__init__(table, options)
        self._group = self._column("id", "item_group_id")
        self._id = self._required("id", "id")
        self._title = self._column("title", "title")
        self._image = self._image_column("image_link")
        self._more_images = self._all("images", "additionalimagelink")
        self._types = self._all("category", "producttype")
        self._fields = {
            name: self._column("facets", name, name.replace("color", "colour")) for name in FACETS
        }
        self._labels = {name: table.find(name) for name in LABELS}
        self._sale_dates = self._optional("sale_price_effective_date")

    def part(self, cells: list[str]) -> Part:
        images = split_images(cells[self._image])
        images += [image for at in self._more_images for image in split_images(cells[at])]
        fields = {name: str(cells[at]) for name, at in self._fields.items() if cells[at]}
        facets = {name: facet_values(name, cell) for name, cell in fields.items()}
        fields |= {name: str(cells[at]) for name, at in self._labels.items() if cells[at]}
        paths = [path for at in self._types for path in category_paths(cells[at])]
        if paths:
            fields["product_type"] = ",".join(" > ".join(path) for path in paths)
        return Part(
            cells[self._group] or cells[self._id],
            cells[self._title],
            images,
            [],
            facets | self._facets(cells),
            paths,
            variant_id=cells[self._id],
            variant_fields=fields,
            is_variant=True,
        )

    def _attributes(self, cells: list[str]) -> Cells:
        found = super()._attributes(cells)
        if found.get(SALE_PRICE):
            start, _, end = cells[self._sale_dates].partition("/")
            if not is_running(start.strip(), end.strip()):
                del found[SALE_PRICE]
        return found

    def _all(self, role: str, key: str) -> list[int]:
        return [self._use(role, at) for at, found in enumerate(self.table.keys) if found == key]
