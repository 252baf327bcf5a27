"""Answer files: `anchor,near,far`, and optionally `annotator` and `outcome`."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, Protocol, TextIO

from likewise_formats import safe_csv
from likewise_formats.errors import FormatError, quoted
from likewise_formats.exact_ids import ExactIds, Existing
from likewise_formats.streams import errors_of, open_file
from likewise_formats.tables import Table, TableOptions, column_key, open_table

COLUMNS = ("anchor", "near", "far", "annotator", "outcome")
_TIES = ("tie", "canttell", "cannottell")
_CHOICES = ("", "near", "choice", "chosen", "win", "answer", "answered", "decided")


class AnswerRow(NamedTuple):
    """`near` is more like `anchor` than `far` is, unless the person could not tell (`tie`)."""

    line: int
    anchor: str
    near: str
    far: str
    annotator: str = ""
    tie: bool = False


class Answer(Protocol):
    @property
    def anchor(self) -> str: ...
    @property
    def near(self) -> str: ...
    @property
    def far(self) -> str: ...
    @property
    def annotator(self) -> str: ...
    @property
    def tie(self) -> bool: ...


def read_answers(
    path: str | Path, options: TableOptions | None = None, existing: Existing | None = None
) -> Iterator[AnswerRow]:
    """Streams the rows. A malformed file raises FormatError before the first of them.

    Ids are not checked: a blank or unknown one is the importer's to report, with its line.
    """
    with ExitStack() as cleanup, errors_of(str(path)):
        opener = open_file(Path(path), cleanup)
        table = open_table(opener, COLUMNS, options or TableOptions())
        ids = ExactIds(opener, table, [table.find(name) for name in COLUMNS[:3]], existing)
        names = ExactIds(opener, table, [table.find("annotator")], None)
        for _ in _answers(table, ids, names):
            pass
        yield from _answers(table, ids, names)


def write_answers(file: str | Path | TextIO, answers: Iterable[Answer]) -> int:
    """Writes what `read_answers` reads, and returns the number of answers."""
    if isinstance(file, str | Path):
        with Path(file).open("w", encoding="utf-8", newline="") as opened:
            return write_answers(opened, answers)
    rows = ((a.anchor, a.near, a.far, a.annotator, "tie" if a.tie else "") for a in answers)
    return safe_csv.write_rows(file, COLUMNS, rows)


def _answers(table: Table, ids: ExactIds, names: ExactIds) -> Iterator[AnswerRow]:
    *places, outcome_place = (table.find(name) for name in COLUMNS)
    for name, place in zip(COLUMNS[:3], places, strict=False):
        if place < 0:
            raise table.missing(f"column {name!r}", "an answer file needs anchor, near and far")
    for line, cells in table.rows():
        outcome = column_key(cells[outcome_place])
        if outcome not in _TIES and outcome not in _CHOICES:
            raise FormatError(
                f"line {line} has the outcome {quoted(cells[outcome_place])}; "
                "write 'tie' for can't tell, and leave it empty where near was chosen"
            )
        anchor, near, far = (ids.of(line, cells, place) for place in places[:3])
        annotator = names.of(line, cells, places[3])
        yield AnswerRow(line, anchor, near, far, annotator, outcome in _TIES)
