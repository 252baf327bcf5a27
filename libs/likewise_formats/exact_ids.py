"""Ids as a CSV file has them, though reading a table trims its cells and unifies line breaks."""

import csv
import io
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from likewise_formats.safe_csv import unescape
from likewise_formats.streams import Opener
from likewise_formats.tables import Table

Existing = Callable[[Collection[str]], Collection[str]]
"""Picks those of some ids that the catalog has."""

_LONE_RETURN = re.compile(r"\r(?!\n)")


class ExactIds:
    """An id stays as it is written if the catalog has it so. Otherwise its blanks are padding."""

    def __init__(
        self, opener: Opener, table: Table, columns: Sequence[int], existing: Existing | None
    ) -> None:
        written = _untidy_cells(opener, table, columns) if table.delimiter else {}
        ids = {unescape(cell) for cell in written.values()}
        meant = set(existing(ids) if existing and ids else filter(_LONE_RETURN.search, ids))
        self._cells = {place: cell for place, cell in written.items() if unescape(cell) in meant}

    def of(self, line: int, cells: Sequence[str], column: int) -> str:
        cell = self._cells.get((line, column))
        return unescape(cell if cell and _tidy(cell) == cells[column] else cells[column])


def _tidy(cell: str) -> str:
    return cell.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff").strip()


def _untidy_cells(
    opener: Opener, table: Table, columns: Sequence[int]
) -> dict[tuple[int, int], str]:
    found, line = {}, 1
    text = io.TextIOWrapper(opener(), table.encoding, errors="replace", newline="")
    # What is wrong with a malformed file is for the table to say.
    with text, suppress(csv.Error, UnicodeError):
        for cells in (reader := csv.reader(text, delimiter=table.delimiter)):
            for column in columns:
                if 0 <= column < len(cells) and (cell := cells[column]) != _tidy(cell):
                    found[line, column] = cell
            line = reader.line_num + 1
    return found
