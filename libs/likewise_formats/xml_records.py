"""Streams the repeated elements of an XML file, with no entities and in bounded memory."""

from collections.abc import Collection, Iterable, Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from likewise_formats import limits
from likewise_formats.errors import FormatError


def local_name(tag: str) -> str:
    return tag.rpartition(":")[2]


def xml_records(
    chunks: Iterable[str] | Iterable[bytes], names: Collection[str], marks: Collection[str] = ()
) -> Iterator[tuple[int, Element]]:
    """Each outermost element with one of these local names, and its line.

    An element that `marks` names comes without its content, where it starts. Tags are as written,
    with their prefix: hand-made feeds often forget to declare it.
    """
    return _read(_Reader(names, marks), chunks)


def xml_fields(chunks: Iterable[str]) -> Iterator[tuple[str, str]]:
    """For every element and attribute, the local name of the element that has it, and its own."""
    for _, element in _read(_Outline((), ()), chunks):
        yield element.tag, element.attrib["field"]


def _read(
    reader: "_Reader", chunks: Iterable[str] | Iterable[bytes]
) -> Iterator[tuple[int, Element]]:
    for chunk in chunks:
        reader.feed(chunk)
        yield from reader.records
        reader.records.clear()
    reader.feed(b"", final=True)
    yield from reader.records


class _Reader:
    def __init__(self, names: Collection[str], marks: Collection[str]) -> None:
        self.records: list[tuple[int, Element]] = []
        self._names = names
        self._marks = marks
        self._builder: TreeBuilder | None = None
        self._depth = self._record_depth = self._line = self._pending = 0
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.EntityDeclHandler = self._refuse_entity

    def feed(self, chunk: str | bytes, final: bool = False) -> None:
        self._pending += len(chunk)
        try:
            self._parser.Parse(chunk, final)
        except expat.ExpatError as error:
            hint = "the file is cut off" if final else "& and < in text are written &amp; and &lt;"
            raise FormatError(
                f"line {error.lineno} is not valid XML ({expat.ErrorString(error.code)}); {hint}"
            ) from None
        if self._pending > limits.LINE_CHARACTERS:
            raise self._refusal(
                f"an element is longer than the limit of {limits.LINE_CHARACTERS:,} characters"
            )

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > limits.XML_DEPTH:
            raise self._refusal(f"elements nest deeper than the limit of {limits.XML_DEPTH}")
        if self._builder is None:
            if local_name(tag) not in self._names:
                self._outside(local_name(tag), attributes)
                return
            self._builder = TreeBuilder()
            self._parser.CharacterDataHandler = self._builder.data
            self._record_depth, self._line = self._depth, self._parser.CurrentLineNumber
        self._builder.start(tag, attributes)

    def _outside(self, name: str, attributes: dict[str, str]) -> None:
        if name in self._marks:
            self.records.append((self._parser.CurrentLineNumber, Element(name, attributes)))

    def _end(self, tag: str) -> None:
        self._depth -= 1
        if self._builder is not None:
            element = self._builder.end(tag)
            if self._depth >= self._record_depth:
                return
            self.records.append((self._line, element))
            self._builder = self._parser.CharacterDataHandler = None
        self._pending = 0

    def _refuse_entity(self, *_: object) -> None:
        raise self._refusal("XML entity declarations are refused (the limit is none)")

    def _refusal(self, cause: str) -> FormatError:
        return FormatError(f"line {self._parser.CurrentLineNumber}: {cause}")


class _Outline(_Reader):
    _above: tuple[str, ...] = ()

    def _outside(self, name: str, attributes: dict[str, str]) -> None:
        above = self._above[: self._depth - 1]
        pairs = [(parent, name) for parent in above[-1:]]
        for parent, field in pairs + [(name, key) for key in attributes if ":" not in key]:
            self.records.append((0, Element(parent, field=field)))
        self._above = (*above, name)
