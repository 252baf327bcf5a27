"""Rows and columns out of delimited text, spreadsheets, JSON and XML, behind one interface."""

from collections.abc import Collection

from likewise_formats.streams import ZIP_MAGIC, Opener, start_of
from likewise_formats.tables.delimited import delimited_table
from likewise_formats.tables.json_records import looks_like_json
from likewise_formats.tables.opendocument import CONTENT, opendocument_table
from likewise_formats.tables.records import json_table, xml_table
from likewise_formats.tables.sheets import unpacked
from likewise_formats.tables.table import LinkCell, ListCell, Row, Table, TableOptions, column_key
from likewise_formats.tables.workbook import workbook_table
from likewise_formats.text import open_text

__all__ = ["LinkCell", "ListCell", "Row", "Table", "TableOptions", "column_key", "open_table"]


def open_table(opener: Opener, expected: Collection[str], options: TableOptions) -> Table:
    """Recognises the file by its content. The header is the row with most `expected` keys."""
    if start_of(opener).startswith(ZIP_MAGIC):
        with unpacked(opener) as archive:
            read = opendocument_table if CONTENT in archive.members else workbook_table
        return read(opener, expected, options.sheet)
    text = open_text(opener, options.encoding)
    start = next(text.chunks(), "")[:4096]
    if looks_like_json(start):
        return json_table(text)
    if start.lstrip("\ufeff \t\n").startswith("<"):
        return xml_table(text, expected)
    return delimited_table(text, expected, options.delimiter)
