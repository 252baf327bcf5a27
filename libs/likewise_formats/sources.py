"""Opens whatever a merchant points at, recognised by its content, as a stream of products."""

import posixpath
import re
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from likewise_formats import folders
from likewise_formats.archives import UNKNOWN_NAMES, Archive, escapes
from likewise_formats.errors import FormatError, quoted
from likewise_formats.feeds import choose_layout, expected_columns
from likewise_formats.feeds.layout import Layout
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.feeds.row_groups import GroupedProducts
from likewise_formats.image_files import ArchiveFiles, FolderFiles, ImageFiles, NoFiles
from likewise_formats.products import Product, is_url
from likewise_formats.streams import (
    ZIP_MAGIC,
    Opener,
    copy_to_disk,
    errors_of,
    file_opener,
    gunzipped,
    open_file,
    start_of,
)
from likewise_formats.tables import open_table
from likewise_formats.tables.opendocument import CONTENT
from likewise_formats.tables.workbook import WORKBOOK
from likewise_formats.text import known_encoding

__all__ = ["Source", "SourceOptions", "open_source"]

_FEED_NAME = re.compile(r".+\.(csv|tsv|txt|xlsx|ods|jsonl?|ndjson|xml)(\.gz)?", re.IGNORECASE)
_MOST_FEEDS_TRIED = 20
_ROLES = ("id", "title", "description", "images", "vector", "tags", "facets", "category",
          "attributes", "variants")  # fmt: skip


@dataclass
class Source:
    """Iterate it for products, as often as needed, and close it to remove temporary files."""

    name: str
    files: ImageFiles
    modified: datetime
    """When the feed was written, which tells how old its picture of the store is."""
    layout: Layout | None = None
    photos: list[str] = field(default_factory=list)
    image_url: str = ""
    cleanup: ExitStack = field(default_factory=ExitStack)
    naming: folders.Naming = field(default_factory=folders.Naming)
    skipped: list[str] = field(default_factory=list)
    """Among photos, the images of a kind that cannot be read."""
    as_written: Callable[[str], str] | None = None
    """For a zip of photos, `Archive.as_written`."""

    @property
    def format(self) -> str:
        """folder, generic, or a store's name."""
        return self.layout.name if self.layout else "folder"

    @property
    def columns(self) -> dict[str, list[str]]:
        """The columns in use, by role."""
        used = self.layout.columns if self.layout else {}
        return {role: used[role] for role in _ROLES if role in used}

    @property
    def without_photos(self) -> bool:
        """Whether products that have only words are to be stored."""
        return bool(self.layout and self.layout.options.without_photos)

    @property
    def needs_encoding(self) -> bool:
        """Whether some of its text or names are not Unicode, so that a code page matters."""
        is_guess = self.layout and self.layout.table.encoding == "cp1252"
        return bool(is_guess) or (isinstance(self.files, ArchiveFiles) and self.files.is_garbled)

    def __len__(self) -> int:
        """The number of products. For a feed, the first call reads the whole file."""
        return len(self._products) if self.layout else len(self.photos)

    def __iter__(self) -> Iterator[Product]:
        return iter(self._products) if self.layout else map(self.photo_product, self.photos)

    def photo_product(self, path: str, naming: folders.Naming | None = None) -> Product:
        naming = naming or self.naming
        written = self.as_written(path) if naming.as_written and self.as_written else ""
        return folders.photo_product(path, naming, written)

    def ids(self) -> Iterator[str]:
        return self._products.ids() if self.layout else (product.id for product in self)

    def survey(self) -> Iterator[Product]:
        """A quicker reading, for counts: descriptions are still as written."""
        return self._products.unconverted() if self.layout else iter(self)

    def select(self, ids: Container[str] | None) -> Iterator[Product]:
        """The products with these ids, or all."""
        return (product for product in self if ids is None or product.id in ids)

    def count(self, ids: Container[str] | None) -> int:
        return len(self) if ids is None else sum(1 for _ in self.select(ids))

    def url_of(self, reference: str) -> str:
        """The URL to download an image from, or "" if it is a file for `read_image`."""
        if is_url(reference):
            return reference
        if self.image_url:
            return f"{self.image_url.rstrip('/')}/{quote(reference.lstrip('/'), safe='/%?=&,')}"
        return ""

    def read_image(self, reference: str) -> bytes:
        """Safe to call from several threads. Raises FormatError with the cause."""
        return self.files.read(reference)

    def as_item(self, product: Product, *, read: bool = True) -> dict[str, Any]:
        """A product as the fields of the API's `ItemInput`, with its files' contents if `read`."""
        references = [] if product.problem else product.images
        return product.as_item_fields() | {"images": [self._image(r, read) for r in references]}

    def _image(self, reference: str, read: bool) -> dict[str, Any]:
        if url := self.url_of(reference):
            return {"reference": reference, "url": url}
        try:
            return {"reference": reference} | ({"data": self.read_image(reference)} if read else {})
        except FormatError as error:
            return {"reference": reference, "error": str(error)}

    def close(self) -> None:
        self.cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _products(self) -> GroupedProducts:
        assert self.layout is not None
        with errors_of(self.name):
            products = GroupedProducts(self.layout)
        self.cleanup.callback(products.close)
        return products


def open_source(
    path: str | Path, options: SourceOptions | None = None, *, uploaded_as: str = ""
) -> Source:
    """Detects the format and the columns. Raises FormatError if the source cannot be used.

    A file that someone else sent is opened with its name in `uploaded_as`. Nothing in it, and no
    option, can then reach a file on this machine: its images are URLs or members of its own zip.
    """
    options = options or SourceOptions()
    name = uploaded_as or str(path)
    with ExitStack() as cleanup, errors_of(name):
        source = _open(Path(path), name, options, bool(uploaded_as), cleanup)
        if source.layout and is_url(options.image_root):
            source.image_url = options.image_root
        if not source.layout and not source.photos:
            only = f", only files like {quoted(source.skipped[0])}" if source.skipped else ""
            kinds = "JPEG, PNG, WebP, GIF, TIFF, BMP, AVIF or HEIC"
            raise FormatError(f"it holds no images ({kinds}){only}")
        if not source.layout and (options.added_columns() or options.named_columns()):
            raise FormatError("it is read as a folder of photos, which has no columns; name a feed")
        source.cleanup = cleanup.pop_all()
    return source


def _open(
    path: Path, name: str, options: SourceOptions, uploaded: bool, cleanup: ExitStack
) -> Source:
    if path.is_dir():
        source = Source(name, FolderFiles(path), datetime.now(UTC))
        source.photos = list(folders.folder_photos(path, source.skipped))
        return source
    opener = open_file(path, cleanup)
    modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    start = start_of(opener)
    if folders.starts_like_image(start):
        if uploaded:
            raise FormatError("it is a single photo; upload a zip of photos, or a feed")
        return Source(name, FolderFiles(path.parent), modified, photos=[path.name])
    if start.startswith(ZIP_MAGIC):
        encoding = options.encoding and known_encoding(options.encoding)
        archive = Archive(cleanup.enter_context(opener()), encoding)
        if "Index/Document.iwa" in archive.members:
            raise FormatError("it is a Numbers file; export it as .xlsx or CSV")
        if WORKBOOK not in archive.members and CONTENT not in archive.members:
            return _zipped(archive, Source(name, NoFiles(), modified), options, uploaded, cleanup)
    layout = _layout(opener, options)
    if uploaded:
        return Source(name, NoFiles(), modified, layout)
    root = _local_root(options) or path.parent
    return Source(name, FolderFiles(root, layout.image_folders), modified, layout)


def _zipped(
    archive: Archive, source: Source, options: SourceOptions, uploaded: bool, cleanup: ExitStack
) -> Source:
    source.photos = folders.archive_photos(archive)
    feed = None if options.format == "folder" else _feed_in(archive, source, options, cleanup)
    if feed is None:
        if any(map(archive.is_garbled, source.photos)):
            raise FormatError(UNKNOWN_NAMES)
        source.files, source.as_written = ArchiveFiles(archive), archive.as_written
        source.naming = folders.usual_naming(source.photos, Path(source.name).name)
        unread = filter(folders.UNREAD_IMAGE.fullmatch, archive.members)
        source.skipped = [name for name in unread if not folders.is_hidden(name)]
        return source
    member, source.layout = feed
    usual, root = source.layout.image_folders, options.image_root.replace("\\", "/").strip("/")
    inside = root and any(photo.startswith(f"{root}/") for photo in source.photos)
    if not uploaded and not inside and (local := _local_root(options)):
        source.files = FolderFiles(local, usual)
    else:
        source.files = ArchiveFiles(archive, root or posixpath.dirname(member), usual)
    source.photos = []
    return source


def _feed_in(
    archive: Archive, source: Source, options: SourceOptions, cleanup: ExitStack
) -> tuple[str, Layout] | None:
    names = [
        name
        for name in archive.members
        if _FEED_NAME.fullmatch(name) and not folders.is_hidden(name) and not escapes(name)
    ]
    if options.feed:
        if options.feed not in archive.members:
            raise FormatError(f"it holds no {quoted(options.feed)}; check --feed")
        names = [options.feed]
    feeds: dict[str, Layout] = {}
    refusals = []
    for name in sorted(names, key=lambda name: name.count("/"))[:_MOST_FEEDS_TRIED]:
        try:
            with errors_of(name):
                feeds[name] = _layout(_member(archive, name, cleanup), options)
        except FormatError as error:
            # A README is no feed, but ignoring a table would silently lose its ids and tags.
            if options.feed or not source.photos or not name.endswith((".txt", ".json", ".xml")):
                refusals.append(error)
    if len(feeds) > 1:
        listed = ", ".join(map(quoted, feeds))
        raise FormatError(f"it holds several feeds ({listed}); choose one with --feed")
    if refusals and not feeds:
        hint = "; or use --format folder to take only the photos" if source.photos else ""
        refusals[0].args = (f"{refusals[0]}{hint}",)
        raise refusals[0]
    return next(iter(feeds.items()), None)


def _member(archive: Archive, name: str, cleanup: ExitStack) -> Opener:
    opener = gunzipped(partial(archive.open, name), cleanup)
    if start_of(opener).startswith(ZIP_MAGIC):
        return file_opener(copy_to_disk(opener, cleanup))
    return opener


def _layout(opener: Opener, options: SourceOptions) -> Layout:
    return choose_layout(open_table(opener, expected_columns(options), options), options)


def _local_root(options: SourceOptions) -> Path | None:
    if not options.image_root or is_url(options.image_root):
        return None
    if not (root := Path(options.image_root)).is_dir():
        raise FormatError(f"--image-root {quoted(str(root), 200)} is not a folder")
    return root
