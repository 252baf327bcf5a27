"""A table of anyone's making: columns are found by their usual names, or named by option."""

import re

from likewise_formats.feeds.layout import Layout, Part, levels, split, split_images, split_tags
from likewise_formats.feeds.offers import CURRENCY, SALE_PRICE
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.safe_csv import unescape
from likewise_formats.tables import Table

_ID = ("id", "sku", "product id", "item id", "product sku", "handle", "product code", "item code",
       "article number", "item number", "reference", "code")  # fmt: skip
_TITLE = ("title", "name", "product name", "product title", "item name")
_TAGS = ("tags", "tag", "product tags", "keywords", "labels")
_CATEGORY = ("category", "categories", "category path", "product category", "product type")
_IMAGE = re.compile(
    r"(?P<later>additional|other|extra|gallery)?(product|main|primary)?(image|img|photo|picture)s?"
    r"\d*(url|link|src|path|file|filename|name)?s?\d*"
)
_FILE = ("file name", "file", "file path", "path", "thumbnail")
_ATTRIBUTES = {
    "brand": ("brand", "brand name", "manufacturer", "vendor"),
    "price": ("price", "regular price", "retail price", "product price", "unit price",
              "price usd", "price eur", "price gbp"),
    SALE_PRICE: ("sale price", "special price", "discounted price"),
    CURRENCY: ("currency", "price currency"),
    "in_stock": ("availability", "in stock", "stock status", "available", "stock", "quantity"),
    "url": ("product url", "product link", "permalink", "url", "link"),
}  # fmt: skip
_PATH_SEPARATOR = re.compile(r"[|\n]")


class Generic(Layout):
    name = "generic"
    usual_columns = (*_ID, *_TITLE, *_TAGS, *_CATEGORY, *_FILE, "image", "images", "image url",
                     "image path", "image 1", "img", "photo", "picture")  # fmt: skip
    description_columns = ("description", "product description", "long description", "body html",
                           "short description")  # fmt: skip
    attribute_columns = _ATTRIBUTES
    _unescape = staticmethod(unescape)

    @staticmethod
    def recognises(table: Table, sample: list[list[str]]) -> bool:
        return True

    def __init__(self, table: Table, options: SourceOptions) -> None:
        super().__init__(table, options)
        named = [table.require(name, "--image-column") for name in options.image_columns]
        self._images = [self._use("images", index) for index in named or image_columns(table)]
        if not self._images and options.needs_images:
            raise table.missing(
                "image column",
                "name the column of paths or URLs with --image-column, "
                "or store the products by their words with --without-photos",
            )
        self._id = self._choose("id", options.id_column, _ID)
        self._title = self._choose("title", options.title_column, _TITLE)
        self._tags = self._choose("tags", options.tags_column, _TAGS)
        self._category = self._choose("category", options.category_column, _CATEGORY)
        if self._id < 0 and not self._images:
            raise table.missing("id column", "name it with --id-column")

    def part(self, cells: list[str]) -> Part:
        images = [image for at in self._images for image in split_images(unescape(cells[at]))]
        paths = split(unescape(cells[self._category]), _PATH_SEPARATOR)
        return Part(
            unescape(cells[self._id]) if self._id >= 0 else next(iter(images), ""),
            unescape(cells[self._title]),
            images,
            split_tags(unescape(cells[self._tags])),
            self._facets(cells),
            [levels(path, ">" if ">" in path else "/") for path in paths],
        )

    def _choose(self, role: str, named: str, usual: tuple[str, ...]) -> int:
        if named:
            return self._use(role, self.table.require(named, f"--{role}-column"))
        return self._column(role, *usual)


def image_columns(table: Table) -> list[int]:
    found = [(m, index) for index, key in enumerate(table.keys) if (m := _IMAGE.fullmatch(key))]
    # Beside `image url`, an `image name` or `image id` describes the image and does not locate it.
    found = [(m, index) for m, index in found if not m[0].endswith("name")] or found
    if found:
        return [index for _, index in sorted(found, key=lambda pair: bool(pair[0]["later"]))]
    return [index] if (index := table.find(*_FILE)) >= 0 else []
