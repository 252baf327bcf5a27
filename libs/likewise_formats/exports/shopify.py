"""Shopify keeps every column that a file leaves out, so rows hold no variant or image column."""

from likewise_formats.exports.store import (
    Edit,
    Store,
    Update,
    category_levels,
    knows,
    merged,
    usable,
)

_MOST_TAGS = 250
_LONGEST = 255


class Shopify(Store):
    name = "shopify"
    identity = ("Handle", "URL handle", "Title")
    usual_header = ("Handle", "Title", "Tags")
    instructions = "Products > Import, with 'Overwrite products with matching handles'."

    def edits(self, update: Update) -> list[Edit]:
        before = update.product.store_fields
        changes = {}
        if not before.get("Title"):
            update.hold("Title", "Shopify requires it in every update, and the feed had none")
            return []
        if (update.add or update.remove) and knows(update, "Tags"):
            existing = [tag.strip() for tag in before["Tags"].split(",") if tag.strip()]
            tags = merged(existing, usable(update, ",", _LONGEST), update.remove)
            if len(tags) > _MOST_TAGS:
                update.hold("Tags", f"Shopify takes at most {_MOST_TAGS} a product")
            elif tags != existing:
                changes["Tags"] = ", ".join(tags)
        # `Product Category` takes only Shopify's own taxonomy; `Type` is the merchant's.
        if (path := " > ".join(category_levels(update, ">"))) and knows(update, "Type"):
            if len(path) > _LONGEST:
                update.hold("Type", f"Shopify takes at most {_LONGEST} characters")
            elif path.casefold() != before["Type"].casefold():
                changes["Type"] = path
        return [(before, changes)]
