"""A Merchant Center supplemental feed. Google has no parent rows, so each variant gets one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from likewise_formats.errors import FormatError
from likewise_formats.exports.store import (
    Cells,
    Edit,
    Effect,
    Levels,
    Store,
    Update,
    merged,
    path_key,
    shown,
    tag_changes,
    unfit,
)
from likewise_formats.feeds.google import (
    FACETS,
    LABELS,
    SLASHED_FACETS,
    category_paths,
    facet_values,
)
from likewise_formats.products import Product, Variant
from likewise_formats.tags import tag_key

LONGEST = 100
LONGEST_TYPE = 750
MOST_TYPES = 5
MOST_LABEL_VALUES = 1000
FIXED_VALUES = {
    "gender": ("male", "female", "unisex"),
    "age_group": ("newborn", "infant", "toddler", "kids", "adult"),
}
STANDARD = "google_product_category"

_OF_THE_PHOTO = ("color", "material", "pattern")
_UNDO = "The undo file cannot blank a field. Deleting the supplemental source undoes everything."


class Google(Store):
    name = "google"
    identity = ("id",)
    usual_header = ("id",)
    delimiter = "\t"
    extension = "tsv"
    instructions = "Merchant Center > Data sources > Supplemental sources > Add."
    effects = {  # noqa: RUF012
        "tags": Effect(
            f"{', '.join(FACETS)}, and for each other tag a custom label that you do not use", _UNDO
        ),
        "categories": Effect("product_type, where the menu's path comes first", _UNDO),
        "standard": Effect(STANDARD, _UNDO),
    }
    kinds = {"product_type": "categories", STANDARD: "standard"}  # noqa: RUF012

    def __init__(self, products: Iterable[Product], tags_field: str = "") -> None:
        if tags_field and tags_field not in LABELS:
            raise FormatError(f"--tags-field is one of {', '.join(LABELS)}")
        self.label_values: dict[str, set[str]] = defaultdict(set)
        """In the feed, by label."""
        super().__init__(products)
        # Campaigns bid by these labels, so tags go in those that the feed does not use.
        free = [label for label in LABELS if label not in self.label_values]
        chosen = [tags_field] if tags_field else free
        self._values = {label: set(self.label_values[label]) for label in chosen}
        self._label_of: dict[str, str] = {}

    def edits(self, update: Update) -> list[Edit]:
        add, remove = tag_changes(update, _carried(update.product), _objection)
        facets = defaultdict(list)
        for name, value in map(_facet, add):
            facets[name].append(value)
        labels = self._labels(update, facets.pop("", []), remove)
        edits = []
        for variant in update.product.variants:
            blank = dict.fromkeys((*FACETS, *LABELS, "product_type", STANDARD), "")
            before = {"id": variant.id} | blank | variant.store_fields
            changes = _facet_changes(update, variant, facets, remove) | labels
            changes |= _type_change(update, before["product_type"])
            changes |= _standard_change(update, variant.store_fields.get(STANDARD))
            edits.append((before, {n: cell for n, cell in changes.items() if cell != before[n]}))
        return edits

    def categories(self, product: Product) -> list[list[str]]:
        cells = dict.fromkeys(v.store_fields.get("product_type", "") for v in product.variants)
        paths = dict.fromkeys(tuple(path) for cell in cells for path in category_paths(cell))
        return [list(path) for path in paths if path]

    def _learn(self, product: Product) -> None:
        for label, value in _own_labels(product):
            self.label_values[label].add(value)

    def _labels(self, update: Update, tags: list[str], remove: set[str]) -> Cells:
        """A label takes one tag. A tag keeps to one label, so that a campaign can select by it."""
        own = [(label, tag_key(value)) for label, value in _own_labels(update.product)]
        taken = {label for label, key in own if key not in remove}
        cells: Cells = {}
        for tag in sorted(tags, key=lambda tag: tag_key(tag) not in self._label_of):
            if (key := tag_key(tag)) in (value for _, value in own):
                continue
            usable = [self._label_of[key]] if key in self._label_of else self._values
            if label := next((n for n in usable if n not in taken and self._fits(n, tag)), ""):
                cells[label], self._label_of[key] = tag, label
                taken.add(label)
                self._values[label].add(tag)
            else:
                update.hold(
                    f"tag {tag}",
                    f"no custom label is free for it: each takes one value a product, and "
                    f"{MOST_LABEL_VALUES:,} values in all",
                )
        return cells

    def _fits(self, label: str, tag: str) -> bool:
        return tag in self._values[label] or len(self._values[label]) < MOST_LABEL_VALUES


def _own_labels(product: Product) -> Iterator[tuple[str, str]]:
    for variant in product.variants:
        yield from ((n, cell) for n, cell in variant.store_fields.items() if n in LABELS and cell)


def _carried(product: Product) -> Iterator[str]:
    for variant in product.variants:
        for name in FACETS:
            values = facet_values(name, variant.store_fields.get(name, ""))
            yield from (f"{name}:{value}" for value in values)


def _facet(tag: str) -> tuple[str, str]:
    facet, _, value = tag.partition(":")
    name = tag_key(facet).replace("colour", "color").replace(" ", "_")
    return (name, value.strip()) if name in FACETS and value.strip() else ("", tag)


def _objection(tag: str) -> str:
    name, value = _facet(tag)
    if name in FIXED_VALUES and tag_key(value) not in FIXED_VALUES[name]:
        return f"Google takes only {', '.join(FIXED_VALUES[name])}"
    return unfit(value, ',"/' if name in SLASHED_FACETS else ',"', LONGEST)


def _facet_changes(
    update: Update, variant: Variant, add: dict[str, list[str]], removed: set[str]
) -> Cells:
    changes = {}
    variants = update.product.variants
    first = next((v for v in variants if v.image in update.product.images[:1]), variants[0])
    pictured = variant.image == first.image
    for name in FACETS:
        cell = variant.store_fields.get(name, "")
        # People judged the first photo. A variant with another look is not theirs to change.
        if name in _OF_THE_PHOTO and not (
            cell == first.store_fields.get(name, "") and (pictured or cell)
        ):
            continue
        existing = facet_values(name, cell)
        remove = {value for facet, value in map(_facet, removed) if facet == name}
        values = merged(existing, add.get(name, ()), remove)
        most = 3 if name in SLASHED_FACETS else 1
        if values == existing:
            continue
        if not values:
            update.hold(name, "a supplemental feed cannot erase a value; accept another as well")
        elif len(values) > most:
            update.hold(name, f"Google takes {most}, not {', '.join(values)}; reject the others")
        elif len("/".join(values)) > LONGEST:
            update.hold(name, f"Google takes at most {LONGEST} characters")
        else:
            changes[name] = "/".join(values)
    return changes


def _standard_change(update: Update, cell: str | None) -> Cells:
    if not (standard := update.standard) or cell == standard.path:
        return {}
    if cell is None and not standard.confirmed:
        update.hold(STANDARD, "the stored feed does not say if it has one; import a fresh export")
    return {STANDARD: standard.id} if standard.confirmed or cell == "" else {}


def _type_change(update: Update, cell: str) -> Cells:
    """Only the first path drives bidding, so that is the menu's."""
    existing = category_paths(cell)
    kept = [path for path in existing if not update.leaves(path)]
    wanted = (_plain(update.category), *kept, *map(_plain, update.more_categories))
    paths = list({path_key(path): path for path in wanted if path}.values())
    if list(map(path_key, paths)) == list(map(path_key, existing)):
        return {}
    if not paths:
        update.leave_to_hand("product_type", "a supplemental feed cannot erase it; edit your feed")
    elif len(paths) > MOST_TYPES:
        update.hold("product_type", f"Google takes at most {MOST_TYPES}")
    elif max(len(shown(path)) for path in paths) > LONGEST_TYPE:
        update.hold("product_type", f"Google takes at most {LONGEST_TYPE} characters")
    else:
        return {"product_type": ",".join(map(shown, paths))}
    return {}


def _plain(path: Levels) -> list[str]:
    """Google keeps no list of a shop's types, so a name can lose what the syntax cannot carry."""
    spaces = str.maketrans('>,"', "   ")
    return [name for level in path if (name := " ".join(level.translate(spaces).split()))]
