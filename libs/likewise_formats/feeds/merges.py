"""One product out of its rows."""

import re

from likewise_formats import limits
from likewise_formats.errors import FormatError, quoted
from likewise_formats.feeds.layout import Facets, Part
from likewise_formats.feeds.offers import Offers
from likewise_formats.products import Product, Variant
from likewise_formats.tags import distinct_tags
from likewise_formats.vectors import read_vector

_ROUNDED_BY_EXCEL = re.compile(r"\d([.,]\d+)?E\+\d\d")


def merge(
    product_id: str, line: int, parts: list[Part], offers: Offers, blank_fields: dict[str, str]
) -> Product:
    """Its id is still its rows' key, and its description as written."""
    own = [part for part in parts if part.product_id == product_id and not part.is_variant]
    variants = [part for part in parts if part.product_id != product_id or part.is_variant]
    parts = own + variants
    product = Product(product_id, line=line)
    product.title = next((part.title for part in parts if part.title), "")
    product.description = next((part.description for part in parts if part.description), "")
    product.attributes, product.warnings = offers.merge(
        *([part.attributes for part in rows if part.attributes] for rows in (own, variants))
    )
    product.images = _images(parts)
    for part in reversed(own):
        if part.store_fields is not None:
            product.store_fields = (product.store_fields or blank_fields) | part.store_fields
    facets = _facets(own, variants, product)
    product.tags = distinct_tags(
        [tag for part in own or variants for tag in part.tags]
        + [f"{name}:{value}" for name, values in facets.items() for value in values]
    )
    paths = (tuple(path) for part in own or variants for path in part.categories if path)
    product.categories = [list(path) for path in dict.fromkeys(paths)]
    product.variants = _variants(product_id, parts)
    product.problem = _conflict(product_id, parts, own)
    product.clash = _clash(own, variants)
    if vector := next((part.vector for part in parts if part.vector), ""):
        try:
            product.vector = read_vector(vector)
        except FormatError as error:
            product.problem = product.problem or str(error)
    return product


def _images(parts: list[Part]) -> list[str]:
    images = [image for part in parts for image in part.images]
    if ranks := [rank for part in parts for rank in part.image_ranks or ()]:
        images = [image for _, image in sorted(zip(ranks, images, strict=True), key=lambda p: p[0])]
    return list(dict.fromkeys(images))


def _facets(own: list[Part], variants: list[Part], product: Product) -> Facets:
    """A facet that differs among rows has the value of the row that shows the first image."""
    if len(own) + len(variants) == 1:
        return (own or variants)[0].facets
    main = product.images[:1]
    options = product.store_fields.get("variant_options", "").split(",")
    pictured = [part for part in variants if main and part.images[:1] == main]
    facets: Facets = {}
    for name in dict.fromkeys(name for part in own + variants for name in part.facets):
        if rows := [part for part in own if name in part.facets]:
            rows = [part for part in rows if part.images[:1] in (main, [])] or rows[:1]
            facets[name] = [value for part in rows for value in part.facets[name]]
            continue
        shown = [part.facets[name] for part in pictured if name in part.facets]
        values = shown or [part.facets[name] for part in variants if name in part.facets]
        # An option that varies under one photo, such as length, is not what the photo shows.
        if all(value == values[0] for value in values) or (shown and name not in options):
            facets[name] = values[0]
    return facets


def _variants(product_id: str, parts: list[Part]) -> list[Variant]:
    variants: dict[str, Variant] = {}
    for part in parts:
        adopted = part.product_id != product_id and not part.is_variant
        variant_id = part.product_id if adopted else part.variant_id
        if key := part.variant_key or variant_id:
            image = part.images[0] if part.images else ""
            variants.setdefault(key, Variant(variant_id, image, part.variant_fields or {}))
    return list(variants.values())


def _conflict(product_id: str, parts: list[Part], own: list[Part]) -> str:
    if len(parts) == 1:
        return ""
    if len(parts) > limits.ROWS_PER_PRODUCT:
        return f"it has more than the limit of {limits.ROWS_PER_PRODUCT:,} rows; check --id-column"
    if _ROUNDED_BY_EXCEL.fullmatch(product_id):
        return (
            f"several rows have the id {quoted(product_id)}, a long number that a spreadsheet has "
            "rounded; export the file again, or format that column as text"
        )
    if len(numbers := {(part.store_fields or {}).get("ID", "") for part in own} - {""}) > 1:
        return f"the products with ID {' and '.join(sorted(numbers))} share it; give each a SKU"
    return ""


def _clash(own: list[Part], variants: list[Part]) -> str:
    """Rows of one product have one title, except that each variant may have its own."""
    if len(own) + len(variants) == 1:
        return ""
    titles: dict[str, str] = {}
    named = [("", p) for p in own] + [(p.variant_id, p) for p in variants if p.variant_id]
    for key, part in named:
        if part.title and titles.setdefault(key, part.title).casefold() != part.title.casefold():
            return f"{quoted(titles[key], 40)} and {quoted(part.title, 40)} are read as one product"
    return ""
