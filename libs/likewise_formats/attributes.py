"""Attributes: their names and types, and the reading of a column of them."""

import re
import unicodedata
from functools import cached_property, lru_cache
from typing import NamedTuple

from likewise_formats import limits
from likewise_formats.amounts import DECIMAL_MARKS, PLAIN, read_amount
from likewise_formats.errors import FormatError, quoted
from likewise_formats.tables.table import column_key

TEXT, NUMBER, FLAG = TYPES = ("text", "number", "flag")
"""Also the names of the fields of the API's `AttributeValue`."""
USUAL = {"brand": TEXT, "price": NUMBER, "in_stock": FLAG, "url": TEXT}


def _meanings(yes: str, no: str) -> dict[str, bool]:
    pairs = ((yes, True), (no, False))
    return {column_key(word): value for words, value in pairs for word in words.split(", ")}


_FLAGS = _meanings(
    "yes, y, true, ja, wahr, oui, vrai, sí, はい", "no, n, false, nein, falsch, non, faux, いいえ"
)
_STOCK = _FLAGS | _meanings(
    "in stock, available, limited availability, low stock, in store only, online only, "
    "available for order, auf Lager, lieferbar, sofort lieferbar, verfügbar, vorrätig, en stock, "
    "disponible, op voorraad, 在庫あり",
    "out of stock, not in stock, no stock, sold out, unavailable, not available, discontinued, "
    "preorder, presale, backorder, on backorder, ausverkauft, nicht auf Lager, nicht lieferbar, "
    "nicht verfügbar, nicht vorrätig, épuisé, rupture de stock, en rupture de stock, indisponible, "
    "agotado, uitverkocht, 在庫なし, 在庫切れ, 売り切れ",
)
_NOTHING = {"", "-", "--", "\u2013", "\u2014", "n/a", "#n/a", "null", "nan"}
_COUNT = re.compile(r"([0-9]+)\+?(?: (?:in stock|left|available|pcs))?", re.IGNORECASE)
# A barcode or a postcode would lose its zeros or its last digits as a number.
_CODE = re.compile(r"0[0-9]|[0-9]{11}|\+")


class Value(NamedTuple):
    plain: str | float | bool
    currency: str = ""

    def as_fields(self) -> dict[str, str | float | bool]:
        """Under the names of the API's `AttributeValue`."""
        if isinstance(self.plain, str):
            return {TEXT: self.plain}
        if isinstance(self.plain, bool):
            return {FLAG: self.plain}
        return {NUMBER: self.plain, "currency": self.currency}


def attribute_name(header: str) -> str:
    """`Weight (kg)` is `weight_kg`, which a filter can name without quotes."""
    folded = unicodedata.normalize("NFKC", header).casefold().strip().removeprefix("g:")
    # Marks are the vowels of Thai and Hindi.
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded)
    return "_".join(kept.split())[: limits.ATTRIBUTE_NAME_CHARACTERS].rstrip("_")


def split_type(written: str) -> tuple[str, str]:
    """`Size:text` is the column `Size`, read as text."""
    column, _, kind = written.rpartition(":")
    return (column.strip(), kind.strip()) if column and kind.strip() in TYPES else (written, "")


class AttributeColumn:
    """Shown all of a column's cells first, it knows their type and their decimal mark."""

    def __init__(self, name: str, kind: str = "", decimal_mark: str = "") -> None:
        if decimal_mark and decimal_mark not in DECIMAL_MARKS:
            raise FormatError(f"--decimal-mark is point or comma, not {quoted(decimal_mark)}")
        if kind and USUAL.get(name, kind) != kind:
            raise FormatError(f"the attribute {name} is always of the type {USUAL[name]}")
        self.name = name
        self._given_kind = kind or USUAL.get(name, "")
        self._given_mark = DECIMAL_MARKS.get(decimal_mark, "")
        self._possible = {self._given_kind} if self._given_kind else {NUMBER, FLAG}
        self._marks: set[str] = set()

    def observe(self, cell: str) -> None:
        if self._given_kind == NUMBER and (plain := PLAIN.fullmatch(cell)):
            if plain[1]:
                self._marks.add(".")
        elif NUMBER in self._possible and (amount := read_amount(cell)):
            if amount.mark:
                self._marks.add(amount.mark)
            if not self._given_kind:
                # "ABC123" is a part number, not 123 in the currency ABC.
                letters = amount.currency.isascii() and amount.currency.isalpha()
                is_code = _CODE.match(cell) or (letters and f" {amount.currency}" not in cell)
                self._possible &= set() if is_code else {NUMBER}
        elif self._possible and not self._given_kind and cell.casefold() not in _NOTHING:
            self._possible &= {FLAG} if column_key(cell) in _FLAGS else set()

    @cached_property
    def kind(self) -> str:
        """Ask only once every cell has been observed."""
        return next(iter(self._possible)) if len(self._possible) == 1 else TEXT

    def read(self, cell: str) -> Value | None:
        """None for a cell that says nothing. Raises FormatError for one that cannot be read."""
        kind = self.kind
        if kind == TEXT:
            if len(cell) > limits.ATTRIBUTE_CHARACTERS:
                limit = limits.ATTRIBUTE_CHARACTERS
                raise self._refusal(cell, f"is longer than the limit of {limit:,} characters")
            return Value(unicodedata.normalize("NFC", cell.replace("\0", ""))) if cell else None
        if kind == NUMBER and PLAIN.fullmatch(cell):
            return Value(float(cell))
        if cell.casefold() in _NOTHING:
            return None
        if kind == NUMBER:
            return self._number(cell)
        is_stock = self.name == "in_stock"
        if len(cell) < 100 and (flag := _flag(cell, is_stock)):
            return flag
        expected = "'in stock', 'out of stock', yes, no or a quantity" if is_stock else "yes or no"
        raise self._refusal(cell, f"is not {expected}")

    def _number(self, cell: str) -> Value:
        if not (amount := read_amount(cell)):
            raise self._refusal(cell, "is not one number")
        proven = next(iter(self._marks)) if len(self._marks) == 1 else ""
        if (number := amount.value(self._given_mark or proven)) is None:
            with_point, with_comma = (f"{amount.by_mark[mark]:.15g}" for mark in ".,")
            raise self._refusal(
                cell,
                f"is ambiguous: {with_point} with a decimal point, {with_comma} with a decimal "
                "comma; say which with --decimal-mark",
            )
        if number < 0 and self.name == "price":
            raise self._refusal(cell, "is below zero")
        return Value(number, amount.currency)

    def _refusal(self, cell: str, cause: str) -> FormatError:
        what = "availability" if self.name == "in_stock" else self.name
        return FormatError(f"the {what} {quoted(cell)} {cause}")


@lru_cache(maxsize=1024)
def _flag(cell: str, is_stock: bool) -> Value | None:
    word = column_key(cell.rpartition("schema.org/")[2])
    if (said := (_STOCK if is_stock else _FLAGS).get(word)) is not None:
        return Value(said)
    counted = _COUNT.fullmatch(cell) if is_stock else None
    if amount := read_amount(counted[1] if counted else cell):
        number = max(amount.by_mark.values())
        if is_stock or number in (0, 1):
            return Value(number > 0)
    return None
