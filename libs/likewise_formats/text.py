"""Finds how a text file is encoded, and reads it line by line.

Not chardet or charset-normalizer: they garble short Western files silently (Théière as Théičre).
"""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from likewise_formats import limits
from likewise_formats.errors import FormatError, quoted
from likewise_formats.streams import Opener, start_of

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_UNDECODED = re.compile("[\udc80-\udcff]")
_DECODED = re.compile("[^\x00-\x7f\udc80-\udcff]")
# What Western text does not contain, but other code pages do when they are read as Western:
# undefined bytes, long runs of accented letters, and capitals or signs inside a word.
_NOT_WESTERN = re.compile(
    "[\udc80-\udcff]|[À-ÿ]{4}|[a-z][ŽŠŸÀ-ÖØ-Þ†‡ˆ‰ƒ‚¹³¿±¶¼¾][a-z]|[ƒ‚ˆ‰][^\x00-\x7f]|ƒ.ƒ"  # noqa: RUF001
)
_BINARY = re.compile(rb"[\x01-\x08\x0e-\x19]")
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")
_EXAMPLES = "such as cp1252 (Western), cp1250, cp1251, mac_roman, shift_jis or gbk"


@dataclass(frozen=True)
class Text:
    opener: Opener
    encoding: str

    def chunks(self, size: int = 1 << 16) -> Iterator[str]:
        with self._open() as stream:
            line = 1
            while chunk := _read(stream, size, line):
                if not chunk.isascii() and (bad := _UNDECODED.search(chunk)):
                    raise self._undecodable(line + chunk.count("\n", 0, bad.start()))
                line += chunk.count("\n")
                yield chunk.replace("\0", "")  # Fixed-width exports pad their text with it.

    def lines(self) -> Iterator[str]:
        """Each ends in `\\n`, whichever system wrote it."""
        number, rest = 0, ""
        for chunk in self.chunks():
            *whole, last = chunk.split("\n")
            for line in whole:
                number += 1
                # Files that were joined together have a byte-order mark in the middle.
                yield (rest + line).lstrip("\ufeff") + "\n"
                rest = ""
            rest += last
            if len(rest) > limits.LINE_CHARACTERS:
                raise FormatError(
                    f"line {number + 1} is longer than the limit of "
                    f"{limits.LINE_CHARACTERS:,} characters"
                )
        if rest := rest.strip("\ufeff\x1a"):  # DOS programs end a file with Ctrl-Z.
            yield rest + "\n"

    def _open(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.opener(), self.encoding, errors="surrogateescape")

    def _undecodable(self, line: int) -> FormatError:
        return FormatError(
            f"line {line} is not {self.encoding} text; save the file as UTF-8, "
            f"or name its encoding with --encoding, {_EXAMPLES}"
        )


def open_text(opener: Opener, encoding: str = "") -> Text:
    start = start_of(opener, 4096)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise FormatError(
            "it is an old (.xls) or password-protected Excel file; save it as .xlsx or CSV"
        )
    if encoding:
        return Text(opener, known_encoding(encoding))
    for mark, name in _MARKS:
        if start.startswith(mark):
            return Text(opener, name)
    half = len(start) // 2
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > half // 2 and min(even, odd) <= half // 10:
        return Text(opener, "utf-16-le" if odd > even else "utf-16-be")
    if len(_BINARY.findall(start)) > len(start) // 50 + 1 or start.startswith((b"%PDF", b"\0")):
        raise FormatError("it is not a zip, an xlsx workbook or a text file (CSV, JSON Lines, XML)")
    return Text(opener, _without_a_mark(opener, start))


def _without_a_mark(opener: Opener, start: bytes) -> str:
    """UTF-8 if the whole file is valid as that, since its only accent may be on the last line."""
    valid = invalid = first_invalid_line = 0
    line = 1
    with Text(opener, "utf-8")._open() as stream:
        while chunk := stream.read(1 << 20):
            if not chunk.isascii():
                if bad := _UNDECODED.search(chunk):
                    invalid += len(_UNDECODED.findall(chunk))
                    here = line + chunk.count("\n", 0, bad.start())
                    first_invalid_line = first_invalid_line or here
                valid += _DECODED.search(chunk) is not None
            line += chunk.count("\n")
    if not invalid:
        return "utf-8"
    declared = _DECLARED.match(start)
    if declared and not declared[1].lower().startswith(b"utf"):
        return known_encoding(declared[1].decode())
    if valid:  # Partly UTF-8: any single reading would garble some of it.
        raise Text(opener, "UTF-8")._undecodable(first_invalid_line)
    _check_western(opener)
    return "cp1252"


def _check_western(opener: Opener) -> None:
    line = 1
    with Text(opener, "cp1252")._open() as stream:
        while chunk := stream.read(1 << 20):
            if not chunk.isascii() and (odd := _NOT_WESTERN.search(chunk)):
                line += chunk.count("\n", 0, odd.start())
                sample = chunk[max(0, odd.start() - 10) : odd.end() + 10]
                raise FormatError(
                    f"line {line} is not UTF-8, and as Western text it reads {quoted(sample)}; "
                    f"name the file's encoding with --encoding, {_EXAMPLES}"
                )
            line += chunk.count("\n")


def _read(stream: io.TextIOWrapper, size: int, line: int) -> str:
    try:
        return stream.read(size)
    except UnicodeError:
        raise FormatError(
            f"the text after line {line} is not {stream.encoding}: the file is cut off, "
            "or needs another --encoding"
        ) from None


def known_encoding(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError):
        raise FormatError(f"{quoted(encoding)} is not an encoding; use one {_EXAMPLES}") from None
    return encoding
