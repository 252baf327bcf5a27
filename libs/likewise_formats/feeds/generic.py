"""A table of anyone's making: columns are found by their usual names, or named by option."""

import re

from likewise_formats.feeds.layout import Layout, Part
from likewise_formats.feeds.offers import CURRENCY, SALE_PRICE
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.feeds.store import Store
from likewise_formats.safe_csv import unescape
from likewise_formats.tables import Table

_FILE = ("file name", "file", "file path", "path", "thumbnail")
_IMAGE = re.compile(
    r"(?P<later>additional|other|extra|gallery)?(product|main|primary|featured)?"
    r"(image|img|photo|picture)s?\d*(url|link|src|path|file|filename|name)?s?\d*"
)
GENERIC = Store(
    name="generic",
    label="Table",
    key=("id", "sku", "product id", "item id", "product sku", "handle", "product code",
         "item code", "article number", "item number", "reference", "code"),
    title=("title", "name", "product name", "product title", "item name"),
    description=("description", "product description", "long description", "body html",
                 "short description"),
    images=(*_FILE, "image", "images", "image url", "image path", "image 1", "img", "photo",
            "picture"),
    tags=("tags", "tag", "product tags", "keywords", "labels"),
    category=("category", "categories", "category path", "product category", "product type",
              "google product category"),
    attributes={
        "brand": ("brand", "brand name", "manufacturer", "vendor"),
        "price": ("price", "regular price", "retail price", "product price", "unit price",
                  "price usd", "price eur", "price gbp"),
        SALE_PRICE: ("sale price", "special price", "discounted price"),
        CURRENCY: ("currency", "price currency"),
        "in_stock": ("availability", "in stock", "stock status", "available", "stock", "quantity"),
        "url": ("product url", "product link", "permalink", "url", "link"),
    },
)  # fmt: skip


class Generic(Layout):
    _unescape = staticmethod(unescape)

    def __init__(self, store: Store, table: Table, options: SourceOptions) -> None:
        super().__init__(store, table, options)
        self._id = self._named_id if options.id_column else self._id_column(*store.key)
        self._named_id = -1  # Here it is the key itself.
        if self._id < 0 and not self._image_columns:
            raise table.missing("id column", "name it with --id-column")

    def _placed(self, part: Part, cells: list[str]) -> Part:
        key = unescape(cells[self._id]) if self._id >= 0 else next(iter(part.images), "")
        return Part(key, *part[1:])

    def _own_images(self) -> list[int]:
        return [] if self.options.image_columns else image_columns(self.table)

    def _own_tags(self) -> list[int]:
        return [] if self.options.tags_column else self._single(*self.store.tags)

    def _own_categories(self) -> list[list[int]]:
        return [] if self.options.category_column else [self._single(*self.store.category)]

    def _single(self, *names: str) -> list[int]:
        return [at] if (at := self.table.find(*names)) >= 0 else []


def image_columns(table: Table) -> list[int]:
    found = [(m, index) for index, key in enumerate(table.keys) if (m := _IMAGE.fullmatch(key))]
    # Beside `image url`, an `image name` or `image id` describes the image and does not locate it.
    found = [(m, index) for m, index in found if not m[0].endswith("name")] or found
    if found:
        return [index for _, index in sorted(found, key=lambda pair: bool(pair[0]["later"]))]
    return [index] if (index := table.find(*_FILE)) >= 0 else []
