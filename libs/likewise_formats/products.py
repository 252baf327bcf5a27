"""What a source yields."""

from dataclasses import dataclass, field
from typing import Any

from likewise_formats.tags import tag_key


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
    variant_ids: list[str] = field(default_factory=list)
    store_fields: dict[str, str] = field(default_factory=dict)
    """The store's own cells that an update file must repeat, or that an undo file restores."""
    problem: str = ""
    """Why this product cannot be stored, if it cannot. It fails alone."""

    def as_dry_run(self) -> dict[str, Any]:
        """The JSON object that `likewise ingest --dry-run` prints."""
        return {
            "id": self.id,
            "title": self.title,
            "images": self.images,
            "tags": sorted(map(tag_key, self.tags)),
            "categories": self.categories,
        }


def is_url(reference: str) -> bool:
    return reference[:8].lower().startswith(("http://", "https://"))
