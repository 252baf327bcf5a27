"""A Merchant Center supplemental feed. Google has no parent rows, so each variant gets one."""

from collections.abc import Iterable

from likewise_formats.errors import FormatError
from likewise_formats.exports.store import (
    Cells,
    Edit,
    Store,
    Update,
    category_levels,
    merged,
    usable,
)
from likewise_formats.feeds.google import FACETS, LABELS, SLASHED_FACETS, facet_values
from likewise_formats.products import Product, Variant
from likewise_formats.tags import tag_key

_LONGEST = 100
_MOST_TYPES = 5
_OF_THE_PHOTO = ("color", "material", "pattern")
_FIXED_VALUES = {
    "gender": ("male", "female", "unisex"),
    "age_group": ("newborn", "infant", "toddler", "kids", "adult"),
}


class Google(Store):
    name = "google"
    identity = ("id",)
    usual_header = ("id",)
    delimiter = "\t"
    extension = "tsv"
    instructions = "Merchant Center > Data sources > Supplemental sources > Add."

    def __init__(self, products: Iterable[Product], tags_field: str = "") -> None:
        if tags_field and tags_field not in LABELS:
            raise FormatError(f"--tags-field is one of {', '.join(LABELS)}")
        # Campaigns bid by these labels, so tags go in one that the feed does not use.
        used = {name for p in products for variant in p.variants for name in variant.store_fields}
        self._label = tags_field or next((label for label in LABELS if label not in used), "")

    def edits(self, update: Update) -> list[Edit]:
        facets: dict[str, list[str]] = {}
        plain = []
        for tag in usable(update, ',"', _LONGEST):
            name, value = _facet(tag)
            if not name:
                plain.append(tag)
            elif name in _FIXED_VALUES and tag_key(value) not in _FIXED_VALUES[name]:
                update.hold(f"tag {tag}", f"Google takes only {', '.join(_FIXED_VALUES[name])}")
            else:
                facets.setdefault(name, []).append(value)
        edits = []
        for variant in update.product.variants:
            blank = dict.fromkeys((*FACETS, *LABELS, "product_type"), "")
            before = {"id": variant.id} | blank | variant.store_fields
            changes = _facet_changes(update, variant, facets)
            changes |= self._label_change(update, before, plain)
            changes |= _type_change(update, before["product_type"])
            edits.append((before, changes))
        return edits

    def _label_change(self, update: Update, before: Cells, tags: list[str]) -> Cells:
        if not self._label:
            if tags:
                update.hold("tags", "every custom label is in use; name one with --tags-field")
            return {}
        existing = [tag.strip() for tag in before[self._label].split(",") if tag.strip()]
        values = merged(existing, tags, update.remove)
        while len(", ".join(values)) > _LONGEST and values[-1] in tags:
            update.hold(f"tag {values.pop()}", f"a custom label holds {_LONGEST} characters")
        return {self._label: ", ".join(values)} if values != existing else {}


def _facet(tag: str) -> tuple[str, str]:
    facet, _, value = tag.partition(":")
    name = tag_key(facet).replace("colour", "color").replace(" ", "_")
    return (name, value.strip()) if name in FACETS and value.strip() else ("", tag)


def _facet_changes(update: Update, variant: Variant, add: dict[str, list[str]]) -> Cells:
    changes = {}
    variants = update.product.variants
    shown = next((v for v in variants if v.image in update.product.images[:1]), variants[0])
    pictured = variant.image == shown.image
    for name in FACETS:
        cell = variant.store_fields.get(name, "")
        # People judged the first photo. A variant with another look is not theirs to change.
        if name in _OF_THE_PHOTO and not (
            cell == shown.store_fields.get(name, "") and (pictured or cell)
        ):
            continue
        existing = facet_values(name, cell)
        remove = {value for facet, value in map(_facet, update.remove) if facet == name}
        values = merged(existing, add.get(name, ()), remove)
        most = 3 if name in SLASHED_FACETS else 1
        if values == existing:
            continue
        if not values:
            update.hold(name, "a supplemental feed cannot erase a value; accept another as well")
        elif len(values) > most:
            update.hold(name, f"Google takes {most}, not {', '.join(values)}; reject the others")
        else:
            changes[name] = "/".join(values)
    return changes


def _type_change(update: Update, cell: str) -> Cells:
    path = " > ".join(category_levels(update, '>,"'))
    existing = cell.split(",") if cell else []
    if not path or path.casefold() in map(str.casefold, existing):
        return {}
    if len(existing) >= _MOST_TYPES:
        update.hold("product_type", f"Google takes at most {_MOST_TYPES}")
        return {}
    return {"product_type": ",".join([*existing, path])}
