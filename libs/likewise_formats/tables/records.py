"""JSON Lines and XML feeds as tables: their columns are the names that any record uses.

Not ijson: it respells numeric ids (1e3 as 1E+3), refuses NaN, and names no line in its errors.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from likewise_formats import limits
from likewise_formats.errors import FormatError
from likewise_formats.tables.table import ListCell, Row, Table, column_key
from likewise_formats.text import Text
from likewise_formats.xml_records import local_name, xml_records

_Records = Iterator[tuple[int, dict[str, str]]]
_BETWEEN_OBJECTS = re.compile(r"(?:[\s,\[\]\ufeff\x1a]+|(?:#|//|```).*(?:\n|(?<=```)$))*")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def looks_like_json(start: str) -> bool:
    return (
        re.match(r'\ufeff?(?:\s*(?:#|//|```).*\n)*\s*(?:\[\s*\]\s*$|\[?\s*\{\s*["}])', start)
        is not None
    )


def json_table(text: Text) -> Table:
    """One object a line; also a JSON array of objects, and objects spread over several lines."""

    def records() -> _Records:
        for line, record in _json_objects(text):
            yield line, {name: _cell(value) for name, value in record.items()}

    return _table("jsonl", text, records)


def xml_table(text: Text) -> Table:
    """The `item` elements of an RSS feed, or the `entry` elements of an Atom feed."""
    if re.match(r"\W*(!doctype )?html", next(text.chunks()), re.IGNORECASE):
        raise FormatError("it is a web page (HTML), not a feed; download the export again")

    def chunks() -> Iterator[str]:
        for index, chunk in enumerate(text.chunks()):
            # XML allows nothing before its declaration, but templates leave blank lines there.
            yield chunk if index else re.sub(r"\A\ufeff?(\s*)(<\?xml[^>]*>)?", r"\1", chunk)

    def records() -> _Records:
        for line, element in xml_records(chunks(), ("item", "entry")):
            plain: dict[str, list[str]] = {}
            prefixed: dict[str, list[str]] = {}
            for child in element:
                if value := (child.text or "").strip():
                    values = prefixed if ":" in child.tag else plain
                    values.setdefault(local_name(child.tag), []).append(value)
            # Atom has an `id` of its own, beside Google's `g:id`.
            found = plain | prefixed
            yield line, {name: v[0] if len(v) == 1 else ListCell(v) for name, v in found.items()}

    return _table("xml", text, records)


def _table(kind: str, text: Text, records: Callable[[], _Records]) -> Table:
    places: dict[str, int] = {}
    columns: dict[str, int] = {}
    header: list[str] = []
    first_line = 0
    for line, record in records():
        first_line = first_line or line
        for name in record:
            if name not in places:
                places[name] = columns.setdefault(column_key(name), len(header))
                if places[name] == len(header):
                    header.append(_LONE_SURROGATE.sub("\ufffd", name))
        if len(places) > limits.COLUMNS:
            raise FormatError(f"line {line}: more than the limit of {limits.COLUMNS:,} field names")
    if not header:
        raise FormatError("it has no <item> or <entry>" if kind == "xml" else "it has no records")

    def rows() -> Iterator[Row]:
        for line, record in records():
            cells = [""] * len(header)
            for name, value in record.items():
                cells[places[name]] = cells[places[name]] or value
            yield line, cells

    return Table(kind, header, first_line, rows, text.encoding)


def _json_objects(text: Text) -> Iterator[tuple[int, dict[str, Any]]]:
    # Numbers stay as written: 90.750 is an id, not 90.75.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None)
    chunks = text.chunks(1 << 20)
    buffer, position, line = "", 0, 1
    while True:
        gap = _BETWEEN_OBJECTS.match(buffer, position)
        start = gap.end() if gap else position
        line += buffer.count("\n", position, start)
        try:
            record, position = decoder.raw_decode(buffer, start)
        except RecursionError:
            raise FormatError(f"line {line} nests too deeply") from None
        except json.JSONDecodeError as error:
            # Running out of text is the only failure that has no line break after it.
            cut_short = "\n" not in buffer[error.pos :]
            rest, more = buffer[start:], next(chunks, "") if cut_short else ""
            if not more and not rest:
                return
            if not more:
                raise FormatError(f"line {line} is not valid JSON ({error.msg})") from None
            if len(rest) > limits.LINE_CHARACTERS:
                raise FormatError(
                    f"line {line} is longer than the limit of {limits.LINE_CHARACTERS:,} characters"
                ) from None
            buffer, position = rest + more, 0
            continue
        if not isinstance(record, dict):
            raise FormatError(f'line {line} is not a JSON object such as {{"id": "a1", ...}}')
        yield line, record
        line += buffer.count("\n", start, position)


def _cell(value: Any, depth: int = 0) -> str:
    if isinstance(value, str):
        value = value.replace("\0", "")
        return value if value.isascii() else _LONE_SURROGATE.sub("\ufffd", value)
    if value is None or depth > 3:
        return ""
    if isinstance(value, list):
        return ListCell([_cell(member, depth + 1) for member in value])
    if isinstance(value, dict):  # As in {"src": "a.jpg", "alt": ""} or {"id": 4, "name": "wool"}.
        named = next((key for key in ("src", "url", "path", "name") if key in value), None)
        if named:
            return _cell(value[named], depth + 1)
        return ListCell([_cell(f"{key}:{_cell(v, depth + 1)}") for key, v in value.items() if v])
    return str(value).lower()
