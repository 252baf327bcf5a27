"""The records of JSON Lines, of a JSON array, or of a list inside an object such as an API's reply.

Not ijson: it respells numeric ids (1e3 as 1E+3), refuses NaN, and names no line in its errors.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from likewise_formats import limits
from likewise_formats.errors import FormatError
from likewise_formats.tables.table import ListCell, column_key
from likewise_formats.text import Text

LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]\ufeff\x1a]+|(?:#|//|```).*(?:\n|(?<=```)$))*")
_BETWEEN_MEMBERS = re.compile(r"[\s,:]*")
_OF_A_PRODUCT = re.compile(r"(product|item)?(id|sku|handle|(image|photo|picture)s?(url|link)?)")
_LABELS = ("tags", "categories", "variants", "options", "attributes")
_IDS = ("id", "sku", "handle")
_NAMING = ("src", "url", "path", "name", "node", "edges", "nodes")
_DEEPEST_LIST = 4

Path = tuple[str, ...]


def looks_like_json(start: str) -> bool:
    return (
        re.match(r'\ufeff?(?:\s*(?:#|//|```).*\n)*\s*(?:\[\s*\]\s*$|\[?\s*\{\s*["}])', start)
        is not None
    )


def list_path(text: Text) -> Path:
    """The keys that lead to the list of products, if the first object is not a product itself."""
    cursor = _Cursor(text)
    if cursor.peek(_BETWEEN_OBJECTS) != "{":
        return ()
    counts: Counter[Path] = Counter()
    try:
        for path, _, value in cursor.members(()):
            if _OF_A_PRODUCT.fullmatch(column_key(path[0])):
                return ()
            if column_key(path[-1]) == "products" and isinstance(value, dict):
                return path
            counts[path] += isinstance(value, dict) and column_key(path[0]) not in _LABELS
        if cursor.peek(_BETWEEN_OBJECTS):  # One of several records.
            return ()
    except FormatError:
        return ()  # Reading it as a record names the fault.
    return next((path for path, count in counts.most_common(1) if count), ())


def json_records(text: Text, path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    for line, record in _objects(_Cursor(text), path):
        if not isinstance(record, dict):
            raise FormatError(f'line {line} is not a JSON object such as {{"id": "a1", ...}}')
        for wrapper in ("product", "node"):
            if isinstance(record.get(wrapper), dict) and not set(record) - {wrapper, "cursor"}:
                record = record[wrapper]
        yield line, {name: _cell(value) for name, value in record.items()}
        if isinstance(variants := record.get("variants"), list) and "price" not in record:
            yield from ((line, offer) for offer in _offers(record, variants))


def _objects(cursor: "_Cursor", path: Path) -> Iterator[tuple[int, Any]]:
    while start := cursor.peek(_BETWEEN_OBJECTS):
        if path and start == "{":
            yield from ((line, value) for at, line, value in cursor.members(()) if at == path)
        else:
            yield cursor.line, cursor.value()


def _offers(record: dict[str, Any], variants: list[Any]) -> Iterator[dict[str, str]]:
    """Variants' prices and stock, as further rows of their product."""
    ids = {name: _cell(record[name]) for name in _IDS if name in record}
    for variant in variants if ids else ():
        if isinstance(variant, dict) and isinstance(variant.get("price"), str):
            stock = variant.get("available", variant.get("inventory_quantity"))
            yield ids | {"price": _cell(variant["price"]), "available": _cell(stock)}


class _Cursor:
    def __init__(self, text: Text) -> None:
        self.line = 1
        # Numbers stay as written: 90.750 is an id, not 90.75.
        self._decoder = json.JSONDecoder(
            parse_float=str, parse_int=str, parse_constant=lambda _: None
        )
        self._chunks = text.chunks(1 << 20)
        self._buffer, self._at = "", 0

    def peek(self, gap: re.Pattern[str]) -> str:
        """The first character after a gap, or "" at the end."""
        while True:
            if len(self._buffer) - self._at < 4096:  # So that no comment is cut in two.
                self._read_more()
            found = gap.match(self._buffer, self._at)
            self._move(found.end() if found else self._at)
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def value(self) -> Any:
        while True:
            try:
                value, end = self._decoder.raw_decode(self._buffer, self._at)
            except RecursionError:
                raise FormatError(f"line {self.line} nests too deeply") from None
            except json.JSONDecodeError as error:
                # Running out of text is the only failure that has no line break after it.
                if "\n" in self._buffer[error.pos :] or not self._read_more():
                    raise FormatError(f"line {self.line} is not valid JSON ({error.msg})") from None
            else:
                self._move(end)
                return value

    def members(self, above: Path) -> Iterator[tuple[Path, int, Any]]:
        """The values within the object that starts here, a list's one at a time."""
        self._at += 1
        while self.peek(_BETWEEN_MEMBERS) != "}":
            path = (*above, str(self.value()))
            start = self.peek(_BETWEEN_MEMBERS)
            if start == "{" and len(path) < _DEEPEST_LIST:
                yield from self.members(path)
            elif start == "[":
                self._at += 1
                while self.peek(_BETWEEN_MEMBERS) != "]":
                    yield path, self.line, self.value()
                self._at += 1
            else:
                yield path, self.line, str(self.value())
        self._at += 1

    def _move(self, to: int) -> None:
        self.line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        if not (more := next(self._chunks, "")):
            return False
        if len(self._buffer) - self._at > limits.LINE_CHARACTERS:
            limit = limits.LINE_CHARACTERS
            raise FormatError(f"line {self.line} is longer than the limit of {limit:,} characters")
        self._buffer, self._at = self._buffer[self._at :] + more, 0
        return True


def _cell(value: Any, depth: int = 0) -> str:
    if isinstance(value, str):
        value = value.replace("\0", "")
        return value if value.isascii() else LONE_SURROGATE.sub("\ufffd", value)
    if value is None or depth > 5:
        return ""
    if isinstance(value, list):
        return ListCell([_cell(member, depth + 1) for member in value])
    if isinstance(value, dict):  # As in {"src": "a.jpg", "alt": ""} or {"id": 4, "name": "wool"}.
        if named := next((key for key in _NAMING if key in value), None):
            return _cell(value[named], depth + 1)
        pairs = (f"{key}:{_cell(v, depth + 1)}" for key, v in value.items() if v)
        return ListCell([_cell(pair) for pair in pairs])
    return str(value).lower()
