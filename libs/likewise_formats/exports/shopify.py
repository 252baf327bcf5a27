"""Shopify keeps the columns that a file leaves out, but may delete variants that it leaves out."""

import re
from collections import Counter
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
from likewise_formats.products import Product

MOST_TAGS = 250
LONGEST = 255
OPTION_VALUES = tuple(f"Option{number} Value" for number in (1, 2, 3))
RELATED = "Related products"
STANDARD = "Product Category"

_METAFIELD = "product.metafields.shopify--discovery--product_recommendation.related_products"
_HANDLE = re.compile(r"[^\s;,/\"\[\]]+")
_NO_OPTIONS = (
    "Shopify needs every variant's options, and could delete variants without them. The stored "
    "feed lacks them, as do all that Likewise's first release read: import a fresh export"
)


class Shopify(Store):
    name = "shopify"
    identity = (
        "Handle",
        "Title",
        *(f"Option{n} {part}" for n in (1, 2, 3) for part in ("Name", "Value", "Linked To")),
        "Published",
        "Status",
    )
    usual_header = ("Handle", "Title", "Tags")
    instructions = "Products > Import, with 'Overwrite products with matching handles'."
    most_bytes = 15_000_000
    effects = {  # noqa: RUF012
        "tags": Effect("Tags"),
        "categories": Effect(
            "Type, which is replaced; or Product Category, for a path that you already use there"
        ),
        "standard": Effect(
            "Product Category, which can affect taxes",
            "Category metafields that Shopify drops with the old Product Category do not return.",
        ),
        "related": Effect("the metafield Related products of the Search & Discovery app"),
    }
    kinds = {"Type": "categories", STANDARD: "standard", RELATED: "related"}  # noqa: RUF012

    def __init__(self, products: Iterable[Product], tags_field: str = "") -> None:
        self._handles: dict[str, str] = {}
        self._standard_paths: set[tuple[str, ...]] = set()
        super().__init__(products, tags_field)
        self._ids = {handle: item for item, handle in self._handles.items()}
        self._shared = {h for h, count in Counter(self._handles.values()).items() if count > 1}
        self._headers.setdefault(RELATED, f"{RELATED} ({_METAFIELD})")

    def edits(self, update: Update) -> list[Edit]:
        product = update.product
        before = {RELATED: ""} | product.store_fields | {"Handle": _handle(product)}
        changes = _tag_change(update) | self._category_change(update)
        changes |= self._standard_change(update, before) | self._link_change(update)
        if not changes:
            return []
        if not before.get("Title"):
            update.hold("Title", "Shopify requires it in every update, and the feed had none")
        elif not (before.get("Option1 Name") and option_rows(product)):
            update.hold("all", _NO_OPTIONS)
            self.warnings[_NO_OPTIONS + "."] = None
        elif before["Handle"] in self._shared:
            update.hold("all", "its variants are separate items; import with Handle as the id")
        else:
            if "Status" not in before:
                self.warnings[
                    "The feed has no Status column, so Shopify may make draft and archived "
                    "products active. If you have any, import a fresh export first."
                ] = None
            return [(before, changes)]
        return []

    def rows(self, product: Product, edit: Edit) -> tuple[list[Cells], list[Cells]]:
        before, changes = edit
        first, *others = option_rows(product)
        blank = dict.fromkeys(before | changes, "") | {"Handle": before["Handle"]}
        further = [blank | options for options in others]
        return [before | changes | first, *further], [before | first, *further]

    def categories(self, product: Product) -> list[list[str]]:
        path = _standard_levels(product) or _levels(product.store_fields.get("Type", ""))
        return [path] if path else []

    def links(self, product: Product) -> list[str]:
        return [self._ids.get(handle, handle) for handle in _linked(product)]

    def _is_linkable(self, product: Product) -> bool:
        fields = product.store_fields
        return (
            fields.get("Status", "").lower() in ("", "active")
            and fields.get("Published", "").lower() != "false"
            and _HANDLE.fullmatch(_handle(product)) is not None
        )

    def _learn(self, product: Product) -> None:
        self._handles[product.id] = _handle(product)
        if "URL handle" in product.store_fields:
            self._headers["Handle"] = "URL handle"
        key = path_key(_standard_levels(product))
        self._standard_paths.update(key[:depth] for depth in range(1, len(key) + 1))

    def _category_change(self, update: Update) -> Cells:
        own = self.categories(update.product)
        own_column = STANDARD if _standard_levels(update.product) else "Type"
        paths = update.joins(own)
        vacant = not own or update.leaves(own[0])
        chosen = paths.pop(0) if paths and (vacant or paths[0] == update.category) else None
        for path in paths:
            update.hold(f"category {shown(path)}", "Shopify takes one; move it there in the menu")
        if not chosen:
            return {own_column: ""} if own and update.wrong else {}
        # `Product Category` takes only Shopify's own taxonomy; `Type` is the merchant's.
        column = STANDARD if path_key(chosen) in self._standard_paths else "Type"
        if why := unfit(shown(chosen), "", LONGEST):
            update.hold(f"category {shown(chosen)}", why)
            return {}
        if not knows(update, column):
            return {}
        changes = {}
        if path_key(_levels(update.product.store_fields[column])) != path_key(chosen):
            changes[column] = shown(chosen)
        corrected = own_column == STANDARD and update.standard and update.standard.confirmed
        if update.wrong and column != own_column and not corrected:
            update.leave_to_hand(own_column, f"it still says {shown(own[0])}; correct it")
        return changes

    def _standard_change(self, update: Update, before: Cells) -> Cells:
        standard, own = update.standard, _standard_levels(update.product)
        if not standard or (own and not standard.confirmed) or not knows(update, STANDARD):
            return {}
        short_id = standard.id.rpartition("/")[2]
        if before[STANDARD] in (standard.path, standard.id, short_id):
            return {}
        # The importer reads paths only in English, and ids whatever the list's language.
        return {STANDARD: standard.path if standard.english else short_id}

    def _link_change(self, update: Update) -> Cells:
        if update.related is None or update.related == self.links(update.product):
            return {}
        if not all(map(_HANDLE.fullmatch, _linked(update.product))):
            update.hold(RELATED, "its cell is not a list of handles")
            return {}
        if RELATED not in update.product.store_fields:
            self.warnings[
                "The feed has no Related products column, so your shop is taken to have none. "
                "Shopify needs its Search & Discovery app to import and show them. If you have "
                "chosen related products there, import a fresh export first."
            ] = None
        return {RELATED: "; ".join(self._handles.get(item, item) for item in update.related)}


def option_rows(product: Product) -> list[Cells]:
    return [
        {name: fields[name] for name in OPTION_VALUES if name in fields}
        for variant in product.variants
        if (fields := variant.store_fields).get(OPTION_VALUES[0])
    ]


def split_cell(cell: str, separator: str) -> list[str]:
    return [value for piece in cell.split(separator) if (value := piece.strip())]


def _tag_change(update: Update) -> Cells:
    if not (update.add or update.remove or update.rename) or not knows(update, "Tags"):
        return {}
    existing = split_cell(update.product.store_fields["Tags"], ",")
    tags = merged(existing, *tag_changes(update, existing, lambda tag: unfit(tag, ",", LONGEST)))
    if tags != existing and len(tags) > MOST_TAGS:
        update.hold("Tags", f"Shopify takes at most {MOST_TAGS} a product")
        return {}
    return {"Tags": ", ".join(tags)} if tags != existing else {}


def _handle(product: Product) -> str:
    return product.store_fields.get("Handle") or product.store_fields.get("URL handle", "")


def _linked(product: Product) -> list[str]:
    return split_cell(product.store_fields.get(RELATED, ""), ";")


def _levels(cell: str) -> list[str]:
    return split_cell(cell, ">")


def _standard_levels(product: Product) -> list[str]:
    levels = _levels(product.store_fields.get(STANDARD, ""))
    return [] if levels == ["Uncategorized"] else levels
