"""WooCommerce replaces a product's whole list of tags or categories, so rows repeat the old."""

import html

from likewise_formats.exports.store import (
    Edit,
    Store,
    Update,
    category_levels,
    knows,
    merged,
    usable,
)
from likewise_formats.feeds.woocommerce import ESCAPED_STARTS, category_paths, split_list
from likewise_formats.tags import tag_key

_LONGEST = 200


class WooCommerce(Store):
    name = "woocommerce"
    identity = ("ID", "SKU")
    usual_header = ("ID", "SKU", "Tags")
    instructions = "Products > Import, with 'Update existing products'."

    def edits(self, update: Update) -> list[Edit]:
        before = update.product.store_fields
        changes = {}
        if (update.add or update.remove) and knows(update, "Tags"):
            existing = split_list(before["Tags"])
            add = usable(update, "\\<", _LONGEST)
            tags = merged(existing, add, update.remove, lambda tag: tag_key(html.unescape(tag)))
            if tags != existing:
                changes["Tags"] = _joined(tags)
        if (levels := category_levels(update, "<>\\")) and knows(update, "Categories"):
            path = " > ".join(levels)
            existing = [" > ".join(old).casefold() for old in category_paths(before["Categories"])]
            if path.casefold() not in existing:
                changes["Categories"] = _joined([*split_list(before["Categories"]), path])
        return [(before, changes)]

    def escape(self, column: str, cell: str) -> str:
        # The importer strips the quote from tags, but would keep it in a SKU or a category.
        return "'" + cell if column == "Tags" and cell.startswith(ESCAPED_STARTS) else cell


def _joined(values: list[str]) -> str:
    return ", ".join(value.replace(",", "\\,") for value in values)
