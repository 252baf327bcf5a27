"""Matches a file to its source, and reads it as that source remembers.

The command line does this for a local file, and the catalog service for an upload.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import count, islice
from pathlib import Path
from typing import Any, Protocol

from google.protobuf.json_format import MessageToDict

from likewise.v1 import catalog_pb2
from likewise.v1.sources_pb2 import SourceMatch
from likewise_formats import folders
from likewise_formats.attributes import split_type
from likewise_formats.errors import FormatError, MissingColumn, quoted
from likewise_formats.products import is_url
from likewise_formats.sources import Source, SourceOptions
from likewise_formats.tables import column_key

_SAMPLE = 1000
_PHOTOS_HASHED = 24
_MOST_TRIED = 8
_LONGEST_NAME = 500
_OF_ONE_FILE = ("encoding", "delimiter", "sheet", "feed", "format")
_ADDED = ("tag_columns", "attribute_columns")
_ROLES = ("id", "title", "description", "tags", "category", "vector")

Options = dict[str, Any]
"""Those fields of `SourceOptions` that are set."""


class Holdings(Protocol):
    """What the catalog already has."""

    def match(self, ids: Sequence[str]) -> Sequence[SourceMatch]: ...

    def has_any_image(self, hashes: Sequence[str]) -> bool: ...


@dataclass(frozen=True)
class Ask:
    options: SourceOptions
    file_name: str
    """The name of a new source."""
    name: str = ""
    """The source, if the user says which."""
    exact: bool = False
    """Use no option that the source remembers."""
    partial: bool = False
    prune: bool = False
    is_upload: bool = False
    """Unlike a path, an upload's name says little about where it came from."""


@dataclass
class Reading:
    source: Source
    options: Options
    """What to remember."""
    kept_facets: list[str] = field(default_factory=list)
    lost_columns: list[str] = field(default_factory=list)
    """Remembered columns for ids, titles and the like that the file lacks."""
    name: str = ""
    is_new: bool = True
    by_content: bool = False
    partial: bool = False

    @property
    def notes(self) -> list[str]:
        return [
            f"the file has no column {quoted(name)}; the tags that it gave stay as they are"
            for name in self.kept_facets
        ] + [
            f"the file has no column {quoted(name)}, which its source was read by"
            for name in self.lost_columns
        ]

    @property
    def options_message(self) -> catalog_pb2.SourceOptions:
        return catalog_pb2.SourceOptions(**self.options)


def options_of(message: catalog_pb2.SourceOptions) -> Options:
    return MessageToDict(message, preserving_proto_field_name=True)


def given_options(options: SourceOptions) -> Options:
    return {name: value for name, value in asdict(options).items() if value}


@contextmanager
def matched(
    open_as: Callable[[SourceOptions], Source], holdings: Holdings, ask: Ask
) -> Iterator[Reading]:
    """Raises FormatError if the file cannot be read."""
    with ExitStack() as cleanup:
        yield _Matcher(lambda o: cleanup.enter_context(open_as(o)), holdings, ask).reading()


class _Matcher:
    def __init__(
        self, open_as: Callable[[SourceOptions], Source], holdings: Holdings, ask: Ask
    ) -> None:
        self._open_as = open_as
        self._holdings = holdings
        self._ask = ask
        self._given = given_options(ask.options)
        self._known = {match.source.name: match for match in holdings.match([])}
        self._opened: dict[str, Source] = {}

    def reading(self) -> Reading:
        ask, known = self._ask, self._known
        if ask.name or (ask.file_name in known and not ask.is_upload):
            return self._reading_of(ask.name or ask.file_name)
        name = self._by_content()
        if name and name != ask.file_name:
            reading = self._reading_of(name)
            reading.by_content = True
            is_small = 2 * len(reading.source) < known[name].source.item_count
            reading.partial |= is_small and not ask.prune
            return reading
        if name or ask.file_name not in known:
            return self._reading_of(ask.file_name)
        reading = self._reading_of(ask.file_name)
        if ask.prune or not len(reading.source) or self._listed(reading.source, ask.file_name):
            return reading
        names = (f"{ask.file_name[:_LONGEST_NAME]} ({number})" for number in count(2))
        return self._reading_of(next(name for name in names if name not in known))

    def _by_content(self) -> str:
        """The source that lists most of the file's products, or most of whose the file lists."""
        memories = self._memories()
        if any(_is_unrecorded(match, "generic") for match in self._known.values()):
            memories.append({"format": "generic"})
        for memory in memories if self._known else ():
            try:
                source = self._read(memory).source
            except FormatError:
                continue
            self._name_photos(source, "")
            ids = _sample(source)
            ranks = {}
            for match in self._holdings.match(ids) if ids else ():
                shared = match.listed_count * len(source) / len(ids)
                sizes = len(source), match.source.item_count
                ever = match.source.item_count + match.source.dropped_count
                if _may_be(match, source.format) and 2 * shared > min(len(source), ever):
                    # Of several alike, the one that was read last, which comes first.
                    ranks[match.source.name] = round(min(1, shared / max(sizes)), 1)
            if ranks and (source.layout or self._has_photos(source)):
                return max(ranks, key=lambda name: (ranks[name], name == self._ask.file_name))
        return ""

    def _memories(self) -> list[Options]:
        """Each way in which a source is read, the latest first, and then none."""
        found = (options_of(match.source.options) for match in self._known.values())
        distinct = {repr(memory): memory for memory in found if memory}
        return [*islice(distinct.values(), _MOST_TRIED), {}]

    def _reading_of(self, name: str) -> Reading:
        if not (match := self._known.get(name)):
            reading = self._read_unknown()
        elif match.source.HasField("options"):
            reading = self._read(options_of(match.source.options))
        else:
            reading = self._read_unrecorded(match)
        self._name_photos(reading.source, name if match else "")
        return replace(reading, name=name, is_new=not match, partial=self._ask.partial)

    def _read_unknown(self) -> Reading:
        """A table that needs its columns chosen takes the choice of a source that has them."""
        try:
            return self._read({})
        except MissingColumn:
            for memory in self._memories():
                chosen = {key: value for key, value in memory.items() if "_column" in key}
                with suppress(FormatError):
                    if not (reading := self._read(chosen)).notes:
                        return reading
            raise

    def _read_unrecorded(self, match: SourceMatch) -> Reading:
        """The first release kept no options, so its items have to show how it read the file."""
        name, memory = match.source.name, {}
        reading = self._read({})
        if self._ask.exact or not reading.source.layout:
            return reading
        if (match.source.format, reading.source.format) == ("google", "meta"):
            reading = self._read(memory := {"format": "google"})  # It keeps its update file.
        listed = self._listed(reading.source, name)
        if match.source.format == "generic" != reading.source.format and 2 * listed < 1:
            with suppress(FormatError):
                if self._listed(self._read({"format": "generic"}).source, name) > listed:
                    reading = self._read(memory := {"format": "generic"})
        source, layout = reading.source, reading.source.layout
        matches = self._holdings.match(_sample(source)) if len(source) else ()
        facets = [facet for one in matches if one.source.name == name for facet in one.facets]
        if ticks := [facet for facet in facets if layout and layout.has_column(facet)]:
            tags = (tag for product in source.survey() for tag in product.tags if ":" in tag)
            read = {column_key(tag.partition(":")[0]) for tag in tags}
            ticks = [facet for facet in ticks if column_key(facet) not in read]
        return self._read(memory | {"tag_columns": ticks}) if ticks else reading

    def _read(self, memory: Options) -> Reading:
        """What described one file, such as its encoding, yields to what this file shows."""
        root = memory.get("image_root", "")
        if root and not is_url(root):
            is_local = Path(root).is_absolute()
            if is_local and (self._ask.is_upload or not Path(root).is_dir()):
                memory = _without(memory, "image_root")
        options = self._given if self._ask.exact else memory | self._given
        if "encoding" in memory and options.get("encoding") == memory["encoding"]:
            with suppress(FormatError):
                reading = self._attempt(_without(options, "encoding"), memory)
                if not reading.source.needs_encoding:
                    reading.options["encoding"] = memory["encoding"]
                    return reading
        if remembered := [name for name in _OF_ONE_FILE if name in options.keys() - self._given]:
            with suppress(FormatError):
                return self._attempt(options, memory)
        return self._attempt(_without(options, *remembered), memory)

    def _attempt(self, wanted: Options, memory: Options) -> Reading:
        """Does without the remembered columns that the file lacks."""
        options = wanted
        kept, lost = [], []
        while True:
            try:
                source = self._open(options)
            except MissingColumn as error:
                name = error.name
                is_asked = not self._ask.exact and _lacking(self._given, name) != self._given
                if is_asked or _lacking(memory, name) == memory:
                    raise
                if (fewer := _lacking(options, name)) == options:
                    raise
                if name in options.get("tag_columns", ()):
                    kept.append(name)
                if _without(fewer, *_ADDED) != _without(options, *_ADDED):
                    lost.append(name)
                options = fewer
            else:
                lists = {k: wanted[k] for k in _ADDED if k in wanted}
                return Reading(source, options | lists, kept, lost)

    def _open(self, options: Options) -> Source:
        if (key := repr(sorted(options.items()))) not in self._opened:
            source = self._open_as(SourceOptions(**options))
            len(source)  # A malformed line shows only now.
            self._opened[key] = source
        return self._opened[key]

    def _listed(self, source: Source, name: str) -> float:
        """The share of the file's products that a source lists."""
        ids = _sample(source)
        matches = self._holdings.match(ids) if ids else ()
        return sum(match.listed_count / len(ids) for match in matches if match.source.name == name)

    def _name_photos(self, source: Source, name: str) -> None:
        """Gives a zip's photos the ids that they already have, whatever its folder is called."""
        known = [match for match in self._known.values() if match.source.format == "folder"]
        if not source.as_written or not known:
            return
        usual = folders.usual_naming(source.photos, Path(source.name).name)
        folder = folders.enclosing_folder(source.photos)
        whole = folders.Naming(folder, folder, is_category=True)
        stored = dict.fromkeys(match.id_folder for match in known if match.id_folder)
        forms = [usual, folders.Naming(folder)]
        forms += [folders.Naming(folder, one, not usual.enclosing) for one in stored][:_MOST_TRIED]
        forms.append(whole)
        paths = _spread(source.photos, _SAMPLE)
        if any(source.as_written(path) != path for path in paths):
            forms += [replace(form, as_written=True) for form in forms]

        def listed(form: folders.Naming) -> tuple[int, int]:
            matches = self._holdings.match([source.photo_product(p, form).id for p in paths])
            counts = {match.source.name: match.listed_count for match in matches}
            return counts.get(name, 0), max(counts.values(), default=0)

        ranks = {form: listed(form) for form in dict.fromkeys(forms)}
        source.naming = best = max(ranks, key=lambda form: ranks[form])
        # Two cameras' IMG_0001.jpg are not one product.
        if not ranks[best][0] and ranks[best][1] and not self._has_photos(source):
            source.naming = replace(whole, is_category=not usual.enclosing)

    def _has_photos(self, source: Source) -> bool:
        hashes = []
        for path in _spread(source.photos, _PHOTOS_HASHED):
            with suppress(FormatError):
                hashes.append(hashlib.sha256(source.read_image(path)).hexdigest())
        return self._holdings.has_any_image(hashes)


def _sample(source: Source) -> list[str]:
    step = -(-len(source) // _SAMPLE) or 1
    return [one[: 2 * _LONGEST_NAME] for one in islice(source.ids(), 0, None, step)]


def _spread(paths: list[str], most: int) -> list[str]:
    return paths[:: -(-len(paths) // most) or 1]


def _is_unrecorded(match: SourceMatch, format_name: str) -> bool:
    return match.source.format == format_name and not match.source.HasField("options")


def _may_be(match: SourceMatch, format_name: str) -> bool:
    """The first release read some stores' exports as tables of anyone's, and Meta's as Google's."""
    return (
        match.source.format == format_name
        or (format_name != "folder" and _is_unrecorded(match, "generic"))
        or (format_name == "meta" and _is_unrecorded(match, "google"))
    )


def _without(options: Options, *names: str) -> Options:
    return {name: value for name, value in options.items() if name not in names}


def _lacking(options: Options, column: str) -> Options:
    """The options that do not name a column."""

    def names(written: str) -> bool:
        return column in (written.strip(), split_type(written)[0].rpartition("=")[2].strip())

    left = _without(
        options, *(f"{r}_column" for r in _ROLES if options.get(f"{r}_column") == column)
    )
    for key in ("image_columns", *_ADDED):
        if key in left:
            left[key] = [written for written in left[key] if not names(written)]
    return {name: value for name, value in left.items() if value}
