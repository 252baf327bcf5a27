"""What a source yields."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from likewise_formats import limits
from likewise_formats.attributes import Value
from likewise_formats.tags import tag_key


@dataclass(slots=True)
class Variant:
    """A size or colour of a product, kept because some stores are updated variant by variant."""

    id: str
    image: str = ""
    store_fields: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Product:
    """One product, however many rows described it."""

    id: str
    title: str = ""
    images: list[str] = field(default_factory=list)
    """Paths (with `/`) or URLs, as written. The first is the main image."""
    tags: list[str] = field(default_factory=list)
    """As spelled, one spelling for each key."""
    categories: list[list[str]] = field(default_factory=list)
    variants: list[Variant] = field(default_factory=list)
    store_fields: dict[str, str] = field(default_factory=dict)
    """The store's own cells that an update file must repeat, or that an undo file restores."""
    problem: str = ""
    """Why this product cannot be stored, if it cannot. It fails alone."""
    line: int = 0
    """Its first line in the feed."""
    description: str = ""
    """Plain text."""
    attributes: dict[str, Value | None] = field(default_factory=dict)
    """Every attribute that its feed gives; None where this product has no value."""
    vector: list[float] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """The values that could not be read and were left out."""
    clash: str = ""
    """Why it may be two products with one id, if it may."""

    @property
    def has_only_words(self) -> bool:
        has_words = bool(self.title or self.description)
        return has_words and not (self.images or self.vector or self.problem)

    def as_item_fields(self) -> dict[str, Any]:
        """Everything but the images, under the names of the API's `ItemInput`."""
        variants = [{"id": v.id, "image": v.image, "fields": v.store_fields} for v in self.variants]
        main = self.images[0] if self.images else ""
        fields: dict[str, Any] = {"id": self.id[: limits.ID_CHARACTERS + 1], "line": self.line}
        if self.problem:  # It may be far too large to send.
            return fields | {"error": self.problem}
        if self.store_fields or variants:
            fields["store_record"] = {
                "fields": self.store_fields,
                "variants": variants,
                "image": main,
            }
        return fields | {
            "title": self.title,
            "description": self.description,
            "tags": self.tags,
            "categories": [{"levels": path} for path in self.categories],
            "attributes": {n: v.as_fields() if v else {} for n, v in self.attributes.items()},
            "vector": self.vector,
            "warnings": self.warnings,
        }

    def as_dry_run(self) -> dict[str, Any]:
        """The JSON object that `likewise ingest --dry-run` prints."""
        return {
            "id": self.id,
            "title": self.title,
            "images": self.images,
            "tags": sorted(map(tag_key, self.tags)),
            "categories": self.categories,
            "description": self.description,
            "attributes": {name: value.plain for name, value in self.attributes.items() if value},
        } | ({"vector": self.vector} if self.vector else {})


def checked(product: Product) -> Product:
    """Sets `problem` where the product has no usable id or exceeds a limit."""
    levels = [level for path in product.categories for level in path]
    product.problem = product.problem or problem_of(
        product.id, product.title, product.images, product.tags, levels
    )
    return product


def problem_of(
    item_id: str, title: str, images: Sequence[str], tags: Sequence[str], levels: Sequence[str]
) -> str:
    """The limits that refuse an item, whether it comes from a feed or from the API."""
    if not item_id:
        return "the row has no id"
    if "\0" in "".join([item_id, title, *images, *tags, *levels]):
        return "its text contains a NUL character"
    for what, size, limit in (
        ("characters in its id", len(item_id), limits.ID_CHARACTERS),
        ("characters in its title", len(title), limits.TITLE_CHARACTERS),
        ("images", len(images), limits.IMAGES_PER_PRODUCT),
        ("tags", len(tags), limits.TAGS_PER_PRODUCT),
        ("characters in a tag", max(map(len, tags), default=0), limits.TAG_CHARACTERS),
        ("characters in its categories", sum(map(len, levels)), limits.CATEGORY_CHARACTERS),
        (
            "characters in an image's path or URL",
            max(map(len, images), default=0),
            limits.REFERENCE_CHARACTERS,
        ),
    ):
        if size > limit:
            return f"it has {size:,} {what}; the limit is {limit:,}"
    return ""


def is_url(reference: str) -> bool:
    return reference[:8].lower().startswith(("http://", "https://"))
