"""What two-choice questions and sorting questions have in common when they are handed out."""

from likewise.v1.catalog_pb2 import Item
from likewise_runtime.errors import InvalidArgument

_LONGEST_HOLDER = 64
_SHOWN_DESCRIPTION = 400


def checked_holder(holder: str) -> str:
    if len(holder) > _LONGEST_HOLDER:
        raise InvalidArgument(f"holder has at most {_LONGEST_HOLDER} characters")
    return holder


def as_shown(item: Item) -> Item:
    """Whoever is asked may have no right to the item's labels and attributes."""
    return Item(
        id=item.id,
        title=item.title,
        description=item.description[:_SHOWN_DESCRIPTION],
        image_hashes=item.image_hashes[:1],
    )
