"""What a store's update file is made from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import ClassVar

from likewise_formats.errors import FormatError
from likewise_formats.products import Product
from likewise_formats.safe_csv import runs_as_formula
from likewise_formats.tags import tag_key

Cells = dict[str, str]
Edit = tuple[Cells, Cells]
"""A row as the store has it, and the cells that change."""


@dataclass
class Update:
    """What people decided about one product."""

    product: Product
    """As its feed described it; only the id, first image, variants and store fields are read."""
    add: list[str] = field(default_factory=list)
    """Spellings of tags."""
    remove: Collection[str] = ()
    """Keys of tags."""
    category: list[str] = field(default_factory=list)
    held_back: list[str] = field(default_factory=list)
    """What the store could not be told, and why."""

    def hold(self, what: str, why: str) -> None:
        if (note := f"{what}: {why}") not in self.held_back:
            self.held_back.append(note)


class Store(ABC):
    name: ClassVar[str]
    identity: ClassVar[tuple[str, ...]]
    """Columns that every row needs, if the feed had them."""
    usual_header: ClassVar[tuple[str, ...]]
    """The header of a file with no rows."""
    delimiter: ClassVar[str] = ","
    extension: ClassVar[str] = "csv"
    instructions: ClassVar[str]

    def __init__(self, products: Iterable[Product], tags_field: str = "") -> None:
        """`products` are all of the store's, for what can be learned only from the whole feed."""
        if tags_field:
            raise FormatError(f"--tags-field does not apply: {self.name} has a Tags column")

    @abstractmethod
    def edits(self, update: Update) -> list[Edit]: ...

    def escape(self, column: str, cell: str) -> str:
        """Escapes a formula, where the store's importer undoes that."""
        return cell


def merged(
    existing: list[str],
    add: Iterable[str],
    remove: Collection[str],
    key: Callable[[str], str] = tag_key,
) -> list[str]:
    """Existing values keep their order and spelling; new ones follow."""
    values = {key(value) for value in existing}
    # If the first value looked like a formula, the whole cell would.
    new = sorted((value for value in add if key(value) not in values), key=runs_as_formula)
    return [value for value in existing if key(value) not in remove] + new


def usable(update: Update, forbidden: str, longest: int) -> list[str]:
    """The tags to add that the store's syntax can carry. The others are held back."""
    tags = []
    for tag in update.add:
        if character := next((c for c in tag if c in forbidden or c < " "), ""):
            update.hold(f"tag {tag}", f"the store's file cannot carry {character!r} in a tag")
        elif len(tag) > longest:
            update.hold(f"tag {tag}", f"the store takes at most {longest} characters")
        else:
            tags.append(tag)
    return tags


def knows(update: Update, column: str) -> bool:
    """Whether the feed had this column. Writing it blind would erase what the store has."""
    if column not in update.product.store_fields:
        update.hold(column, "the feed had no such column; ingest an export that has it")
    return column in update.product.store_fields


def category_levels(update: Update, forbidden: str) -> list[str]:
    """The category's levels, with the store's separators taken out of their names."""
    spaces = str.maketrans(dict.fromkeys(forbidden, " "))
    names = (" ".join(level.translate(spaces).split()) for level in update.category)
    return [name for name in names if name]
