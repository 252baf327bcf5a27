"""Google Merchant Center feeds, and Meta's, which extend them. XML and TSV have the same fields."""

import re
from dataclasses import replace

from likewise_formats.feeds.layout import Layout, Part, Paths
from likewise_formats.feeds.lists import levels, split
from likewise_formats.feeds.offers import SALE_PRICE, Cells, is_running
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.feeds.store import Store
from likewise_formats.tables import Table

FACETS = ("color", "material", "pattern", "gender", "age_group")
SLASHED_FACETS = ("color", "material")
"""These hold up to three values, as in `Olive/Black`."""
LABELS = tuple(f"custom_label_{number}" for number in range(5))
_STANDARD = "google_product_category"
_COMMA = re.compile(",")
_SLASH = re.compile("/")

GOOGLE = Store(
    name="google",
    label="Google Merchant",
    marks=[("id", "image_link")],
    wordy_marks=[("item_group_id", "link"), ("item_group_id", _STANDARD), ("link", _STANDARD)],
    translations={"color": ["colour"]},
    key=["item_group_id"],
    title=["title"],
    description=["description", "summary"],
    images=["image_link", "additional_image_link{n}"],
    category=["product_type", _STANDARD],
    attributes={
        "brand": ["brand"],
        "price": ["price"],
        SALE_PRICE: ["sale_price"],
        "in_stock": ["availability"],
        "url": ["link"],
    },
)
_OF_META = ("product_tags[{n}]", "fb_product_category", "quantity_to_sell_on_facebook",
            "video[{n}].url", "rich_text_description")  # fmt: skip
META = replace(
    GOOGLE,
    name="meta",
    label="Meta",
    marks=[("id", "image[{n}].url", "image[0].tag{...}"), ("id", "image[0].url", "link")]
    + [("id", "image_link", name) for name in _OF_META],
    wordy_marks=[("id", "fb_product_category")],
    images=[*GOOGLE.images, "image[{n}].url"],
    tags=["product_tags[{n}]"],
    category=[*GOOGLE.category, "fb_product_category"],
)


def category_paths(cell: str) -> Paths:
    return [levels(path.strip('"')) for path in split(cell, _COMMA)]


def facet_values(name: str, cell: str) -> list[str]:
    return split(cell, _SLASH) if name in SLASHED_FACETS else [str(cell)] if cell else []


class Google(Layout):
    @classmethod
    def recognises(cls, store: Store, table: Table) -> bool:
        # Anyone might call a column "image link", but Google has no tags and no category column.
        foreign = table.kind != "xml" and {"tags", "category", "categories"} & set(table.keys)
        return super().recognises(store, table) and ("itemgroupid" in table.keys or not foreign)

    def __init__(self, store: Store, table: Table, options: SourceOptions) -> None:
        super().__init__(store, table, options)
        self._group = self._id_column("item_group_id")
        self._id = self._id_column("id")
        self._require_id("id")
        self._types = self.header.every("product_type")
        self._fields = {name: self._use("facets", self.header.only(name)) for name in FACETS}
        self._labels = {name: self.header.only(name) for name in (*LABELS, _STANDARD)}
        self._sale_dates = self._optional("sale_price_effective_date")

    def _placed(self, part: Part, cells: list[str]) -> Part:
        if cells[self._id].startswith("# "):  # Meta's template explains its columns.
            return Part("", "", [], [], {}, [])
        fields = {name: str(cells[at]) for name, at in self._fields.items() if cells[at]}
        facets = {name: facet_values(name, cell) for name, cell in fields.items()}
        fields |= {name: str(cells[at]) for name, at in self._labels.items() if cells[at]}
        fields.setdefault(_STANDARD, "")  # A record without the key may hide a category.
        if paths := [path for at in self._types for path in category_paths(cells[at])]:
            fields["product_type"] = ",".join(" > ".join(path) for path in paths)
        return part._replace(
            product_id=cells[self._group] or cells[self._id],
            facets=facets | part.facets,
            variant_id=cells[self._id],
            variant_fields=fields,
            is_variant=True,
        )

    def _paths_of(self, cell: str, at: int) -> Paths:
        if at in self._types:
            return category_paths(cell)
        # A standard category is one path, which may hold commas, or only its number.
        return [levels(re.sub(r"^[\d.]+(?: - |$)", "", cell))]

    def _attributes(self, cells: list[str]) -> Cells:
        found = super()._attributes(cells)
        if found.get(SALE_PRICE):
            start, _, end = cells[self._sale_dates].partition("/")
            if not is_running(start.strip(), end.strip()):
                del found[SALE_PRICE]
        return found
