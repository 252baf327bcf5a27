"""Rows and columns out of delimited text, xlsx, JSON and XML, behind one interface."""

from collections.abc import Collection

from likewise_formats.streams import ZIP_MAGIC, Opener, start_of
from likewise_formats.tables.delimited import delimited_table
from likewise_formats.tables.records import json_table, looks_like_json, xml_table
from likewise_formats.tables.table import ListCell, Row, Table, TableOptions, column_key
from likewise_formats.tables.workbook import workbook_table
from likewise_formats.text import open_text

__all__ = ["ListCell", "Row", "Table", "TableOptions", "column_key", "open_table"]


def open_table(opener: Opener, expected: Collection[str], options: TableOptions) -> Table:
    """Recognises the file by its content. The header is the row with most `expected` keys."""
    if start_of(opener).startswith(ZIP_MAGIC):
        return workbook_table(opener, expected, options.sheet)
    text = open_text(opener, options.encoding)
    start = next(text.chunks(), "")[:4096]
    if looks_like_json(start):
        return json_table(text)
    if start.lstrip("\ufeff \t\n").startswith("<"):
        return xml_table(text)
    return delimited_table(text, expected, options.delimiter)
