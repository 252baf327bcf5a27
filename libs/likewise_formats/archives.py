"""Zip files. Members are read in place and never extracted, so none can land outside."""

import os
import re
import zipfile
from typing import IO

from likewise_formats import limits
from likewise_formats.errors import FormatError, quoted
from likewise_formats.streams import too_much_expansion

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800


class Archive:
    def __init__(self, stream: IO[bytes]) -> None:
        """The caller closes `stream`."""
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
        named = ((_name(entry), entry) for entry in entries)
        self.members = {name: entry for name, entry in named if name and not name.endswith("/")}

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


def _name(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME and not name.isascii():
        try:  # macOS and Info-ZIP write UTF-8 without saying so.
            name = name.encode("cp437").decode()
        except UnicodeError:
            name = entry.filename
    return name.replace("\\", "/").removeprefix("./")
