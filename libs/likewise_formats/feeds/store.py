"""A store's layout as data, and the search for its columns in a header."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from likewise_formats.tables import Table, column_key

Names = Sequence[str]
"""Headers, the likeliest first. In one, `{n}` stands for any number and `{...}` for anything."""


@dataclass(frozen=True, kw_only=True)
class Store:
    name: str
    label: str
    marks: Sequence[Names] = ()
    """A table is this store's if it has all the columns of one of these."""
    wordy_marks: Sequence[Names] = ()
    """The same, for an export without images."""
    foreign: Names = ()
    """The store never writes these, so a table that has one only resembles its export."""
    translations: Mapping[str, Names] = field(default_factory=dict)
    """The other spellings of a header, wherever it is named below."""

    key: Names = ()
    """The column that a product's rows share. Without a value, a row is a product of its own."""
    ids: Sequence[Names] = ()
    """A product's id is the first of these that is filled, and that no other product has."""
    variant_id: Names = ()
    parent: Names = ()
    """On a variant's row, the key of its product."""
    kind: Names = ()
    """The column that says what a row is."""
    variant_kinds: Sequence[str] = ()
    """The kinds of row that are a variant of the product above, unless they have a key."""
    part_kinds: Sequence[str] = ()
    """The same for rows that only add photos or the like."""
    continues: bool = False
    """Whether any row without a key and a title adds to the product above."""
    adopts: Names = ()
    """On a product's rows, the keys of its variants."""

    title: Names = ()
    description: Names = ()
    """The first that is filled."""
    images: Names = ()
    """All of them, in this order."""
    spare_images: Names = ()
    """For a row that has no other."""
    image_position: Names = ()
    main_image: Names = ()
    """A flag on the row of the image that comes first."""
    tags: Names = ()
    category: Names = ()
    """The first that gives a path."""
    attributes: Mapping[str, Names] = field(default_factory=dict)
    on_sale: Names = ()
    """A flag without which the sale price does not count."""
    stock_tracking: Names = ()
    """Where it says "none", the product is always in stock."""
    echoed: Names = ()
    """The cells that an update file must repeat, or an undo file restore."""

    tag_separator: str = ""
    """This and the next five are regular expressions. Empty means as in a table of anyone's."""
    path_separator: str = ""
    level_separator: str = ""
    image_separator: str = ""
    image_noise: str = ""
    """What is written around an image's path or URL."""
    category_noise: str = ""
    """What is written around a path, or in its place."""
    image_folders: Sequence[str] = ()
    """Where, beside the feed, this store's images usually are."""
    image_hint: str = ""
    """What to do about images that the store names without their address."""

    def headers(self) -> Iterator[str]:
        """Those by which its header row is told from the rows above it."""
        groups = *self.marks, *self.ids, self.key, self.title, self.images, self.tags, self.category
        for name in {name for group in groups for name in group}:
            for spelling in (name, *self.translations.get(name, ())):
                yield spelling.replace("{n}", "1").replace("{...}", "")


class Header:
    """Finds a store's columns in a table. As in `Table.find`, -1 is a missing one."""

    def __init__(self, table: Table, store: Store, places: Mapping[str, int] | None = None) -> None:
        """`places` has columns that were told by something other than their names."""
        self.table = table
        self._translations = store.translations
        self._places = places or {}

    def every(self, name: str) -> list[int]:
        for spelling in (name, *self._translations.get(name, ())):
            matches = _pattern(spelling).fullmatch
            if found := [at for at, key in enumerate(self.table.keys) if matches(key)]:
                if len(found) > 1 and "{n}" in spelling:  # Columns may have been rearranged.
                    found.sort(key=lambda at: re.sub(r"\D", "", self.table.keys[at]).zfill(9))
                return found
        return [self._places[name]] if name in self._places else []

    def first(self, *names: str) -> int:
        return next((found[0] for name in names if (found := self.every(name))), -1)

    def only(self, *names: str) -> int:
        """Refuses two columns of that name, since either could be meant."""
        at = self.first(*names)
        return self.table.find(self.table.header[at]) if at >= 0 else at

    def has_one_of(self, groups: Sequence[Names]) -> bool:
        return any(all(map(self.every, group)) for group in groups)


@lru_cache(maxsize=4096)
def _pattern(name: str) -> re.Pattern[str]:
    wild = {"{n}": r"\d*", "{...}": ".*"}
    pieces = re.split(r"(\{n\}|\{\.\.\.\})", name)
    return re.compile("".join(wild.get(piece) or column_key(piece) for piece in pieces))
