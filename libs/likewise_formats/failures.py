"""The CSV of what an ingest could not store, which a later ingest reads to try those again."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from likewise_formats import safe_csv
from likewise_formats.streams import errors_of, open_file
from likewise_formats.tables import TableOptions, open_table

COLUMNS = ("id", "source", "reason")


def write_failures(path: Path, failures: Iterable[tuple[str, str, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        safe_csv.write_rows(file, COLUMNS, failures)


def read_failed_ids(path: Path) -> set[str]:
    with ExitStack() as cleanup, errors_of(str(path)):
        table = open_table(open_file(path, cleanup), COLUMNS, TableOptions())
        column = table.require("id", "--retry")
        return {safe_csv.unescape(cells[column]) for _, cells in table.rows()}
