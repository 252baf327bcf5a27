"""A product's attributes out of its rows, as a shopper sees them."""

from collections.abc import Sequence
from datetime import date

from likewise_formats.attributes import FLAG, AttributeColumn, Value
from likewise_formats.errors import FormatError

Cells = dict[str, str]
"""One row's attributes as written, by name and without blanks."""

# No attribute's name has a space.
SALE_PRICE, CURRENCY = "sale price", "price currency"
_LONGEST_CURRENCY = 8


def is_running(start: str, end: str) -> bool:
    """Whether today lies within a sale's dates. One that cannot be read is taken as not met."""
    today = date.today()
    try:
        return (not start or _day(start) <= today) and (not end or today <= _day(end))
    except ValueError:
        return False


def _day(cell: str) -> date:
    if "/" not in cell:
        return date.fromisoformat(cell[:10])
    month, day, year = map(int, cell.replace(",", " ").split()[0].split("/"))  # As Magento writes.
    return date(year + 2000 * (year < 100), month, day)


class Offers:
    """Shown every row of a feed first, it then reads each product's."""

    def __init__(self, types: dict[str, str], decimal_mark: str) -> None:
        self._columns = {
            name: AttributeColumn(name, kind, decimal_mark) for name, kind in types.items()
        }

    def observe(self, cells: Cells) -> None:
        for name, cell in cells.items():
            if name != CURRENCY:
                name = "price" if name == SALE_PRICE else name
                if name not in self._columns:
                    self._columns[name] = AttributeColumn(name)
                self._columns[name].observe(cell)

    def merge(
        self, own: Sequence[Cells], variants: Sequence[Cells]
    ) -> tuple[dict[str, Value | None], list[str]]:
        """Every attribute of the feed, None where this product has none, and what was left out."""
        warnings: dict[str, None] = {}

        def values(column: AttributeColumn, rows: Sequence[Cells]) -> list[Value]:
            found = []
            for row in rows:
                try:
                    found.append(_value(column, row))
                except FormatError as error:
                    warnings[str(error)] = None
            return [value for value in found if value]

        merged: dict[str, Value | None] = {}
        for name, column in self._columns.items():
            if name in ("price", "in_stock"):  # A parent's own are often blank, zero or stale.
                found = values(column, variants) or values(column, own)
            else:
                found = values(column, own) or values(column, variants)
            if name == "price":
                merged[name] = min(found, default=None)
            elif column.kind == FLAG:
                merged[name] = max(found, default=None)
            else:
                merged[name] = next(iter(found), None)
        return merged, list(warnings)[:3]


def _value(column: AttributeColumn, row: Cells) -> Value | None:
    value = column.read(row.get(column.name, ""))
    if column.name != "price":
        return value
    sale = column.read(row.get(SALE_PRICE, ""))
    currency = value.currency if value else ""
    # Exporters write 0 for "no sale".
    if sale and sale.plain and (not value or float(sale.plain) < float(value.plain)):
        value, currency = sale, sale.currency or currency
    return value and Value(value.plain, currency or row.get(CURRENCY, "")[:_LONGEST_CURRENCY])
