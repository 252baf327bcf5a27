"""Magento sets only the attributes that a row names, so rows name only those that change."""

import html
import re
from collections.abc import Iterable

from likewise_formats import limits
from likewise_formats.errors import FormatError, quoted
from likewise_formats.exports.store import (
    Edit,
    Store,
    Update,
    category_levels,
    knows,
    merged,
    usable,
)
from likewise_formats.feeds.magento import (
    EMPTY,
    ROOT_CATEGORY,
    SYSTEM_ATTRIBUTE,
    TAGS_ATTRIBUTE,
    attribute_values,
    attributes,
    category_paths,
)
from likewise_formats.products import Product
from likewise_formats.tags import tag_key

_ATTRIBUTES = "additional_attributes"
# These have columns of their own, which is why a feed does not list them among the attributes.
_CORE = re.compile(r"sku|name|(short_)?description|(special_)?price|weight|qty|\w*image|thumbnail")


class Magento(Store):
    name = "magento"
    identity = ("sku",)
    usual_header = ("sku", _ATTRIBUTES)
    instructions = "System > Import > Products, with the behaviour 'Add/Update'."

    def __init__(self, products: Iterable[Product], tags_field: str = "") -> None:
        self._tags = tags_field or TAGS_ATTRIBUTE
        if not re.fullmatch(r"[a-z][a-z0-9_]*", self._tags) or _is_protected(self._tags):
            raise FormatError(f"--tags-field {quoted(self._tags)} is not a custom attribute's code")
        # Only these take facets: otherwise the tag `price:low` would overwrite a price.
        self._codes = {
            code.casefold(): code
            for product in products
            for code in attributes(product.store_fields.get(_ATTRIBUTES, ""))
            if not _is_protected(code)
        }

    def edits(self, update: Update) -> list[Edit]:
        fields = update.product.store_fields
        before = {"sku": update.product.id, _ATTRIBUTES: ""}
        changes = {}
        if (update.add or update.remove) and knows(update, _ATTRIBUTES):
            old = attributes(fields[_ATTRIBUTES])
            if new := self._changed_attributes(update, old):
                before[_ATTRIBUTES] = ",".join(f"{code}={old.get(code) or EMPTY}" for code in new)
                changes[_ATTRIBUTES] = ",".join(f"{code}={new[code] or EMPTY}" for code in new)
        before["categories"] = cell = fields.get("categories", "")  # Magento skips a blank one.
        if levels := category_levels(update, ",\\"):
            paths = category_paths(cell)
            path = [paths[0][0] if paths and paths[0] else ROOT_CATEGORY, *levels]
            if str(path).casefold() not in (str(old_path).casefold() for old_path in paths):
                written = "/".join(level.replace("/", "\\/") for level in path)
                changes["categories"] = f"{cell},{written}" if cell else written
        return [(before, changes)]

    def _changed_attributes(self, update: Update, old: dict[str, str]) -> dict[str, str]:
        wanted: dict[str, tuple[list[str], set[str]]] = {}
        for tag in usable(update, ',|"=', limits.TAG_CHARACTERS):
            code, value = self._place(tag)
            wanted.setdefault(code, ([], set()))[0].append(value)
        for key in update.remove:
            code, value = self._place(key)
            wanted.setdefault(code, ([], set()))[1].add(value)
        options = update.product.store_fields.get("variant_options", "").split(",")
        changed = {}
        for code, (add, remove) in wanted.items():
            existing = [value for value in old.get(code, "").split("|") if value not in ("", EMPTY)]
            values = merged(existing, add, remove, _value_key)
            if code in options:
                update.hold(code, "it is what this product's variants differ in")
            elif {"yes", "no"} <= set(map(_value_key, values)):
                update.hold(code, "it cannot be both yes and no; reject one, and remove rejected")
            elif values != existing:
                changed[code] = "|".join(values)
        return changed

    def _place(self, tag: str) -> tuple[str, str]:
        """The attribute that holds a tag, and its value there."""
        facet, _, value = tag.partition(":")
        code = self._codes.get(tag_key(facet))
        return (code, value.strip()) if code and value.strip() else (self._tags, tag)


def _is_protected(code: str) -> bool:
    return bool(SYSTEM_ATTRIBUTE.fullmatch(code) or _CORE.fullmatch(code))


def _value_key(written: str) -> str:
    return tag_key(html.unescape("".join(attribute_values(written))))
