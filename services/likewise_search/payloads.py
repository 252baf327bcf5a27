"""What a point carries for filters: its item's tags and attributes, and conditions on them."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from likewise.v1 import catalog_pb2
from likewise_core.tagging.terms import CATEGORY
from likewise_formats.attributes import NUMBER, TEXT
from likewise_formats.filters import Logic
from likewise_formats.tags import tag_key

ITEM, TAGS, ATTRIBUTES = "item", "tags", "attributes"

FLAG_TEXTS = ("false", "true")
"""Flags are kept as text, because Edge takes the boolean of a condition for a number."""

_LONGEST_TEXT = 64

Value = str | float
Payloads = Mapping[str, Mapping[str, Any]]
"""By item. Each replaces those of its points' keys that it names."""
Types = Mapping[str, str]
"""Each attribute's type: "text", "number" or "flag"."""


@dataclass(frozen=True)
class Among:
    """The key holds one of these texts."""

    key: str
    texts: tuple[str, ...]


class InNode(Among):
    """A node's items, which later searches will name again."""


@dataclass(frozen=True)
class Range:
    key: str
    gt: float | None = None
    gte: float | None = None
    lt: float | None = None
    lte: float | None = None


@dataclass(frozen=True)
class Missing:
    key: str


@dataclass(frozen=True)
class OfPoints:
    ids: Sequence[Any]
    """As the store gave them."""


Condition: TypeAlias = Logic[Among | Range | Missing | OfPoints]


def equal_to(key: str, value: Value) -> Condition:
    """`value` is as the payload holds it."""
    return Among(key, (value,)) if isinstance(value, str) else Range(key, gte=value, lte=value)


def key_of(attribute: str) -> str:
    return f"{ATTRIBUTES}.{_name_of(attribute)}"


def value_at(payload: Mapping[str, Any], key: str) -> Value | None:
    """`key` is an attribute's."""
    value: Value | None = payload.get(ATTRIBUTES, {}).get(key.partition(".")[2])
    return value


def text_of(text: str) -> str:
    """Texts are compared as tags are. A long one, such as an address, is kept as a digest."""
    folded = tag_key(text)
    return folded if len(folded) <= _LONGEST_TEXT else _digest(folded)


def category_tag(path: str) -> str:
    return tag_key(f"{CATEGORY}:{path}")


def payloads_of(items: Iterable[catalog_pb2.Item]) -> Payloads:
    return {item.id: {TAGS: tags_of(item), ATTRIBUTES: attributes_of(item)} for item in items}


def tags_of(item: catalog_pb2.Item) -> list[str]:
    """Those given or accepted. A category brings all those above it."""
    paths = (path.levels[:n] for path in item.categories for n in range(1, len(path.levels) + 1))
    held = {category_tag(" > ".join(levels)): True for levels in paths}
    held |= {tag.tag: tag.state != catalog_pb2.TAG_STATE_REJECTED for tag in item.tags}
    return [tag for tag, holds in held.items() if holds]


def attributes_of(item: catalog_pb2.Item) -> dict[str, Value]:
    held = item.attributes
    found: dict[str, Value] = {}
    for name in held:
        kind = (value := held[name]).WhichOneof("kind")
        if kind == NUMBER:
            found[_name_of(name)] = value.number
        else:
            found[_name_of(name)] = text_of(value.text) if kind == TEXT else FLAG_TEXTS[value.flag]
    return found


@lru_cache(maxsize=1024)
def _name_of(attribute: str) -> str:
    """Qdrant's paths, and the folders named after them, do not take every script."""
    return attribute if attribute.isascii() else f"u-{_digest(attribute)}"


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
