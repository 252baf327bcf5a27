"""Zip files. Members are read in place and never extracted, so none can land outside."""

import codecs
import os
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from likewise_formats import limits
from likewise_formats.errors import FormatError, quoted
from likewise_formats.streams import too_much_expansion

UNKNOWN_NAMES = (
    "its file names are not UTF-8; name their encoding with --encoding, such as cp866 (Russian), "
    "cp852 (Central European), cp850 (Western), shift_jis or gbk"
)
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800
# What Western names do not contain, but other code pages do when they are read as the zip's own.
_NOT_WESTERN = re.compile(r"[^\0-\x7fÀ-ÿ]|[À-ÿ]{3}")
# Windows saves text in one code page, and names files in a zip in another.
_FOR_NAMES = {"cp1250": "cp852", "cp1251": "cp866", "cp1252": "cp850", "cp1253": "cp737",
              "cp1254": "cp857"}  # fmt: skip


class Archive:
    def __init__(self, stream: IO[bytes], encoding: str = "") -> None:
        """The caller closes `stream`. `encoding` is for names that are not marked as UTF-8."""
        self._encoding = codecs.lookup(encoding).name if encoding else ""
        packed = stream.seek(0, os.SEEK_END)
        try:
            self._zip = zipfile.ZipFile(stream)
        except (zipfile.BadZipFile, RuntimeError, ValueError, OSError) as error:
            raise FormatError(f"the archive is truncated or damaged ({error})") from None
        entries = self._zip.infolist()
        if len(entries) > limits.ARCHIVE_MEMBERS:
            raise FormatError(f"it holds more than the limit of {limits.ARCHIVE_MEMBERS:,} files")
        # zipfile stops at a member's declared size, so these sums cannot be lied about.
        unpacked = sum(entry.file_size for entry in entries)
        if limits.expands_too_far(packed, unpacked):
            raise too_much_expansion()
        if unpacked > limits.ARCHIVE_BYTES:
            limit = limits.ARCHIVE_BYTES // limits.GIB
            raise FormatError(f"it expands to more than the limit of {limit} GiB; split it")
        if any(entry.flag_bits & _ENCRYPTED for entry in entries):
            raise FormatError("the archive has a password; zip it again without one")
        named = ((next(self.readings(entry)), entry) for entry in entries)
        self.members = {name: entry for name, entry in named if name and not name.endswith("/")}

    def readings(self, entry: zipfile.ZipInfo) -> Iterator[str]:
        """What its name may be, the likeliest first."""
        if not entry.flag_bits & _UTF8_NAME and not entry.filename.isascii():
            # macOS and Info-ZIP write UTF-8 without saying so, and little else is valid as that.
            for encoding in (self._encoding, "utf-8", _FOR_NAMES.get(self._encoding)):
                if encoding and not encoding.startswith(("utf-16", "utf-32")):
                    with suppress(UnicodeError):
                        yield _tidied(entry.filename.encode("cp437").decode(encoding))
        yield _tidied(entry.filename)

    def is_garbled(self, name: str) -> bool:
        entry = self.members[name]
        is_plain = not entry.flag_bits & _UTF8_NAME and name == _tidied(entry.filename)
        is_chosen = self._encoding == "cp437"
        return is_plain and not is_chosen and _NOT_WESTERN.search(name) is not None

    def as_written(self, name: str) -> str:
        """Neither composed nor decoded by option: ids from the first release are like this."""
        entry = self.members[name]
        written = entry.filename
        if not entry.flag_bits & _UTF8_NAME:
            with suppress(UnicodeError):
                written = written.encode("cp437").decode()
        return written.replace("\\", "/").removeprefix("./")

    def open(self, name: str) -> IO[bytes]:
        entry = self.members[name]
        # The other methods unpack a whole block at once, whatever its size.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise FormatError(f"{quoted(name)} has an unusual compression; zip it with Deflate")
        try:
            return self._zip.open(entry)
        except (RuntimeError, ValueError, OSError) as error:
            raise FormatError(f"the archive is damaged ({error})") from None


def escapes(name: str) -> bool:
    return ".." in name.split("/") or re.match(r"/|[A-Za-z]:/", name) is not None


def _tidied(name: str) -> str:
    return unicodedata.normalize("NFC", name).replace("\\", "/").removeprefix("./")
