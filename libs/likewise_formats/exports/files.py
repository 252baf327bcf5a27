"""Writes a store's update file, the file that undoes it, and a preview of the difference."""

import csv
import io
import json
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import TextIO

from likewise_formats import safe_csv
from likewise_formats.exports.rules import Checks
from likewise_formats.exports.store import Cells, Edit, Store, Update
from likewise_formats.products import Product, Variant

PREVIEW_COLUMNS = ("id", "field", "before", "after", "held_back", "by_hand")
_SAMPLE = 20
_SIGNED_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?")

NextFiles = Callable[[], tuple[TextIO, TextIO]]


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
    by_hand: int = 0
    """Products for which a person has something left to do in the store."""
    tasks: list[tuple[str, str]] = field(default_factory=list)
    """The first few, as id and what to do."""
    fields: Counter[str] = field(default_factory=Counter)
    """In how many products each column changes."""
    parts: int = 1
    undo_limits: list[str] = field(default_factory=list)


def write_export(
    store: Store,
    updates: Iterable[Update],
    update_file: TextIO,
    undo_file: TextIO,
    preview: TextIO,
    next_files: NextFiles | None = None,
) -> ExportSummary:
    """Only products that change get rows, and only columns that change (or identify) appear.

    `next_files` opens a further update and undo file, when one would pass the store's limit.
    """
    summary = ExportSummary()
    report = safe_csv.Writer(preview, PREVIEW_COLUMNS)
    with tempfile.TemporaryFile("w+", encoding="utf-8") as spool:
        header = _spool(store, updates, spool)
        files = _Files(store, header, (update_file, undo_file), next_files)
        for update, edits in _unspool(spool):
            item = update.product.id
            if edits and (reason := files.write(update.product, edits)):
                update.held_back.append(reason)
                edits = []
            for before, changes in edits:
                for name, cell in changes.items():
                    change = before.get("id", item), name, before[name], cell
                    report.write((*change, "", ""))
                    summary.changes += [change][: _SAMPLE - len(summary.changes)]
            for reason in update.held_back:
                report.write((item, "", "", "", reason, ""))
                summary.holds += [(item, reason)][: _SAMPLE - len(summary.holds)]
            for task in update.by_hand:
                report.write((item, "", "", "", "", task))
                summary.tasks += [(item, task)][: _SAMPLE - len(summary.tasks)]
            summary.fields.update({name for _, changes in edits for name in changes})
            summary.changed += bool(edits)
            summary.held_back += bool(update.held_back)
            summary.by_hand += bool(update.by_hand)
    summary.rows, summary.parts = files.rows, files.parts
    kinds = {store.kinds.get(name, "tags") for name in summary.fields}
    limits = (effect.undo_limit for kind, effect in store.effects.items() if kind in kinds)
    summary.undo_limits = list(filter(None, dict.fromkeys(limits)))
    return summary


def _spool(store: Store, updates: Iterable[Update], spool: TextIO) -> list[str]:
    """Gives the header, which is known only when every product has been seen."""
    present: set[str] = set()
    changing: dict[str, None] = {}
    for update in updates:
        edits = [edit for edit in store.edits(update) if edit[1]]
        for edit in edits:
            present.update(store.rows(update.product, edit)[0][0])
            changing |= dict.fromkeys(edit[1])
        if edits or update.held_back or update.by_hand:
            record = asdict(update.product), edits, update.held_back, update.by_hand
            print(json.dumps(record), file=spool)
    identity = (name for name in store.identity if name in present)
    return [*identity, *changing] or list(store.usual_header)


def _unspool(spool: TextIO) -> Iterator[tuple[Update, list[Edit]]]:
    spool.seek(0)
    for fields, edits, held_back, by_hand in map(json.loads, spool):
        product = Product(**fields | {"variants": [Variant(**v) for v in fields["variants"]]})
        yield Update(product, held_back=held_back, by_hand=by_hand), edits


class _Files:
    """An update file and its undo file. A product is in both or in neither, and in one part."""

    def __init__(
        self, store: Store, header: list[str], first: Sequence[TextIO], more: NextFiles | None
    ) -> None:
        self._store, self._header, self._more = store, header, more
        self._checks = Checks(store), Checks(store)
        self.rows = self.parts = 0
        self._start(first)

    def write(self, product: Product, edits: Sequence[Edit]) -> str:
        """Gives the reason if it cannot."""
        store, header = self._store, self._header
        pairs = [store.rows(product, edit) for edit in edits]
        texts = []
        for side, checks in enumerate(self._checks):
            rows = [row for pair in pairs for row in pair[side]]
            if reason := _danger(store, header, rows):
                return reason
            rows = [{name: store.escape(name, row[name]) for name in header} for row in rows]
            if broken := checks.broken(product, rows):
                return f"all: its rows would break the store's rule that {broken[0]}"
            texts.append(self._text(row.values() for row in rows))
        sizes = (self._sizes[side] + len(text.encode()) for side, text in enumerate(texts))
        if self._more and 0 < store.most_bytes < max(sizes):
            self._start(self._more())
        self._append(texts)
        self.rows += sum(len(update_rows) for update_rows, _ in pairs)
        return ""

    def _start(self, files: Sequence[TextIO]) -> None:
        self._files, self._sizes = files, [0, 0]
        self.parts += 1
        self._append([self._text([map(self._store.header, self._header)])] * 2)

    def _append(self, texts: Sequence[str]) -> None:
        for side, text in enumerate(texts):
            self._files[side].write(text)
            self._sizes[side] += len(text.encode())

    def _text(self, rows: Iterable[Iterable[str]]) -> str:
        text = io.StringIO()
        csv.writer(text, delimiter=self._store.delimiter, lineterminator="\n").writerows(rows)
        return text.getvalue()


def _danger(store: Store, header: Sequence[str], rows: Sequence[Cells]) -> str:
    for row in rows:
        for name in header:
            if name not in row:
                return (
                    f"{name}: this product's feed had no such column; export one source at a time"
                )
            cell = store.escape(name, row[name])
            if safe_csv.runs_as_formula(cell) and not _SIGNED_NUMBER.fullmatch(cell):
                return (
                    f"{name}: a spreadsheet would run it as a formula, and the store would keep "
                    "an escape; change this product in the store itself"
                )
            if store.delimiter == "\t" and any(c in cell for c in "\t\r\n"):
                return f"{name}: it holds a tab or a line break"
    return ""
