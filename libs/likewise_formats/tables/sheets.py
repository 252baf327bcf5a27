"""What xlsx and OpenDocument spreadsheets have in common: sheets, and cells that are merged."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

from likewise_formats import limits
from likewise_formats.archives import Archive
from likewise_formats.errors import FormatError, quoted
from likewise_formats.streams import Opener
from likewise_formats.tables.table import HEADER_SEARCH_ROWS, Row, Table, header_score


class Span(NamedTuple):
    """A merged cell, in the row where it starts."""

    first: int
    last: int
    last_line: int


SheetRow = tuple[int, list[str], list[Span]]
Sheet = Callable[[], Iterator[SheetRow]]


@contextmanager
def unpacked(opener: Opener) -> Iterator[Archive]:
    with opener() as stream:
        try:
            yield Archive(stream)
        except FormatError:
            raise
        except (LookupError, ValueError, OverflowError) as error:
            raise FormatError(f"the workbook is damaged ({error!r})") from None


def no_such_sheet(wanted: str, names: Iterable[str]) -> FormatError:
    listed = ", ".join(map(quoted, names))
    return FormatError(f"it has no sheet {quoted(wanted)}, only {listed}; check --sheet")


def sheet_table(kind: str, sheets: Mapping[str, Sheet], expected: Collection[str]) -> Table:
    """The sheet whose header has most `expected` names."""
    found = {}
    for name, sheet in sheets.items():
        if top := [row for row in islice(sheet(), HEADER_SEARCH_ROWS) if any(row[1])]:
            header = max(top, key=lambda row: header_score(row[1], expected))
            score = header_score(header[1], expected)
            if not score:  # As in a text file, a title is told by being alone in its row.
                header = max(top, key=lambda row: min(3, sum(map(bool, row[1]))))
            found[name] = score, header
    if not found:
        raise FormatError("the workbook is empty")
    best = max(score for score, _ in found.values())
    names = [name for name, (score, _) in found.items() if score == best]
    if len(names) > 1 and best:
        listed = ", ".join(map(quoted, names))
        raise FormatError(f"the sheets {listed} could each be meant; choose one with --sheet")
    header_line, cells, spans = found[names[0]][1]
    for span in spans:
        for at in range(span.first + 1, min(span.last + 1, limits.COLUMNS)):
            if name := _cell(cells, span.first):
                _put(cells, at, f"{name} {at - span.first + 1}")
    header_end = max([header_line, *(span.last_line for span in spans)])

    def rows() -> Iterator[Row]:
        return _filled((row for row in sheets[names[0]]() if row[0] > header_end), len(cells))

    return Table(kind, cells, header_line, rows)


def _filled(rows: Iterable[SheetRow], width: int) -> Iterator[Row]:
    merged: list[tuple[Span, str]] = []
    for line, cells, spans in rows:
        if spans or merged:
            merged = [(span, value) for span, value in merged if span.last_line >= line]
            across = [span for span in spans if span.last > span.first and _cell(cells, span.first)]
            if across and sum(map(bool, cells)) == 1:
                continue  # A heading between the products.
            merged += [(span, _cell(cells, span.first)) for span in spans]
            for span, value in merged:
                for at in range(span.first, min(span.last + 1, width)):
                    _put(cells, at, value)
        yield line, cells


def _cell(cells: list[str], at: int) -> str:
    return cells[at] if at < len(cells) else ""


def _put(cells: list[str], at: int, value: str) -> None:
    cells += [""] * (at + 1 - len(cells))
    cells[at] = value
