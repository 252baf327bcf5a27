"""What a store's update file is made from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

from likewise_formats.errors import FormatError
from likewise_formats.products import Product
from likewise_formats.safe_csv import runs_as_formula
from likewise_formats.tags import tag_key

Cells = dict[str, str]
Edit = tuple[Cells, Cells]
"""A row as the store has it, and the cells that change."""
Levels = Sequence[str]

_HEADER = "header:"


class StandardCategory(NamedTuple):
    id: str
    path: str
    confirmed: bool
    english: bool = True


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
    """Its place in the menu."""
    held_back: list[str] = field(default_factory=list)
    """What the store could not be told, and why."""
    rename: Mapping[str, str] = field(default_factory=dict)
    """New spellings of tags, by the feed's."""
    more_categories: list[Levels] = field(default_factory=list)
    wrong: list[Levels] = field(default_factory=list)
    """Those of its `Store.categories` in which it does not belong."""
    renamed: list[Levels] = field(default_factory=list)
    """Those that the menu now has under another path."""
    standard: StandardCategory | None = None
    related: list[str] | None = None
    """All that it is to link to, named as by `Store.links`. None leaves its links alone."""
    by_hand: list[str] = field(default_factory=list)
    """What no file can do, and a person must."""

    def hold(self, what: str, why: str) -> None:
        if (note := f"{what}: {why}") not in self.held_back:
            self.held_back.append(note)

    def leave_to_hand(self, what: str, task: str) -> None:
        if (note := f"{what}: {task}") not in self.by_hand:
            self.by_hand.append(note)

    def leaves(self, path: Levels) -> bool:
        return path_key(path) in map(path_key, (*self.wrong, *self.renamed))

    def joins(self, existing: Iterable[Levels]) -> list[Levels]:
        """The categories that it is to gain."""
        paths = {path_key(path): path for path in (self.category, *self.more_categories) if path}
        known = set(map(path_key, existing))
        return [path for key, path in paths.items() if key not in known]


class Effect(NamedTuple):
    """What exporting one kind of result does in a store, in words for its owner."""

    fields: str
    undo_limit: str = ""


class Store(ABC):
    name: ClassVar[str]
    identity: ClassVar[tuple[str, ...]]
    """Columns that every row repeats, if the feed had them."""
    usual_header: ClassVar[tuple[str, ...]]
    """The header of a file with no rows."""
    delimiter: ClassVar[str] = ","
    extension: ClassVar[str] = "csv"
    instructions: ClassVar[str]
    most_bytes: ClassVar[int] = 0
    """Of one file; 0 if there is no limit."""
    effects: ClassVar[Mapping[str, Effect]] = {}
    """For those of "tags", "categories", "standard" and "related" that the store takes."""
    kinds: ClassVar[Mapping[str, str]] = {}
    """Which of those a column holds, unless it is tags."""

    def __init__(self, products: Iterable[Product], tags_field: str = "") -> None:
        """`products` are all of the store's, for what can be learned only from the whole feed."""
        if tags_field:
            raise FormatError(f"--tags-field does not apply: {self.name} has a Tags column")
        self.warnings: dict[str, None] = {}
        """What the owner should know before importing the edits made so far."""
        self.paths: dict[tuple[str, ...], None] = {}
        """Every category in use."""
        self.listed: dict[str, bool] = {}
        """Every product, and whether a link to it would lead shoppers to a page."""
        self._headers: Cells = {}
        for product in products:
            self.paths |= dict.fromkeys(map(tuple, self.categories(product)))
            self.listed[product.id] = self._is_linkable(product)
            self._headers |= {
                name.removeprefix(_HEADER): written
                for name, written in product.store_fields.items()
                if name.startswith(_HEADER)
            }
            self._learn(product)

    @abstractmethod
    def edits(self, update: Update) -> list[Edit]: ...

    def rows(self, product: Product, edit: Edit) -> tuple[list[Cells], list[Cells]]:
        """The rows that make an edit, and those that undo it."""
        before, changes = edit
        return [before | changes], [before]

    def header(self, column: str) -> str:
        """As the shop's own export spells it."""
        return self._headers.get(column, column)

    def escape(self, column: str, cell: str) -> str:
        """Escapes a formula, where the store's importer undoes that."""
        return cell

    def categories(self, product: Product) -> list[list[str]]:
        return []

    def links(self, product: Product) -> list[str]:
        """Its related products: by id, or as the feed names them if it does not list them."""
        return []

    def _is_linkable(self, product: Product) -> bool:
        return False

    def _learn(self, product: Product) -> None:  # noqa: B027
        """Is shown each of the store's products once."""


def path_key(path: Levels) -> tuple[str, ...]:
    return tuple(tag_key(" ".join(level.split())) for level in path)


def shown(path: Levels) -> str:
    return " > ".join(path)


def merged(
    existing: list[str],
    add: Iterable[str],
    remove: Collection[str],
    key: Callable[[str], str] = tag_key,
) -> list[str]:
    """Existing values keep their order and spelling; new ones follow."""
    kept = [value for value in existing if key(value) not in remove]
    known = set(map(key, kept))
    new = {key(value): value for value in add if key(value) not in known}
    values = kept + list(new.values())
    # If the first value looked like a formula, the whole cell would.
    return values if values[:1] == existing[:1] else sorted(values, key=runs_as_formula)


def tag_changes(
    update: Update, carried: Iterable[str], objection: Callable[[str], str]
) -> tuple[list[str], set[str]]:
    """The spellings to add and the keys to remove, with renames as both.

    `carried` are the tags in the cells that can be written. A tag to which the store has an
    `objection` is held back, and then a renamed one keeps its old name.
    """
    add, remove, present = [], set(update.remove), set(map(tag_key, carried))
    for tag in update.add:
        if why := objection(tag):
            update.hold(f"tag {tag}", why)
        else:
            add.append(tag)
    for old, new in update.rename.items():
        elsewhere = "it comes from a column that this file does not write; rename it in the store"
        if why := objection(new) if tag_key(old) in present else elsewhere:
            update.hold(f"renaming tag {old} to {new}", why)
        else:
            add.append(new)
            remove.add(tag_key(old))
    return add, remove


def unfit(text: str, forbidden: str, longest: int) -> str:
    """Why the store's syntax cannot carry a name, or nothing."""
    if character := next((c for c in text if c in forbidden or c < " "), ""):
        return f"the store's file cannot carry {character!r} in a name"
    return f"the store takes at most {longest} characters" if len(text) > longest else ""


def knows(update: Update, column: str) -> bool:
    """Whether the feed had this column. Writing it blind would erase what the store has."""
    if column not in update.product.store_fields:
        update.hold(column, "the stored feed has no such column; import a fresh, complete export")
    return column in update.product.store_fields
