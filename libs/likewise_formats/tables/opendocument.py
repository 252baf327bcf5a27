"""OpenDocument spreadsheets (.ods), read straight from their XML, a row at a time."""

import re
from collections.abc import Collection, Iterator
from functools import partial
from xml.etree.ElementTree import Element

from likewise_formats import limits
from likewise_formats.errors import FormatError
from likewise_formats.streams import Opener
from likewise_formats.tables.formulas import linked
from likewise_formats.tables.sheets import SheetRow, Span, no_such_sheet, sheet_table, unpacked
from likewise_formats.tables.table import HEADER_SEARCH_ROWS, LinkCell, Table
from likewise_formats.xml_records import local_name, xml_records

CONTENT = "content.xml"
_DIGITS = re.compile(r"[0-9]+(\.[0-9]+)?")
_MOST_REPEATS = 10_000


def opendocument_table(opener: Opener, expected: Collection[str], sheet: str) -> Table:
    names = [_fields(table).get("name", "") for table in _elements(opener, ())]
    if not names:
        raise FormatError("it is an OpenDocument file without a sheet; save it as .ods or CSV")
    sheets = {
        name: partial(_rows, opener, number)
        for number, name in enumerate(names)
        if not sheet or name.casefold() == sheet.casefold()
    }
    if not sheets:
        raise no_such_sheet(sheet, names)
    return sheet_table("ods", sheets, expected)


def _elements(opener: Opener, names: Collection[str]) -> Iterator[Element]:
    """Each sheet's start, and the elements with these names."""
    with unpacked(opener) as archive, archive.open(CONTENT) as stream:
        for _, element in xml_records(iter(lambda: stream.read(1 << 16), b""), names, ["table"]):
            yield element


def _rows(opener: Opener, sheet: int) -> Iterator[SheetRow]:
    number, line = -1, 1
    top: dict[int, list[str]] = {}
    for row in _elements(opener, ["table-row"]):
        if local_name(row.tag) == "table":
            if (number := number + 1) > sheet:
                return
        elif number == sheet:
            try:
                repeats = int(_fields(row).get("number-rows-repeated", 1))
                cells, spans = _cells(row, line, top)
            except ValueError as error:
                raise FormatError(f"the workbook is damaged in row {line} ({error})") from None
            if line <= HEADER_SEARCH_ROWS:
                top[line] = list(cells)
            # Programs pad a sheet with a million empty rows.
            for offset in range(min(repeats, _MOST_REPEATS) if cells else 0):
                yield line + offset, list(cells), spans
            line += repeats


def _cells(row: Element, line: int, top: dict[int, list[str]]) -> tuple[list[str], list[Span]]:
    cells: list[str] = []
    spans, formulas, column = [], [], 0
    for cell in row:
        fields = _fields(cell)
        repeats = int(fields.get("number-columns-repeated", 1))
        wide, high = (int(fields.get(f"number-{way}-spanned", 1)) for way in ("columns", "rows"))
        if wide > 1 or high > 1:
            spans.append(Span(column, column + wide - 1, line + high - 1))
        text = "" if "covered" in cell.tag else _shown(cell, fields)
        if (text or "formula" in fields) and column <= limits.COLUMNS:
            cells += [""] * (column - len(cells)) + [text] * min(repeats, limits.COLUMNS)
            if "formula" in fields:
                formulas.append((column, fields["formula"]))
        column += repeats

    def lookup(at: int, row_number: int, _fixed: bool) -> str | None:
        found = cells if row_number == line else top.get(row_number, [])
        return found[at] if at < len(found) else None

    for at, formula in formulas:
        cells[at] = linked(formula, cells[at], lookup)
    return cells, spans


def _shown(cell: Element, fields: dict[str, str]) -> str:
    paragraphs = [child for child in cell if local_name(child.tag) == "p"]
    text = "\n".join(map(_text, paragraphs))
    if "formula" in fields and re.fullmatch(r"#[A-Z/0]+[!?]?|Err:\d+", text):
        return ""
    if "boolean-value" in fields:
        return fields["boolean-value"].upper()
    if "date-value" in fields:
        return fields["date-value"][:10]
    if "value" in fields and fields.get("value-type") != "string":
        number = float(fields["value"])
        if _DIGITS.fullmatch(text) and float(text) == number:  # With its zeros, as in 0017.
            return text
        return str(int(number)) if number.is_integer() else f"{number:.15g}"
    links = (one for p in paragraphs for one in p.iter() if local_name(one.tag) == "a")
    target = next((_fields(link).get("href", "") for link in links), "")
    return LinkCell(text.strip(), target) if target and text.strip() else text


def _text(element: Element) -> str:
    name = local_name(element.tag)
    if name == "s":
        return " " * min(int(_fields(element).get("c", 1)), 100)
    inner = "".join(_text(child) + (child.tail or "") for child in element)
    return {"tab": "\t", "line-break": "\n"}.get(name, element.text or "") + inner


def _fields(element: Element) -> dict[str, str]:
    return {local_name(key): value for key, value in element.items() if "calcext" not in key}
