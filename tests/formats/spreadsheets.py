"""Rows saved as spreadsheet programs save them."""

import csv
import io
import re
from xml.sax.saxutils import escape

import openpyxl


def rows_of(text):
    delimiter = next(mark for mark in "\t;," if mark in text.partition("\n")[0])
    return list(csv.reader(io.StringIO(text), delimiter=delimiter))


def as_csv(rows, delimiter, encoding):
    """Every row as wide as the widest, truth values in capitals, and a few emptied rows."""
    width = max(map(len, rows))
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter)
    for row in [*rows, [], []]:
        cells = [cell.upper() if cell.lower() in ("true", "false") else cell for cell in row]
        writer.writerow(cells + [""] * (width - len(cells)))
    return file.getvalue().encode(encoding)


def as_xlsx(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([float(c) if _is_number(c) else c or None for c in row])
    change(book.active)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def as_ods(*sheets):
    """A sheet is its rows; a cell that starts with `<table:` is written as it is."""
    padding = '<table:table-cell table:number-columns-repeated="1000"/>'
    tables = "".join(
        f'<table:table table:name="Sheet{number}">'
        + "".join(
            f"<table:table-row>{''.join(map(_ods_cell, row))}{padding}</table:table-row>"
            for row in rows
        )
        + f'<table:table-row table:number-rows-repeated="1048000">{padding}</table:table-row>'
        + "</table:table>"
        for number, rows in enumerate(sheets, 1)
    )
    return {"content.xml": f"<office:document-content>{tables}</office:document-content>"}


def _ods_cell(cell):
    if cell.startswith("<table:"):
        return cell
    kind = f' office:value-type="float" office:value="{cell}"' if _is_number(cell) else ""
    shown = cell.replace(".", ",") if kind else escape(cell)
    return f"<table:table-cell{kind}><text:p>{shown}</text:p></table:table-cell>"


def _is_number(cell):
    return re.fullmatch(r"(0|[1-9]\d*)(\.\d+)?", cell)
