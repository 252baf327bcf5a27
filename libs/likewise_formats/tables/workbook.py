"""xlsx workbooks, read straight from their XML.

Not openpyxl, whose memory grows with every row, nor calamine, which reads the id 0042 as 42.
"""

import posixpath
import re
from array import array
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import islice
from xml.etree.ElementTree import Element

from likewise_formats import limits
from likewise_formats.archives import Archive
from likewise_formats.errors import FormatError, quoted
from likewise_formats.streams import Opener
from likewise_formats.tables.table import HEADER_SEARCH_ROWS, Row, Table, header_score
from likewise_formats.xml_records import local_name, xml_records

WORKBOOK = "xl/workbook.xml"
_BUILT_IN_FORMATS = {"1": "0", "2": "0.00", "14": "yyyy", "15": "yyyy", "17": "yyyy", "22": "yyyy"}
_CODED_CHARACTER = re.compile(r"_x(00[0-9A-F]{2})_")


def workbook_table(opener: Opener, expected: Collection[str], sheet: str) -> Table:
    with _workbook(opener) as archive:
        if WORKBOOK not in archive.members:
            raise FormatError("it is not an xlsx workbook; save it as .xlsx or CSV")
        sheets = _sheets(archive, sheet)
        cells = _Cells(archive)
        found = {}
        for name, member in sheets.items():
            top = list(islice(cells.rows(archive, member), HEADER_SEARCH_ROWS))
            if top := [row for row in top if any(row[1])]:
                line, header = max(top, key=lambda row: header_score(row[1], expected))
                found[name] = header_score(header, expected), line, header
    if not found:
        raise FormatError("the workbook is empty")
    best = max(score for score, _, _ in found.values())
    names = [name for name, (score, _, _) in found.items() if score == best]
    if len(names) > 1 and best:
        listed = ", ".join(map(quoted, names))
        raise FormatError(f"the sheets {listed} could each be meant; choose one with --sheet")
    _, header_line, header = found[names[0]]

    def rows() -> Iterator[Row]:
        with _workbook(opener) as archive:
            yield from (r for r in cells.rows(archive, sheets[names[0]]) if r[0] > header_line)

    return Table("xlsx", header, header_line, rows)


@contextmanager
def _workbook(opener: Opener) -> Iterator[Archive]:
    with opener() as stream:
        try:
            yield Archive(stream)
        except FormatError:
            raise
        except (LookupError, ValueError, OverflowError) as error:
            raise FormatError(f"the workbook is damaged ({error!r})") from None


def _elements(archive: Archive, member: str, *names: str) -> Iterator[Element]:
    if member in archive.members:
        with archive.open(member) as stream:
            for _, element in xml_records(iter(lambda: stream.read(1 << 16), b""), names):
                yield element


def _sheets(archive: Archive, wanted: str) -> dict[str, str]:
    """The members that hold the visible sheets, or the wanted one, by sheet name."""
    targets = {
        link.attrib["Id"]: posixpath.normpath(posixpath.join("/xl", link.attrib["Target"]))[1:]
        for link in _elements(archive, "xl/_rels/workbook.xml.rels", "Relationship")
    }
    sheets, names = {}, []
    for sheet in _elements(archive, WORKBOOK, "sheet"):
        fields = {local_name(key): value for key, value in sheet.items()}
        names.append(name := fields["name"])
        visible = fields.get("state", "visible") == "visible"
        if name.casefold() == wanted.casefold() if wanted else visible:
            sheets[name] = targets[fields["id"]]
    if wanted and not sheets:
        raise FormatError(f"it has no sheet {quoted(wanted)}, only {', '.join(map(quoted, names))}")
    return sheets


class _Cells:
    """Turns cells into the text that the spreadsheet shows."""

    def __init__(self, archive: Archive) -> None:
        self._strings, self._ends = bytearray(), array("I", [0])
        for string in _elements(archive, "xl/sharedStrings.xml", "si"):
            self._strings += _text(string).encode()
            self._ends.append(len(self._strings))
            if len(self._strings) + 4 * len(self._ends) > limits.WORKBOOK_STRINGS_BYTES:
                raise FormatError(
                    "its text exceeds the limit of "
                    f"{limits.WORKBOOK_STRINGS_BYTES // limits.MIB} MiB; save it as CSV"
                )
        codes = dict(_BUILT_IN_FORMATS)
        self._formats: dict[str, str] = {}
        for group in _elements(archive, "xl/styles.xml", "numFmts", "cellXfs"):
            for index, entry in enumerate(group):
                number = entry.get("numFmtId", "")
                if "formatCode" in entry.attrib:
                    codes[number] = entry.attrib["formatCode"]
                else:
                    self._formats[str(index)] = codes.get(number, "")

    def rows(self, archive: Archive, member: str) -> Iterator[Row]:
        line = 0
        for row in _elements(archive, member, "row"):
            line = int(row.get("r", line + 1))
            cells: list[str] = []
            column = -1
            for cell in row:
                letters = cell.get("r", "").rstrip("0123456789")
                column = _column(letters) if letters else column + 1
                if text := self._shown(cell):
                    cells += [""] * (column - len(cells))
                    cells.append(text)
            yield line, cells

    def _shown(self, cell: Element) -> str:
        kind = cell.get("t", "n")
        if kind == "inlineStr":
            return "".join(map(_text, cell))
        value = formula = ""
        for child in cell:
            if child.tag[-1] == "v":
                value = child.text or ""
            elif child.tag[-1] == "f":
                formula = child.text or ""
        if link := formula and re.match(r'(?:_xlfn\.)?(?:IMAGE|HYPERLINK)\("([^"]+)"[,)]', formula):
            return link[1]
        if not value or kind == "e":
            return ""
        if kind == "s":
            return self._strings[self._ends[int(value)] : self._ends[int(value) + 1]].decode()
        if kind == "b":
            return "TRUE" if value == "1" else "FALSE"
        return _number(value, self._formats.get(cell.get("s", ""), "")) if kind == "n" else value


def _text(string: Element) -> str:
    """Plain or rich text, without the pronunciation guides that Japanese Excel adds."""
    if len(string) == 1 and len(string[0]) == 0:
        text = string[0].text or ""
    else:
        runs = (run for run in string if local_name(run.tag) != "rPh")
        text = "".join(t.text or "" for r in runs for t in r.iter() if local_name(t.tag) == "t")
    return _CODED_CHARACTER.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text


@lru_cache(maxsize=1024)
def _column(letters: str) -> int:
    if len(letters) > 3:
        raise ValueError(f"column {letters[:10]}")
    return sum((ord(c) - 64) * 26**place for place, c in enumerate(reversed(letters))) - 1


def _number(value: str, code: str) -> str:
    """An id typed as 0017 is stored as 17 with the format 0000."""
    if digits := re.fullmatch(r"(0+)(?:\.(0+))?", code):
        return f"{float(value):0{len(code)}.{len(digits[2] or '')}f}"
    if "yy" in code.lower() and 0 < float(value) < 2_900_000:
        return (datetime(1899, 12, 30) + timedelta(days=float(value))).date().isoformat()
    if value.isdigit():
        return value
    number = float(value)
    return str(int(number)) if number.is_integer() else f"{number:.15g}"
