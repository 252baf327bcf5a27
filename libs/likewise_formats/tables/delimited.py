"""CSV and its relatives: finds the separator and the header, below any title rows."""

import csv
import re
from collections import deque
from collections.abc import Collection, Iterator
from itertools import islice

from likewise_formats import limits
from likewise_formats.errors import FormatError, quoted
from likewise_formats.tables.formulas import linked
from likewise_formats.tables.table import (
    HEADER_SEARCH_ROWS,
    Row,
    Table,
    cell_too_long,
    header_score,
)
from likewise_formats.text import Text

_DELIMITERS = ",;\t|"
_SPELLED = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_AS_TEXT = re.compile(r'="([^"]*)"')  # How exporters stop Excel from dropping leading zeros.

csv.field_size_limit(max(csv.field_size_limit(), limits.CELL_CHARACTERS))


def delimited_table(text: Text, expected: Collection[str], delimiter: str) -> Table:
    delimiter = _SPELLED.get(delimiter.lower(), delimiter)
    if len(delimiter) > 1 or delimiter in ('"', "\n", "\r"):
        raise FormatError(f"--delimiter is one character or 'tab', not {quoted(delimiter)}")
    top = [line[: 1 << 18] for line in islice(text.lines(), HEADER_SEARCH_ROWS)]
    if not "".join(top).strip():
        raise FormatError("the file is empty")
    if announced := re.fullmatch(r'"?sep=([^"\n])"?[,;\t]*\n', top[0], re.IGNORECASE):
        delimiter = delimiter or announced[1]
    start, end, delimiter, header = _find_header(top, delimiter or _DELIMITERS, expected)
    kind = "tsv" if delimiter == "\t" else "csv"
    return Table(
        kind,
        header,
        start + 1,
        lambda: _rows(islice(text.lines(), end, None), end, delimiter, len(header)),
        text.encoding,
        delimiter,
    )


def _find_header(
    top: list[str], delimiters: str, expected: Collection[str]
) -> tuple[int, int, str, list[str]]:
    """The first row with most expected names; where none has any, the first of the widest."""
    candidates = []
    for start in range(len(top)):
        for delimiter in delimiters:
            reader = csv.reader(top[start : start + 5], delimiter=delimiter, skipinitialspace=True)
            cells = next(reader)
            score = header_score(cells, expected)
            filled = sum(1 for cell in cells if cell.strip())
            rank = score, filled > 1 if score else min(filled, 3)
            candidates.append((rank, (start, start + reader.line_num, delimiter, cells)))
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _rows(lines: Iterator[str], line: int, delimiter: str, width: int) -> Iterator[Row]:
    feeder = _Feeder(lines)
    reader = csv.reader(feeder, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line += 1
        feeder.record.clear()
        try:
            cells = next(reader, None)
        except csv.Error as error:
            cells = _despite_quotes(feeder.record, delimiter, width, line, str(error))
            feeder.put_back_all_but_first()
        if cells is None:
            return
        first = feeder.record[0]
        if len(cells) > width and "".join(cells[width:]).strip():
            if first.startswith("#"):
                continue
            raise FormatError(
                f"line {line} has {len(cells)} cells but the header has {width}; put quotes around "
                f"cells that contain {delimiter!r}, or name the separator with --delimiter"
            )
        if '="' in first:
            cells = [kept[1] if (kept := _AS_TEXT.fullmatch(cell)) else cell for cell in cells]
        if "=HYPERLINK(" in first or "=IMAGE(" in first:
            cells = [(cell[:1] == "=" and linked(cell, "")) or cell for cell in cells]
        if not (first.startswith(("# ", "```")) and len(cells) < width):
            yield line, cells
        line += len(feeder.record) - 1


def _despite_quotes(
    record: list[str], delimiter: str, width: int, line: int, error: str
) -> list[str]:
    """Reads a line whose quotes break the rules, if it can mean only one thing."""
    first = record[0].rstrip("\n")
    if "field limit" in error and len(first) > limits.CELL_CHARACTERS:
        raise cell_too_long(line)
    plain = first.split(delimiter)
    if delimiter == "\t" and len(plain) <= width:  # Most TSV has no quoting: a quote is a quote.
        return [cell[1:-1] if re.fullmatch(r'"[^"]*"', cell) else cell for cell in plain]
    if "field limit" in error:
        raise FormatError(f"{cell_too_long(line)}; a closing quote may be missing")
    padded = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', first)
    for repaired in (padded, padded.replace('\\"', '""')):
        try:
            cells = next(
                csv.reader([repaired], delimiter=delimiter, skipinitialspace=True, strict=True)
            )
        except csv.Error:
            continue
        if len(cells) == width:
            return cells
    if len(plain) == width and all(cell.count('"') % 2 == 0 for cell in plain):
        return [cell[1:-1] if re.fullmatch(r'".*"', cell) else cell for cell in plain]
    raise FormatError(
        f"line {line} opens a quote that is not closed where its cell ends: the file is cut off, "
        'or a quote inside a cell needs doubling ("")'
    )


class _Feeder:
    """Hands lines to the CSV parser and remembers those of the current record."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.record: list[str] = []
        self._lines = lines
        self._returned: deque[str] = deque()
        self._length = 0

    def __iter__(self) -> "_Feeder":
        return self

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else next(self._lines)
        self._length = len(line) + (self._length if self.record else 0)
        self.record.append(line)
        if self._length > limits.LINE_CHARACTERS and len(self.record) > 1:
            raise csv.Error("field limit")
        return line

    def put_back_all_but_first(self) -> None:
        self._returned.extendleft(reversed(self.record[1:]))
        del self.record[1:]
