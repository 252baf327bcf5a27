"""Writes a store's update file, the file that undoes it, and a preview of the difference."""

import csv
import json
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TextIO

from likewise_formats import safe_csv
from likewise_formats.exports.store import Cells, Edit, Store, Update

PREVIEW_COLUMNS = ("id", "field", "before", "after", "held_back")
_SAMPLE = 20


@dataclass
class ExportSummary:
    changed: int = 0
    """Products in the update file."""
    rows: int = 0
    held_back: int = 0
    """Products of which some or all could not be exported."""
    changes: list[tuple[str, str, str, str]] = field(default_factory=list)
    """The first few, as id, field, before and after."""
    holds: list[tuple[str, str]] = field(default_factory=list)
    """The first few, as id and reason."""


def write_export(
    store: Store, updates: Iterable[Update], update_file: TextIO, undo_file: TextIO, preview: TextIO
) -> ExportSummary:
    """Only products that change get rows, and only columns that change (or identify) appear."""
    summary = ExportSummary()
    report = safe_csv.Writer(preview, PREVIEW_COLUMNS)
    with tempfile.TemporaryFile("w+", encoding="utf-8") as spool:
        identity: list[str] = []
        changing: dict[str, None] = {}
        for update in updates:
            edits = [edit for edit in store.edits(update) if edit[1]]
            for before, changes in edits:
                identity = identity or [name for name in store.identity if name in before]
                changing |= dict.fromkeys(changes)
            if edits or update.held_back:
                print(json.dumps([update.product.id, edits, update.held_back]), file=spool)
        header = [*identity, *changing] or list(store.usual_header)
        write_update, write_undo = (_writer(store, f, header) for f in (update_file, undo_file))
        spool.seek(0)
        for product_id, edits, holds in map(json.loads, spool):
            written = 0
            for before, changes in edits:
                if reason := _danger(store, header, (before, changes)):
                    holds.append(reason)
                    continue
                write_update(before | changes)
                write_undo(before)
                written += 1
                for name, cell in changes.items():
                    change = before.get("id", product_id), name, before[name], cell
                    report.write((*change, ""))
                    summary.changes += [change][: _SAMPLE - len(summary.changes)]
            for reason in dict.fromkeys(holds):
                report.write((product_id, "", "", "", reason))
                summary.holds += [(product_id, reason)][: _SAMPLE - len(summary.holds)]
            summary.rows += written
            summary.changed += written > 0
            summary.held_back += bool(holds)
    return summary


def _danger(store: Store, header: Sequence[str], edit: Edit) -> str:
    before, changes = edit
    for name in header:
        if name not in before:
            return f"{name}: this product's feed had no such column; export one --source at a time"
        for cell in (before[name], changes.get(name, "")):
            if safe_csv.runs_as_formula(store.escape(name, cell)):
                return (
                    f"{name}: a spreadsheet would run it as a formula, and the store would keep "
                    "an escape; change this product in the store itself"
                )
            if store.delimiter == "\t" and any(c in cell for c in "\t\r\n"):
                return f"{name}: it holds a tab or a line break"
    return ""


def _writer(store: Store, file: TextIO, header: Sequence[str]) -> Callable[[Cells], object]:
    rows = csv.writer(file, delimiter=store.delimiter, lineterminator="\n")
    rows.writerow(header)
    return lambda cells: rows.writerow(store.escape(name, cells[name]) for name in header)
