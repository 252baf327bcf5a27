"""Placement files: `id,category`, where a category is a path such as `Home > Mugs`."""

from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from likewise_formats.exact_ids import ExactIds, Existing
from likewise_formats.feeds.lists import levels
from likewise_formats.safe_csv import unescape
from likewise_formats.streams import errors_of, open_file
from likewise_formats.tables import TableOptions, column_key, open_table

_ID = ("id", "item", "item id", "product id", "sku", "handle")
_CATEGORY = ("category", "path", "category path")


class PlacementRow(NamedTuple):
    line: int
    id: str
    path: list[str]
    """Empty where the cell is."""


def read_placements(
    path: Path, options: TableOptions, existing: Existing | None = None
) -> list[PlacementRow]:
    with ExitStack() as cleanup, errors_of(str(path)):
        expected = set(map(column_key, (*_ID, *_CATEGORY)))
        table = open_table(opener := open_file(path, cleanup), expected, options)
        item, category = table.find(*_ID), table.find(*_CATEGORY)
        if min(item, category) < 0:
            name = "id" if item < 0 else "category"
            raise table.missing(f"column {name!r}", "a file of placements needs id and category")
        ids = ExactIds(opener, table, [item], existing)
        return [
            PlacementRow(line, ids.of(line, cells, item), levels(unescape(cells[category])))
            for line, cells in table.rows()
        ]
