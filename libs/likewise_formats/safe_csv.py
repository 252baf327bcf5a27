"""Our own CSV files, in which no cell runs as a spreadsheet formula."""

import csv
import re
from collections.abc import Iterable
from typing import TextIO

# Spreadsheets skip leading blanks, and East Asian editions also take the full-width signs.
_FORMULA_START = r"(?:[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])"
_FORMULA = re.compile(_FORMULA_START)
# Text that already looks escaped is escaped again, so that reading undoes exactly one step.
_NEEDS_ESCAPE = re.compile("'*" + _FORMULA_START)

Cell = str | int | float


def runs_as_formula(cell: str) -> bool:
    return _FORMULA.match(cell) is not None


def escape(cell: str) -> str:
    return "'" + cell if _NEEDS_ESCAPE.match(cell) else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _NEEDS_ESCAPE.match(cell) else cell


class Writer:
    """Writes the header, then rows whose text is escaped. Open `file` with `newline=""`."""

    def __init__(self, file: TextIO, header: Iterable[str]) -> None:
        self._writer = csv.writer(file)
        self.write(header)

    def write(self, row: Iterable[Cell]) -> None:
        self._writer.writerow(escape(cell) if isinstance(cell, str) else cell for cell in row)


def write_rows(file: TextIO, header: Iterable[str], rows: Iterable[Iterable[Cell]]) -> int:
    """Writes a whole table and returns its number of rows. Numbers stay numbers."""
    writer = Writer(file, header)
    count = 0
    for row in rows:
        writer.write(row)
        count += 1
    return count
