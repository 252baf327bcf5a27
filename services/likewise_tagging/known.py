"""What feeds and people have said about an item, in the tagger's terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from likewise.v1 import catalog_pb2 as pb
from likewise_core.tagging.terms import CATEGORY, ItemTags
from likewise_formats.tags import tag_key


@dataclass(frozen=True)
class Known:
    tags: ItemTags
    folders: frozenset[str] = frozenset()
    """The names in its category paths, which stand in for tags in a catalog that has none."""

    @classmethod
    def of(cls, item: pb.Item) -> "Known":
        categories = frozenset(map(tag_key, _category_tags(item)))
        tags = ItemTags(
            given=categories | {tag.tag for tag in item.tags if tag.given},
            accepted=frozenset(t.tag for t in item.tags if t.state == pb.TAG_STATE_ACCEPTED),
            rejected=frozenset(t.tag for t in item.tags if t.state == pb.TAG_STATE_REJECTED),
        )
        return cls(tags, frozenset(folder_spellings(item)))

    @classmethod
    def from_json(cls, value: Sequence[Sequence[str]]) -> "Known":
        given, accepted, rejected, folders = map(frozenset, value)
        return cls(ItemTags(given, accepted, rejected), folders)

    def as_json(self) -> list[list[str]]:
        tags = self.tags
        return [sorted(part) for part in (tags.given, tags.accepted, tags.rejected, self.folders)]

    @property
    def states(self) -> Mapping[str, pb.TagState.ValueType]:
        return (
            dict.fromkeys(self.tags.given, pb.TAG_STATE_GIVEN)
            | dict.fromkeys(self.tags.accepted, pb.TAG_STATE_ACCEPTED)
            | dict.fromkeys(self.tags.rejected, pb.TAG_STATE_REJECTED)
        )


NOTHING = Known(ItemTags())


def spellings(item: pb.Item) -> dict[str, str]:
    """By tag, for the item's tags and categories."""
    own = {tag.tag: tag.spelling for tag in item.tags}
    return own | {tag_key(spelling): spelling for spelling in _category_tags(item)}


def folder_spellings(item: pb.Item) -> dict[str, str]:
    names = (name.strip() for path in item.categories for name in path.levels)
    return {tag_key(name): name for name in names if name}


def _category_tags(item: pb.Item) -> list[str]:
    return [f"{CATEGORY}:{' > '.join(path.levels)}" for path in item.categories if path.levels]
