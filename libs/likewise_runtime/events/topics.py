"""What services tell each other, and who listens."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class Topic(StrEnum):
    ITEMS_STORED = "items.stored"
    ITEMS_DELETED = "items.deleted"
    TAGS_CHANGED = "tags.changed"
    ATTRIBUTES_CHANGED = "attributes.changed"
    CATALOG_DELETED = "catalog.deleted"
    ITEMS_EMBEDDED = "items.embedded"
    ENCODERS_WANTED = "encoders.wanted"
    ENCODERS_CHANGED = "encoders.changed"
    ITEMS_INDEXED = "items.indexed"
    INDEX_SWITCHED = "index.switched"
    LENS_CREATED = "lens.created"
    LENS_DELETED = "lens.deleted"
    ANSWERS_RECORDED = "answers.recorded"
    METRIC_PROMOTED = "metric.promoted"
    TREE_BUILT = "tree.built"
    TREE_EDITED = "tree.edited"


CONSUMERS: dict[Topic, tuple[str, ...]] = {
    Topic.ITEMS_STORED: ("embedding", "hierarchy"),
    Topic.ITEMS_DELETED: ("embedding", "search", "triplets", "hierarchy", "tagging"),
    Topic.TAGS_CHANGED: ("search", "training", "hierarchy", "tagging"),
    Topic.ATTRIBUTES_CHANGED: ("search",),
    Topic.CATALOG_DELETED: (
        *("catalog", "embedding", "search", "triplets"),
        *("training", "hierarchy", "tagging"),
    ),
    Topic.ITEMS_EMBEDDED: ("search", "training", "tagging"),
    Topic.ENCODERS_WANTED: ("training",),
    Topic.ENCODERS_CHANGED: ("search", "training", "hierarchy", "tagging"),
    Topic.ITEMS_INDEXED: ("triplets", "hierarchy"),
    Topic.INDEX_SWITCHED: ("triplets", "hierarchy"),
    Topic.LENS_CREATED: ("training",),
    Topic.LENS_DELETED: ("search", "triplets", "training", "hierarchy"),
    Topic.ANSWERS_RECORDED: ("training",),
    Topic.METRIC_PROMOTED: ("training",),
    Topic.TREE_BUILT: (),
    Topic.TREE_EDITED: ("training",),
}

UNHURRIED = (Topic.ANSWERS_RECORDED,)
"""Their consumers are not woken. They find them within half a second, many in one go."""


@dataclass(frozen=True)
class Event:
    """Names what to look at again. It may come twice, late, or merged with others of its kind."""

    topic: Topic
    catalog: str
    lens: str = ""
    item_ids: Sequence[str] = ()
