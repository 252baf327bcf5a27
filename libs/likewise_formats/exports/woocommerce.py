"""WooCommerce replaces a product's whole list of tags, categories or upsells."""

import html
import re
import unicodedata
from collections.abc import Iterable

from likewise_formats.exports.store import (
    Cells,
    Edit,
    Effect,
    Store,
    Update,
    knows,
    merged,
    path_key,
    shown,
    tag_changes,
    unfit,
)
from likewise_formats.feeds.woocommerce import ESCAPED_STARTS, category_paths, split_list
from likewise_formats.products import Product
from likewise_formats.safe_csv import runs_as_formula
from likewise_formats.tags import tag_key

_LONGEST = 200
_OCTET = re.compile(r"%[0-9a-fA-F]{2}")
# Any other SKU could be misread in a list, or taken for no value at all.
_PLAIN_SKU = re.compile(r"(?!0$)\w[\w .\-/]*")
_DEFAULT_CATEGORIES = {
    (name,)
    for name in (
        "uncategorized",
        "uncategorised",
        "unkategorisiert",
        "non classé",
        "sin categorizar",
        "sin categoría",
        "senza categoria",
        "sem categoria",
        "geen categorie",
        "未分類",
    )
}


class WooCommerce(Store):
    name = "woocommerce"
    identity = ("ID", "SKU")
    usual_header = ("ID", "SKU", "Tags")
    instructions = "Products > Import, with 'Update existing products'."
    effects = {  # noqa: RUF012
        "tags": Effect("Tags", "New tags stay in the shop's list of tags, without products."),
        "categories": Effect(
            "Categories: a wrong one is replaced, and collections such as Sale stay",
            "New categories stay in the shop, empty.",
        ),
        "related": Effect("Upsells"),
    }
    kinds = {"Categories": "categories", "Upsells": "related"}  # noqa: RUF012

    def __init__(self, products: Iterable[Product], tags_field: str = "") -> None:
        self._references: dict[str, str] = {}
        self._ids: dict[str, str] = {}
        super().__init__(products, tags_field)

    def edits(self, update: Update) -> list[Edit]:
        changes = _tag_change(update) | self._category_change(update)
        links = self.links(update.product)
        if update.related is not None and update.related != links and knows(update, "Upsells"):
            changes["Upsells"] = _joined(self._references.get(i, i) for i in update.related)
        return [(update.product.store_fields, changes)]

    def escape(self, column: str, cell: str) -> str:
        if column == "Upsells" and runs_as_formula(cell):
            items = (self._ids.get(link, link) for link in split_list(cell))
            return _joined(self._references.get(item, item) for item in items)
        # The importer strips the quote from tags, but would keep it in a SKU or a category.
        return "'" + cell if column == "Tags" and cell.startswith(ESCAPED_STARTS) else cell

    def categories(self, product: Product) -> list[list[str]]:
        paths = category_paths(product.store_fields.get("Categories", ""))
        return [path for path in paths if path_key(path) not in _DEFAULT_CATEGORIES]

    def links(self, product: Product) -> list[str]:
        written = split_list(product.store_fields.get("Upsells", ""))
        return [self._ids.get(link, link) for link in written]

    def _is_linkable(self, product: Product) -> bool:
        published = product.store_fields.get("Published", "1").lower() in ("1", "1.0", "true")
        return published and bool(_reference(product))

    def _learn(self, product: Product) -> None:
        fields = product.store_fields
        if reference := _reference(product):
            self._references[product.id] = reference
        names = fields.get("SKU"), fields.get("ID") and f"id:{fields['ID']}"
        self._ids |= dict.fromkeys(filter(None, names), product.id)

    def _category_change(self, update: Update) -> Cells:
        own = self.categories(update.product)
        new = update.joins(own)
        if not (new or update.wrong or update.renamed) or not knows(update, "Categories"):
            return {}
        for path in new:
            if why := next(filter(None, (_objection(level, "<>\\") for level in path)), ""):
                update.hold(f"category {shown(path)}", why)
                return {}
        # Repeating a path as it was written cannot create a twin of it.
        kept = [
            written
            for written in split_list(update.product.store_fields["Categories"])
            if (path := category_paths(_joined([written]))[0]) in own and not update.leaves(path)
        ]
        if update.renamed:
            self.warnings[
                "A renamed or moved category arrives as a new one, with a new address. Copy the "
                "old one's description and picture, mend your menus, and then delete it."
            ] = None
        return {"Categories": _joined(sorted([*kept, *map(shown, new)], key=runs_as_formula))}


def _tag_change(update: Update) -> Cells:
    if not (update.add or update.remove or update.rename) or not knows(update, "Tags"):
        return {}
    renames = {}
    for old, new in update.rename.items():
        if _letters(old) == _letters(new):  # The importer would find the old tag by the new name.
            update.leave_to_hand(f"tag {old}", f"respell it as {new} once, in Products > Tags")
        else:
            renames[old] = new
    update.rename = renames
    existing = split_list(update.product.store_fields["Tags"])
    add, remove = tag_changes(update, map(html.unescape, existing), _objection)
    tags = merged(existing, add, remove, lambda tag: tag_key(html.unescape(tag)))
    return {"Tags": _joined(tags)} if tags != existing else {}


def _objection(name: str, forbidden: str = "\\<") -> str:
    if octet := _OCTET.search(name):
        return f"WordPress would drop {octet[0]!r} from the name"
    return unfit(name, forbidden, _LONGEST)


def _letters(name: str) -> str:
    parts = unicodedata.normalize("NFD", tag_key(name))
    return "".join(part for part in parts if not "\u0300" <= part <= "\u036f")


def _reference(product: Product) -> str:
    sku, number = (product.store_fields.get(name, "") for name in ("SKU", "ID"))
    return sku if _PLAIN_SKU.fullmatch(sku) else number and f"id:{number}"


def _joined(values: Iterable[str]) -> str:
    return ", ".join(value.replace(",", "\\,") for value in values)
