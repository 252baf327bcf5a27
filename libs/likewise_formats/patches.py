"""Patch files: a column of ids, and a column for each attribute to change."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from likewise_formats import limits
from likewise_formats.attributes import USUAL, AttributeColumn, Value, attribute_name, split_type
from likewise_formats.errors import FormatError, quoted
from likewise_formats.exact_ids import ExactIds, Existing
from likewise_formats.safe_csv import unescape
from likewise_formats.streams import errors_of, open_file
from likewise_formats.tables import Table, TableOptions, column_key, open_table

_ID = ("id", "item id", "product id", "sku", "handle")
_ALIASES = {"availability": "in_stock", "instock": "in_stock"}
_LEARNED_FROM = {"title", "description", "image", "images", "tags", "category", "categories"}


class Patch(NamedTuple):
    line: int
    id: str
    attributes: dict[str, Value | None]
    """None removes one."""
    problem: str = ""
    """Why the row cannot be used. It fails alone."""


class PatchFile:
    """Reads the whole file once, so a malformed line stops it before any patch comes out."""

    def __init__(
        self, table: Table, types: Mapping[str, str], decimal_mark: str, ids: ExactIds
    ) -> None:
        self._ids = ids
        self._table = table
        if (id_at := table.find(*_ID)) < 0:
            raise table.missing("column 'id'", "a patch file has ids, and attributes to change")
        self._id = id_at
        self._columns: dict[int, AttributeColumn] = {}
        for at, header in enumerate(table.header):
            if at != id_at and header:
                name, kind = self._named(header)
                self._columns[at] = AttributeColumn(name, kind or types.get(name, ""), decimal_mark)
        if not 0 < len(self._columns) <= limits.ATTRIBUTES:
            raise FormatError(
                f"beside the ids it needs from 1 to {limits.ATTRIBUTES} columns, such as price"
            )
        self._count = 0
        for _, cells in table.rows():
            self._count += 1
            for at, column in self._columns.items():
                column.observe(unescape(cells[at]))

    @property
    def types(self) -> dict[str, str]:
        """Of each attribute that it names."""
        return {column.name: column.kind for column in self._columns.values()}

    def __len__(self) -> int:
        return self._count

    def patches(self, clear_blanks: bool = False) -> Iterator[Patch]:
        for line, cells in self._table.rows():
            item_id = self._ids.of(line, cells, self._id)
            values: dict[str, Value | None] = {}
            try:
                if not 0 < len(item_id) <= limits.ID_CHARACTERS:
                    raise FormatError("the id is too long" if item_id else "the row has no id")
                for at, column in self._columns.items():
                    if (value := column.read(unescape(cells[at]))) or clear_blanks:
                        values[column.name] = value
            except FormatError as error:
                yield Patch(line, item_id[: limits.ID_CHARACTERS], {}, str(error))
            else:
                yield Patch(line, item_id, values)

    def _named(self, header: str) -> tuple[str, str]:
        column, kind = split_type(header)
        name = _ALIASES.get(column_key(column)) or attribute_name(column)
        where = f"line {self._table.header_line} has the column {quoted(header)}"
        if not name or name in _LEARNED_FROM:
            raise FormatError(
                f"{where}, which is not an attribute; remove it, or change it with `ingest`"
            )
        if name in self.types:
            raise FormatError(f"{where} and another that also gives {name}; remove one")
        return name, kind


@contextmanager
def open_patches(
    path: Path,
    types: Mapping[str, str],
    options: TableOptions,
    decimal_mark: str = "",
    existing: Existing | None = None,
) -> Iterator[PatchFile]:
    """`types` are those that the catalog's attributes already have."""
    expected = {column_key(name) for name in (*_ID, *USUAL, *_ALIASES, *types)}
    with ExitStack() as cleanup:
        with errors_of(str(path)):
            table = open_table(opener := open_file(path, cleanup), expected, options)
            ids = ExactIds(opener, table, [table.find(*_ID)], existing)
            file = PatchFile(table, types, decimal_mark, ids)
        yield file
