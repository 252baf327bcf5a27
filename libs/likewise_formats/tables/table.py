"""A header and its rows, whatever file they came from."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from likewise_formats import limits
from likewise_formats.errors import FormatError, MissingColumn, quoted

HEADER_SEARCH_ROWS = 100

Row = tuple[int, list[str]]
"""A line number and its cells."""


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """Settles what cannot be detected. Empty means detect it."""

    encoding: str = ""
    delimiter: str = ""
    sheet: str = ""


class ListCell(str):
    """A cell that the file itself split into values, so that no separator applies to it."""

    values: Sequence[str]

    def __new__(cls, values: Sequence[str]) -> "ListCell":
        cell = super().__new__(cls, "|".join(values))
        cell.values = values
        return cell


class LinkCell(str):
    """A cell that shows a text and leads to an address."""

    target: str

    def __new__(cls, shown: str, target: str) -> "LinkCell":
        cell = super().__new__(cls, shown)
        cell.target = target
        return cell


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """`Image URL`, `image_url` and `g:imageUrl` are one column."""
    plain = unicodedata.normalize("NFKD", name.strip().casefold().removeprefix("g:"))
    return re.sub(r"[\W_]+", "", plain)


def header_score(cells: Iterable[str], expected: Collection[str]) -> int:
    return len({key for cell in cells if len(cell) < 200 and (key := column_key(cell)) in expected})


@dataclass
class Table:
    kind: str
    """csv, tsv, xlsx, ods, jsonl or xml."""
    header: list[str]
    header_line: int
    read: Callable[[], Iterator[Row]]
    encoding: str = ""
    delimiter: str = ""

    def __post_init__(self) -> None:
        self.header = [name.strip() for name in self.header]
        while self.header and not self.header[-1]:
            self.header.pop()
        if len(self.header) > limits.COLUMNS:
            raise FormatError(f"it has more than the limit of {limits.COLUMNS:,} columns")
        self.keys = [column_key(name) for name in self.header]

    def rows(self) -> Iterator[Row]:
        """Rows with content. Each has a last, empty cell: index -1 stands for a missing column."""
        width = len(self.header)
        named = next((index for index, name in enumerate(self.header) if name), 0)
        for count, (line, cells) in enumerate(self.read(), 1):
            if count > limits.ROWS:
                raise FormatError(f"it has more than the limit of {limits.ROWS:,} rows; split it")
            content = "".join(cells)
            if not content or content.isspace():
                continue
            if len(content) > limits.CELL_CHARACTERS < max(map(len, cells)):
                raise cell_too_long(line)
            cells = [cell.strip() if type(cell) is str else cell for cell in cells[:width]]
            cells += [""] * (width + 1 - len(cells))
            if width > 1 and cells[named] == self.header[named] and cells[:-1] == self.header:
                continue  # Exports that were joined together repeat their header.
            yield line, cells

    def find(self, *names: str) -> int:
        """The column with the first of these names that is present, else -1."""
        for key in map(column_key, names):
            if self.keys.count(key) > 1:
                raise FormatError(
                    f"line {self.header_line} has two columns named "
                    f"{quoted(self.header[self.keys.index(key)])}; rename or remove one"
                )
            if key in self.keys:
                return self.keys.index(key)
        return -1

    def require(self, name: str, option: str) -> int:
        """The column that the user named with `option`."""
        if self.header.count(name) == 1:
            return self.header.index(name)
        if (index := self.find(name)) < 0:
            raise self.missing(f"column {quoted(name)}", f"check {option}", name)
        return index

    def missing(self, what: str, fix: str, name: str = "") -> FormatError:
        names = ", ".join(quoted(name, 30) for name in self.header[:30] if name)
        more = ", ..." if len(self.header) > 30 else ""
        message = f"line {self.header_line} has no {what}, only {names}{more}; {fix}"
        return MissingColumn(message, name, self.examples())

    def examples(self) -> list[tuple[str, str]]:
        """Each column's name, and its first value."""
        rows: list[list[str]] = []
        with suppress(FormatError):  # Whoever reads the rows reports it.
            rows.extend(cells for _, cells in islice(self.rows(), 50))
        return [
            (name, next((cells[at][:200] for cells in rows if cells[at]), ""))
            for at, name in enumerate(self.header)
        ]


def cell_too_long(line: int) -> FormatError:
    return FormatError(
        f"line {line} has a cell longer than the limit of {limits.CELL_CHARACTERS:,} characters"
    )
