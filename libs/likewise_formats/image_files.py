"""Where a source's own images are: in a folder, in a zip, or (for an uploaded feed) nowhere."""

import os
import posixpath
import re
import stat
import unicodedata
import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote

from likewise_formats import limits
from likewise_formats.archives import UNKNOWN_NAMES, Archive
from likewise_formats.errors import FormatError
from likewise_formats.streams import DAMAGE

_WINDOWS_ROOT = re.compile(r"/?[A-Za-z]:/|//")
_LARGEST_PLACEHOLDER = 128 << 10


class ImageFiles(Protocol):
    def read(self, reference: str) -> bytes:
        """The file that a feed names. Raises FormatError with the cause."""

    def identify(self, reference: str) -> object:
        """Quickly, something that copies of a file share. Raises FormatError if there is none."""


class NoFiles:
    def read(self, reference: str) -> bytes:
        raise FormatError(
            "an uploaded feed cannot name files; use http(s) URLs, or upload a zip that holds "
            "the feed and its images"
        )

    identify = read


class FolderFiles:
    """Files on this machine. Only for a source that the process's own user named."""

    def __init__(self, root: Path, subfolders: Sequence[str] = ()) -> None:
        self._root = root
        self._subfolders = subfolders
        self._listing = lru_cache(maxsize=64)(_listing)

    def read(self, reference: str) -> bytes:
        try:
            path = self._find(reference)
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise FormatError("it is not a file")
            limits.check_image_size(status.st_size)
            with path.open("rb") as file:
                return file.read(status.st_size)
        except OSError as error:
            raise FormatError(f"it cannot be read ({error.strerror})") from None

    def identify(self, reference: str) -> object:
        try:
            path = self._find(reference)
            is_small = path.stat().st_size <= _LARGEST_PLACEHOLDER
        except OSError as error:
            raise FormatError(f"it cannot be read ({error.strerror})") from None
        data = self.read(reference) if is_small else b""
        return (len(data), zlib.crc32(data)) if data else path

    def _find(self, reference: str) -> Path:
        reference = _without_scheme(reference)
        if (path := self._root / reference).exists():
            return path
        for relative in _readings(reference, self._subfolders):
            path = self._root
            for name in relative.split("/"):
                exact = (path / name).exists()
                path /= name if exact else self._listing(path).get(_folded(name), name)
            if path.exists():
                return path
        raise FormatError(f"no such file in {self._root}; --image-root says where paths start")


class ArchiveFiles:
    """Members of a zip. A path is only ever a key into its list of members."""

    def __init__(self, archive: Archive, root: str = "", subfolders: Sequence[str] = ()) -> None:
        self._archive = archive
        self._root = root
        self._subfolders = subfolders

    def read(self, reference: str) -> bytes:
        name = self._find(reference)
        limits.check_image_size(self._archive.members[name].file_size)
        try:
            with self._archive.open(name) as file:
                return file.read(limits.IMAGE_BYTES)
        except DAMAGE as error:
            raise FormatError(f"the archive is damaged here ({error})") from None

    def identify(self, reference: str) -> object:
        entry = self._archive.members[self._find(reference)]
        return entry.file_size, entry.CRC

    def _find(self, reference: str) -> str:
        if not self._root and reference in self._archive.members:
            return reference
        for relative in _readings(_without_scheme(reference), self._subfolders):
            name = posixpath.normpath(posixpath.join(self._root, relative))
            if name in self._archive.members:
                return name
            if found := self._by_folded_name.get(_folded(name)):
                return found
        if self.is_garbled:
            raise FormatError(f"no such file in the zip; {UNKNOWN_NAMES}")
        raise FormatError("no such file in the zip; --image-root says where in it paths start")

    @cached_property
    def is_garbled(self) -> bool:
        return any(map(self._archive.is_garbled, self._archive.members))

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        members, readings = self._archive.members.items(), self._archive.readings
        return {_folded(one): name for name, entry in members for one in readings(entry)}


def _readings(reference: str, subfolders: Sequence[str]) -> Iterator[str]:
    """What the path may mean below the root, the likeliest first."""
    relative = reference.lstrip("/")
    yield relative
    yield from (f"{folder}/{relative}" for folder in subfolders)
    if _WINDOWS_ROOT.match(reference):  # C:/Shop/photos/a.jpg, after Shop was copied here.
        names = relative.split("/")
        yield from ("/".join(names[start:]) for start in range(1, len(names)))


def _without_scheme(reference: str) -> str:
    if reference.startswith("file://"):
        return unquote(reference.removeprefix("file://")).replace("\0", "")
    if re.match(r"[a-zA-Z][a-zA-Z0-9+]+://|data:", reference):
        raise FormatError("only http and https URLs are supported")
    return reference


def _folded(name: str) -> str:
    """Windows and macOS ignore case, so feeds made there often get it wrong."""
    return unicodedata.normalize("NFC", name.casefold())


def _listing(folder: Path) -> dict[str, str]:
    if not folder.is_dir():
        return {}
    with os.scandir(folder) as entries:
        return {_folded(entry.name): entry.name for entry in entries}
