"""Magento sets only the attributes that a row names, and only ever adds categories and links."""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from likewise_formats.errors import FormatError, quoted
from likewise_formats.exports.store import (
    Cells,
    Edit,
    Effect,
    Levels,
    Store,
    Update,
    knows,
    merged,
    shown,
    tag_changes,
    unfit,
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

ATTRIBUTES = "additional_attributes"
LONGEST = 255
# These have columns of their own, which is why a feed does not list them among the attributes.
_CORE = re.compile(r"sku|name|(short_)?description|(special_)?price|weight|qty|\w*image|thumbnail")
_LINK_COLUMNS = ("related_skus", "related_position")


class Magento(Store):
    name = "magento"
    identity = ("sku", "product_type")
    usual_header = ("sku", ATTRIBUTES)
    instructions = "System > Import > Products, with the behaviour 'Add/Update'."
    effects = {  # noqa: RUF012
        "tags": Effect(
            "additional_attributes: a tag such as material:Oak goes to that attribute, and any "
            "other to the attribute tags, which you first create as a text field and add to your "
            "attribute sets"
        ),
        "categories": Effect(
            "categories: Magento creates missing ones, live, and you remove a wrong one by hand",
            "The undo file cannot take a product out of a category. The list of changes names "
            "them, to remove by hand.",
        ),
        "related": Effect(
            "related_skus and related_position",
            "The undo file removes new related products only where a product had none before.",
        ),
    }
    kinds = {"categories": "categories"} | dict.fromkeys(_LINK_COLUMNS, "related")

    def __init__(self, products: Iterable[Product], tags_field: str = "") -> None:
        self.tags_attribute = code = tags_field or TAGS_ATTRIBUTE
        if not re.fullmatch(r"[a-z][a-z0-9_]*", code) or _is_protected(code):
            raise FormatError(f"--tags-field {quoted(code)} is not a custom attribute's code")
        self.options: dict[str, dict[str, str]] = defaultdict(dict)
        """Each attribute's values as the store spells them, by key."""
        self.multiple: set[str] = set()
        """The attributes that some product has several values of. Any other may be a dropdown."""
        self._skus: dict[str, str] = {}
        self._roots: Counter[str] = Counter()
        super().__init__(products)
        self._ids = {sku: item for item, sku in self._skus.items()}
        # Only these take facets: otherwise the tag `price:low` would overwrite a price.
        self._codes = {c.casefold(): c for c in self.options if not _is_protected(c)}

    def edits(self, update: Update) -> list[Edit]:
        fields = update.product.store_fields
        before = dict.fromkeys(("categories", *_LINK_COLUMNS), "") | fields
        before |= {"sku": _sku(update.product), ATTRIBUTES: ""}
        changes = self._category_change(update) | self._link_change(update)
        if (update.add or update.remove or update.rename) and knows(update, ATTRIBUTES):
            old = attributes(fields[ATTRIBUTES])
            if new := self._changed_attributes(update, old):
                before[ATTRIBUTES] = ",".join(f"{code}={old.get(code) or EMPTY}" for code in new)
                changes[ATTRIBUTES] = ",".join(f"{code}={new[code] or EMPTY}" for code in new)
        if changes:
            self.warnings[
                "One shop has reported that an import without stock columns assigned its products "
                "to the default inventory source. If you have several sources, try one row first."
            ] = None
            if "product_type" not in fields:
                self.warnings[
                    "The stored feed has no product_type, so Magento will not check the file "
                    "before importing it. A fresh export has it."
                ] = None
        return [(before, changes)]

    def rows(self, product: Product, edit: Edit) -> tuple[list[Cells], list[Cells]]:
        before, changes = edit
        # Magento skips a blank cell, whereas repeating a path with a comma would create two.
        idle = before | dict.fromkeys(("categories", *_LINK_COLUMNS), "")
        if cell := changes.get("categories"):
            changes = changes | {"categories": cell.removeprefix(f"{before['categories']},")}
        had_none = "related_skus" in changes and product.store_fields.get("related_skus") == ""
        return [idle | changes], [idle | {"related_skus": EMPTY} if had_none else idle]

    def categories(self, product: Product) -> list[list[str]]:
        paths = category_paths(product.store_fields.get("categories", ""))
        return [rest for path in paths if (rest := path[path[:1] == [ROOT_CATEGORY] :])]

    def links(self, product: Product) -> list[str]:
        return [self._ids.get(sku, sku) for sku in _listed(product, "related_skus")]

    def _is_linkable(self, product: Product) -> bool:
        hidden = product.store_fields.get("visibility") == "Not Visible Individually"
        return not hidden and "," not in _sku(product)

    def _learn(self, product: Product) -> None:
        self._skus[product.id] = _sku(product)
        paths = category_paths(product.store_fields.get("categories", ""))
        self._roots.update(path[0] for path in paths if path)
        for code, written in attributes(product.store_fields.get(ATTRIBUTES, "")).items():
            values = written_values(written)
            self.options[code] |= {value_key(value): value for value in values}
            if len(values) > 1:
                self.multiple.add(code)

    def _category_change(self, update: Update) -> Cells:
        written, complete = [], True
        for path in update.joins(self.categories(update.product)):
            rooted = self._rooted(path)
            cell = "/".join(name.replace("/", "\\/") for name in rooted)
            why = next(filter(None, (unfit(level, ",\\", LONGEST) for level in path)), "")
            if not why and category_paths(cell) != [list(rooted)]:
                why = "an export would give it back as several"
            if why:
                update.hold(f"category {shown(path)}", f"{why}; add the product to it by hand")
                complete = False
            else:
                written.append(cell)
        for path in (*update.wrong, *(update.renamed if complete else ())):
            update.leave_to_hand("categories", f"take it out of {shown(path)}")
        old = update.product.store_fields.get("categories", "")
        return {"categories": ",".join(filter(None, [old, *written]))} if written else {}

    def _rooted(self, path: Levels) -> Levels:
        if path[0] in self._roots:
            return path
        usual = self._roots and ROOT_CATEGORY not in self._roots
        return [self._roots.most_common(1)[0][0] if usual else ROOT_CATEGORY, *path]

    def _link_change(self, update: Update) -> Cells:
        if update.related is None:
            return {}
        present = self.links(update.product)
        if stale := [self._skus.get(item, item) for item in present if item not in update.related]:
            update.leave_to_hand("related_skus", f"remove {', '.join(stale)}, added by Likewise")
        new = [item for item in update.related if item not in present]
        if not (new := new[: max(0, len(update.related) - len(present))]):
            return {}
        if "related_skus" not in update.product.store_fields:
            self.warnings[
                "The stored feed has no related_skus. Your own links stay, but they are not "
                "counted, and the undo file cannot remove the new ones. A fresh export has it."
            ] = None
        known = [int(p) for p in _listed(update.product, "related_position") if p.isdecimal()]
        # Magento leaves a link's position alone where the file says 0.
        old = known if len(known) == len(present) else [0] * len(present)
        start = max([len(present), *known]) + 1
        return {
            "related_skus": ",".join(self._skus.get(item, item) for item in (*present, *new)),
            "related_position": ",".join(map(str, (*old, *range(start, start + len(new))))),
        }

    def _changed_attributes(self, update: Update, old: Cells) -> Cells:
        add, remove = tag_changes(update, self._carried(old), self._objection)
        wanted: dict[str, tuple[list[str], set[str]]] = defaultdict(lambda: ([], set()))
        for code, value in map(self._place, add):
            spellings = self.options[code] if code != self.tags_attribute else {}
            wanted[code][0].append(spellings.get(value_key(value), value))
        for code, value in map(self._place, remove):
            wanted[code][1].add(value)
        changed = {}
        for code, (added, removed) in wanted.items():
            existing = written_values(old.get(code, ""))
            values = merged(existing, added, removed, value_key)
            if values == existing:
                continue
            if why := self._misfit(update.product, code, values):
                update.hold(code, why)
            else:
                changed[code] = "|".join(values)
        if self.tags_attribute in changed and self.tags_attribute not in self.options:
            self.warnings[
                f"First create the attribute {self.tags_attribute} as a text field, and add it to "
                "your attribute sets (Stores > Attributes), or Magento will not store plain tags."
            ] = None
        return changed

    def _objection(self, tag: str) -> str:
        code, value = self._place(tag)
        if code != self.tags_attribute and value_key(value) not in self.options[code]:
            return f"no product has this option of {code}; give it to one in Magento first"
        return unfit(value, ',|"=', LONGEST)

    def _misfit(self, product: Product, code: str, values: list[str]) -> str:
        if code in product.store_fields.get("variant_options", "").split(","):
            return "it is what this product's variants differ in"
        if code == self.tags_attribute:
            too_long = len("|".join(values)) > LONGEST
            return f"a text attribute holds {LONGEST} characters" if too_long else ""
        if len(values) > 1 and code not in self.multiple:
            return (
                f"it takes one value, not {' and '.join(values)}; reject one, and remove rejected"
            )
        return ""

    def _carried(self, cells: Cells) -> Iterator[str]:
        for code, written in cells.items():
            prefix = "" if code == self.tags_attribute else f"{code}:"
            if not _is_protected(code):
                yield from (prefix + value_key(value) for value in written_values(written))

    def _place(self, tag: str) -> tuple[str, str]:
        """The attribute that holds a tag, and its value there."""
        facet, _, value = tag.partition(":")
        code = self._codes.get(tag_key(facet))
        return (code, value.strip()) if code and value.strip() else (self.tags_attribute, tag)


def written_values(written: str) -> list[str]:
    return [value for value in written.split("|") if value not in ("", EMPTY)]


def value_key(written: str) -> str:
    return tag_key(html.unescape("".join(attribute_values(written))))


def _sku(product: Product) -> str:
    return product.store_fields.get("sku") or product.id


def _listed(product: Product, column: str) -> list[str]:
    pieces = product.store_fields.get(column, "").split(",")
    return [value for piece in pieces if (value := piece.strip()) and value != EMPTY]


def _is_protected(code: str) -> bool:
    return bool(SYSTEM_ATTRIBUTE.fullmatch(code) or _CORE.fullmatch(code))
