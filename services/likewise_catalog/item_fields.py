"""The one conversion of an item: from an `ItemInput` to a row of `items`, and on to an `Item`.

A new field needs its name in those two messages, a column of that name, and an entry in `FIELDS`.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import attributes
from likewise_formats.descriptions import shortened
from likewise_formats.errors import FormatError
from likewise_formats.tags import distinct_tags, tag_key
from likewise_runtime.events.topics import Topic

Row = Mapping[str, Any]


@dataclass
class Draft:
    """An item on its way in."""

    item: pb.ItemInput
    problem: str
    images: list[tuple[str, str | FormatError]] = field(default_factory=list)
    """Each image's path or URL, with its hash or why it failed."""
    kept_facets: Sequence[str] = ()
    """Those whose column its source lacks this time."""

    @property
    def has_photo(self) -> bool:
        return any(isinstance(outcome, str) for _, outcome in self.images)

    @cached_property
    def digest(self) -> bytes | None:
        """Equal for drafts that give the same row. None if anything about it failed."""
        if self.problem or not all(isinstance(outcome, str) for _, outcome in self.images):
            return None
        stored = pb.ItemInput()
        stored.CopyFrom(self.item)
        for name in ("images", "line", "store_record", "warnings"):
            stored.ClearField(name)
        data = stored.SerializeToString(deterministic=True)
        data += repr((self.images, [*self.kept_facets])).encode()
        return hashlib.blake2b(data, digest_size=16).digest()


@dataclass(frozen=True)
class Field:
    write: Callable[[Draft, Row], Any]
    """The cell, given the item's earlier row, which is empty for a new item."""
    read: Callable[[Any], Any] = lambda cell: cell
    """The value in `Item`, if that has a field of this name."""
    topic: Topic | None = None
    """What a change of it causes."""
    counts: bool = True
    """Whether a change of it makes the item a changed one."""
    flag: str = ""
    """The field of a request without which a list leaves it out."""


def _photos(draft: Draft, old: Row) -> list[tuple[str, str]]:
    """An image that fails keeps the photo that its path or URL gave before."""
    earlier = old.get("image_sources", {})
    if draft.images and not draft.has_photo:
        return [("", image) for image in old.get("image_hashes", ())] + list(earlier.items())
    kept = (
        (reference, outcome if isinstance(outcome, str) else earlier.get(reference, ""))
        for reference, outcome in draft.images
    )
    return [(reference, image) for reference, image in kept if image]


def _tags(draft: Draft, old: Row) -> list[str]:
    tags = distinct_tags(draft.item.tags)
    if not draft.kept_facets or not old:
        return tags
    starts = tuple(f"{tag_key(facet)}:" for facet in draft.kept_facets)
    tags = distinct_tags([*tags, *(t for t in old["feed_tags"] if tag_key(t).startswith(starts))])
    return list(old["feed_tags"]) if set(tags) == set(old["feed_tags"]) else tags


def _vector(draft: Draft, old: Row) -> bytes | None:
    return np.array(given, "<f4").tobytes() if (given := draft.item.vector) else old.get("vector")


FIELDS = {
    "title": Field(lambda draft, _: draft.item.title, topic=Topic.ITEMS_STORED),
    "description": Field(
        lambda draft, _: shortened(draft.item.description),
        topic=Topic.ITEMS_STORED,
        flag="with_descriptions",
    ),
    "image_hashes": Field(
        lambda draft, old: list(dict.fromkeys(image for _, image in _photos(draft, old))),
        topic=Topic.ITEMS_STORED,
    ),
    "image_sources": Field(
        lambda draft, old: {name: image for name, image in _photos(draft, old) if name},
        counts=False,
    ),
    "feed_tags": Field(_tags, topic=Topic.TAGS_CHANGED),
    "categories": Field(
        lambda draft, _: [list(path.levels) for path in draft.item.categories if path.levels],
        read=lambda paths: [pb.CategoryPath(levels=path) for path in paths],
        topic=Topic.TAGS_CHANGED,
    ),
    "attributes": Field(
        lambda draft, old: attributes.merged(
            old.get("attributes"), attributes.values_of(draft.item)
        ),
        read=lambda cell: pb.Item.FromString(cell).attributes,
        topic=Topic.ATTRIBUTES_CHANGED,
        flag="with_attributes",
    ),
    "vector": Field(
        _vector,
        read=lambda cell: np.frombuffer(cell, "<f4").tolist(),
        topic=Topic.ITEMS_STORED,
        flag="with_vectors",
    ),
    "digest": Field(lambda draft, _: draft.digest, counts=False),
}
SHOWN = [name for name in FIELDS if name in pb.Item.DESCRIPTOR.fields_by_name]


def asked_for(request: pb.BatchGetItemsRequest | pb.ListItemsRequest) -> list[str]:
    return [name for name in SHOWN if not FIELDS[name].flag or getattr(request, FIELDS[name].flag)]


def as_cells(draft: Draft, old: Row) -> dict[str, Any]:
    return {name: kind.write(draft, old) for name, kind in FIELDS.items()}


def as_message(names: Sequence[str], row: Sequence[Any], tags: list[pb.ItemTag] | None) -> pb.Item:
    """`row` has the id, then the cells of `names`."""
    values = {name: FIELDS[name].read(row[at]) for at, name in enumerate(names, 1) if row[at]}
    return pb.Item(id=row[0], tags=tags, **values)


def differences(old: Row, new: Row) -> list[str]:
    """The fields that changed. In a new item, those that are not empty."""
    return [name for name in FIELDS if (new[name] or None) != (old.get(name) or None)]
