"""xlsx workbooks, read straight from their XML.

Not openpyxl, whose memory grows with every row, nor calamine, which reads the id 0042 as 42.
"""

import posixpath
import re
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from functools import lru_cache, partial
from xml.etree.ElementTree import Element

from likewise_formats import limits
from likewise_formats.archives import Archive
from likewise_formats.errors import FormatError
from likewise_formats.streams import Opener
from likewise_formats.tables.formulas import LINK, column_number, linked
from likewise_formats.tables.sheets import SheetRow, Span, no_such_sheet, sheet_table, unpacked
from likewise_formats.tables.table import HEADER_SEARCH_ROWS, LinkCell, Table
from likewise_formats.xml_records import local_name, xml_records

WORKBOOK = "xl/workbook.xml"
_BUILT_IN_FORMATS = {"1": "0", "2": "0.00", "14": "yyyy", "15": "yyyy", "17": "yyyy", "22": "yyyy"}
_CODED_CHARACTER = re.compile(r"_x(00[0-9A-F]{2})_")
_END_OF_ROWS = re.compile(rb"</(\w+:)?sheetData>")
_RANGE = re.compile(r"([A-Z]+)(\d+)(?::([A-Z]+)(\d+))?")
_column = lru_cache(maxsize=1024)(column_number)


def workbook_table(opener: Opener, expected: Collection[str], sheet: str) -> Table:
    with unpacked(opener) as archive:
        if WORKBOOK not in archive.members:
            raise FormatError("it is not an xlsx workbook; save it as .xlsx or CSV")
        cells = _Cells(archive)
        sheets = {
            name: partial(_Sheet(archive, member, cells).rows, opener)
            for name, member in _sheets(archive, sheet).items()
        }
    return sheet_table("xlsx", sheets, expected)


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
        raise no_such_sheet(wanted, names)
    return sheets


class _Sheet:
    """Its merged cells and links are listed after its rows, so they are read first."""

    def __init__(self, archive: Archive, member: str, cells: "_Cells") -> None:
        self._member = member
        self._cells = cells
        self._spans: dict[int, list[Span]] = defaultdict(list)
        self._links: dict[int, list[tuple[int, str]]] = defaultdict(list)
        folder, name = posixpath.split(member)
        targets = {
            link.attrib["Id"]: link.get("Target", "")
            for link in _elements(archive, f"{folder}/_rels/{name}.rels", "Relationship")
        }
        for _, element in xml_records(self._after_rows(archive), ("mergeCell", "hyperlink")):
            fields = {local_name(key): value for key, value in element.items()}
            if not (area := _RANGE.fullmatch(fields.get("ref", ""))):
                continue
            first, line = _column(area[1]), int(area[2])
            if target := targets.get(fields.get("id", "")):
                self._links[line].append((first, target))
            elif area[3] and local_name(element.tag) == "mergeCell":
                self._spans[line].append(Span(first, _column(area[3]), int(area[4])))

    def rows(self, opener: Opener) -> Iterator[SheetRow]:
        line = 0
        top: dict[int, list[str]] = {}
        shared: dict[str, tuple[str, int]] = {}
        with unpacked(opener) as archive:
            for row in _elements(archive, self._member, "row"):
                line = int(row.get("r", line + 1))
                cells: list[str] = []
                formulas = []
                column = -1
                for cell in row:
                    letters = cell.get("r", "").rstrip("0123456789")
                    column = _column(letters) if letters else column + 1
                    text, formula = self._cells.shown(cell)
                    if text or formula is not None:
                        cells += [""] * (column - len(cells))
                        cells.append(text)
                    if formula is not None:
                        formulas.append((len(cells) - 1, *_link_of(formula, line, shared)))
                for at, written, home in formulas:
                    lookup = partial(_looked_up, cells, line, home, top)
                    cells[at] = linked(written, cells[at], lookup)
                for at, target in self._links.get(line, ()):
                    cells += [""] * (at + 1 - len(cells))
                    cells[at] = LinkCell(cells[at].strip() or target, target)
                if line <= HEADER_SEARCH_ROWS:
                    top[line] = list(cells)
                yield line, cells, self._spans.get(line, [])

    def _after_rows(self, archive: Archive) -> Iterator[bytes]:
        seen = b""
        if self._member in archive.members:
            with archive.open(self._member) as stream:
                while more := stream.read(1 << 20):
                    seen = seen[-64:] + more
                    if end := _END_OF_ROWS.search(seen):
                        yield b"<%sworksheet>%s" % (end[1] or b"", seen[end.end() :])
                        yield from iter(lambda: stream.read(1 << 16), b"")
                        return
        yield b"<worksheet/>"


def _link_of(formula: Element, line: int, shared: dict[str, tuple[str, int]]) -> tuple[str, int]:
    """Its text and the row that it was written for: one that is filled down is stored once."""
    if not formula.text:
        return shared.get(formula.get("si", ""), ("", line))
    if "si" in formula.attrib and LINK.match(formula.text):
        shared[formula.attrib["si"]] = formula.text, line
    return formula.text, line


def _looked_up(
    cells: list[str],
    line: int,
    home: int,
    top: dict[int, list[str]],
    column: int,
    row: int,
    fixed: bool,
) -> str | None:
    row += 0 if fixed else line - home
    found = cells if row == line else top.get(row, [])
    return found[column] if column < len(found) else None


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

    def shown(self, cell: Element) -> tuple[str, Element | None]:
        """With its formula."""
        kind = cell.get("t", "n")
        if kind == "inlineStr":
            return "".join(map(_text, cell)), None
        value, formula = "", None
        for child in cell:
            if child.tag[-1] == "v":
                value = child.text or ""
            elif child.tag[-1] == "f":
                formula = child
        if not value or kind == "e":
            value = ""
        elif kind == "s":
            value = self._strings[self._ends[int(value)] : self._ends[int(value) + 1]].decode()
        elif kind == "b":
            value = "TRUE" if value == "1" else "FALSE"
        elif kind == "n":
            value = _number(value, self._formats.get(cell.get("s", ""), ""))
        return value, formula


def _text(string: Element) -> str:
    """Plain or rich text, without the pronunciation guides that Japanese Excel adds."""
    if len(string) == 1 and len(string[0]) == 0:
        text = string[0].text or ""
    else:
        runs = (run for run in string if local_name(run.tag) != "rPh")
        text = "".join(t.text or "" for r in runs for t in r.iter() if local_name(t.tag) == "t")
    return _CODED_CHARACTER.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text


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
