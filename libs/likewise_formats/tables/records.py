"""JSON and XML feeds as tables: their columns are the names that any record uses."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from xml.etree.ElementTree import Element

from likewise_formats import limits
from likewise_formats.errors import FormatError
from likewise_formats.tables.json_records import LONE_SURROGATE, json_records, list_path
from likewise_formats.tables.table import ListCell, Row, Table, column_key
from likewise_formats.text import Text
from likewise_formats.xml_records import local_name, xml_fields, xml_records

_Records = Iterator[tuple[int, dict[str, str]]]
_USUAL_ELEMENTS = {"item", "entry", "product", "offer"}
_NAMING = ("src", "url", "href", "path", "loc", "name")


def json_table(text: Text) -> Table:
    path = list_path(text)
    return _table("jsonl", text, lambda: json_records(text, path))


def xml_table(text: Text, expected: Collection[str]) -> Table:
    """The items of an RSS feed, the entries of an Atom feed, or whichever element is a product."""
    if re.match(r"\W*(!doctype )?html", next(text.chunks()), re.IGNORECASE):
        raise FormatError("it is a web page (HTML), not a feed; download the export again")

    def chunks() -> Iterator[str]:
        for index, chunk in enumerate(text.chunks()):
            # XML allows nothing before its declaration, but templates leave blank lines there.
            yield chunk if index else re.sub(r"\A\ufeff?(\s*)(<\?xml[^>]*>)?", r"\1", chunk)

    name = _record_name(xml_fields(chunks()), expected)

    def records() -> _Records:
        return ((line, _fields(element)) for line, element in xml_records(chunks(), [name]))

    return _table("xml", text, records)


def _record_name(fields: Iterable[tuple[str, str]], expected: Collection[str]) -> str:
    """A usual one, or else the element with the most kinds of expected field, or of any."""
    kinds: dict[str, set[str]] = defaultdict(set)
    counts: Counter[str] = Counter()
    for element, field in fields:
        key = column_key(field)
        if element.lower() in _USUAL_ELEMENTS and key in expected and key not in _NAMING:
            return element
        counts[element] += 1
        if len(kinds[element]) <= limits.COLUMNS:
            kinds[element].add(key)
        if len(kinds) > limits.COLUMNS:
            break

    def rank(name: str) -> tuple[int, int]:
        several = len(kinds[name]) > 1
        return several * sum(key in expected for key in kinds[name]), several * counts[name]

    return max(kinds, key=rank, default="")


def _fields(record: Element) -> dict[str, str]:
    plain: dict[str, list[str]] = {}
    prefixed: dict[str, list[str]] = {}
    for child in record:
        if values := _values(child):
            name = local_name(child.tag)
            if name.lower() in ("param", "attribute", "field", "property"):
                name = child.get("name", name)
            (prefixed if ":" in child.tag else plain).setdefault(name, []).extend(values)
    own = {name: [value] for name, value in record.items() if ":" not in name}
    # Atom has an `id` of its own, beside Google's `g:id`.
    found = own | plain | prefixed
    return {name: v[0] if len(v) == 1 else ListCell(v) for name, v in found.items()}


def _values(element: Element) -> list[str]:
    """As in <image>a</image>, <image src="a"/> or <images><image><url>a</url></image></images>."""
    if (element.text or "").strip():
        return ["".join(element.itertext()).strip()]
    for name in _NAMING:
        if named := [v for c in element if local_name(c.tag).lower() == name for v in _values(c)]:
            return named
    within = [value for child in element for value in _values(child)]
    return within or [element.attrib[name] for name in _NAMING[:-1] if element.get(name)][:1]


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
                    header.append(LONE_SURROGATE.sub("\ufffd", name))
        if len(places) > limits.COLUMNS:
            raise FormatError(f"line {line}: more than the limit of {limits.COLUMNS:,} field names")
    if not header:
        raise FormatError("it has no records")

    def rows() -> Iterator[Row]:
        for line, record in records():
            cells = [""] * len(header)
            for name, value in record.items():
                cells[places[name]] = cells[places[name]] or value
            yield line, cells

    return Table(kind, header, first_line, rows, text.encoding)
