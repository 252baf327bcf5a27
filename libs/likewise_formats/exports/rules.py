"""The documented rules of Shopify's, Magento's and Google's importers.

Each product's rows pass them on their way into an update or undo file, whatever wrote them.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from likewise_formats.exports import google, magento, shopify
from likewise_formats.exports.links import MOST_LINKS
from likewise_formats.exports.store import Cells, Store
from likewise_formats.feeds.google import FACETS, LABELS, SLASHED_FACETS
from likewise_formats.feeds.magento import EMPTY, attributes, category_paths
from likewise_formats.products import Product


@dataclass
class Rows:
    """One product's rows in a file."""

    store: Any
    product: Product
    rows: list[Cells]
    earlier: dict[str, set[str]]
    """The values of each custom label in the file so far."""

    def new(self, column: str) -> list[str]:
        """Filled cells that the feed did not have. What a store has exported, it takes back."""
        records = [self.product.store_fields, *(v.store_fields for v in self.product.variants)]
        known = {"", *(record.get(column) for record in records)}
        return [row[column] for row in self.rows if row.get(column, "") not in known]

    def repeats(self, column: str) -> bool:
        return self.rows[0].get(column) == self.product.store_fields.get(column)


def _shopify_options(p: Rows) -> bool:
    named = all(p.repeats(f"Option{n} {part}") for n in (1, 2, 3) for part in ("Name", "Linked To"))
    written = [{n: row[n] for n in shopify.OPTION_VALUES if n in row} for row in p.rows]
    return named and "Option1 Name" in p.rows[0] and written == shopify.option_rows(p.product)


def _shopify_tags(p: Rows) -> bool:
    lists = [cell.split(",") for cell in p.new("Tags")]
    longest = max((len(tag.strip()) for tags in lists for tag in tags), default=0)
    return longest <= shopify.LONGEST and all(len(tags) <= shopify.MOST_TAGS for tags in lists)


def _shopify_links(p: Rows) -> bool:
    own = set(shopify.split_cell(p.product.store_fields.get(shopify.RELATED, ""), ";"))
    return all(
        len(handles := set(shopify.split_cell(cell, ";"))) <= max(MOST_LINKS, len(own))
        and p.rows[0]["Handle"] not in handles - own
        and not any(re.search(r"[\s,]", handle) for handle in handles)
        for cell in p.new(shopify.RELATED)
    )


def _magento_paths(p: Rows) -> bool:
    own = category_paths(p.product.store_fields.get("categories", ""))
    # Split as the importer does.
    pieces = [piece for row in p.rows for piece in row.get("categories", "").split(",") if piece]
    paths = [category_paths(piece)[0] for piece in pieces]
    return all(
        piece == piece.strip() and len(path) > 1 and path not in own
        for piece, path in zip(pieces, paths, strict=True)
    )


def _magento_values(p: Rows) -> Iterator[tuple[str, list[str]]]:
    own = attributes(p.product.store_fields.get(magento.ATTRIBUTES, ""))
    for row in p.rows:
        for code, written in attributes(row.get(magento.ATTRIBUTES, "")).items():
            if written not in (EMPTY, own.get(code)):
                yield code, written.split("|")


def _magento_options(p: Rows) -> Iterator[tuple[str, list[str]]]:
    return (pair for pair in _magento_values(p) if pair[0] != p.store.tags_attribute)


def _google_labels(p: Rows) -> bool:
    for label in LABELS:
        if new := set(p.new(label)) - p.earlier[label] - p.store.label_values[label]:
            values = p.earlier[label] | p.store.label_values[label] | new
            if len(values) > google.MOST_LABEL_VALUES:
                return False
    for label in LABELS:
        p.earlier[label].update(p.new(label))
    return True


def _google_types(p: Rows) -> bool:
    return all(
        len(paths := cell.split(",")) <= google.MOST_TYPES
        and all(0 < len(path) <= google.LONGEST_TYPE and path == path.strip() for path in paths)
        for cell in p.new("product_type")
    )


RULES: dict[str, dict[str, Callable[[Rows], bool]]] = {
    "shopify": {
        "every row has the handle, and the first has the title": lambda p: (
            all(row.get("Handle") for row in p.rows) and bool(p.rows[0].get("Title"))
        ),
        "every variant has a row with its options": _shopify_options,
        "the status is repeated": lambda p: p.repeats("Status") and p.repeats("Published"),
        "a product has at most 250 tags of 255 characters": _shopify_tags,
        "a type has at most 255 characters": lambda p: all(
            len(cell) <= shopify.LONGEST for cell in p.new("Type")
        ),
        "related products are the handles of at most 10 others": _shopify_links,
    },
    "magento": {
        "every row has the SKU and repeats the product type": lambda p: (
            all(row.get("sku") for row in p.rows) and p.repeats("product_type")
        ),
        "categories are new paths from a root, without commas": _magento_paths,
        "a dropdown takes one value": lambda p: all(
            len(values) == 1 or code in p.store.multiple for code, values in _magento_options(p)
        ),
        "options are spelled as the store spells them": lambda p: all(
            value in p.store.options.get(code, {}).values()
            for code, values in _magento_options(p)
            for value in values
        ),
        "text holds 255 characters": lambda p: all(
            len("|".join(values)) <= magento.LONGEST
            for code, values in _magento_values(p)
            if code == p.store.tags_attribute
        ),
        "each related product has a position": lambda p: all(
            row.get("related_skus", "").count(",") == row.get("related_position", "").count(",")
            for row in p.rows
        ),
    },
    "google": {
        "every row has a variant's id": lambda p: (
            {row.get("id") for row in p.rows} <= {variant.id for variant in p.product.variants}
        ),
        "a custom label takes one value of at most 100 characters": lambda p: all(
            "," not in cell and len(cell) <= google.LONGEST for n in LABELS for cell in p.new(n)
        ),
        "colours and materials are at most three, and all facets 100 characters": lambda p: all(
            len(cell) <= google.LONGEST and (name not in SLASHED_FACETS or cell.count("/") < 3)
            for name in FACETS
            for cell in p.new(name)
        ),
        "gender and age group take only Google's values": lambda p: all(
            cell.lower() in values for n, values in google.FIXED_VALUES.items() for cell in p.new(n)
        ),
        "a product has at most five types of 750 characters, without commas": _google_types,
        "a custom label takes 1,000 values in all": _google_labels,
    },
}


class Checks:
    """The rules for one file."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._earlier: dict[str, set[str]] = defaultdict(set)

    def broken(self, product: Product, rows: list[Cells]) -> list[str]:
        subject = Rows(self._store, product, rows, self._earlier)
        return [
            rule for rule, holds in RULES.get(self._store.name, {}).items() if not holds(subject)
        ]
