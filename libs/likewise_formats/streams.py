"""Files as byte streams that can be opened again, unzipped on the way and bounded in size."""

import gzip
import io
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from likewise_formats import limits
from likewise_formats.errors import FormatError

Opener = Callable[[], IO[bytes]]
"""Opens a file at its start. Detection reads a little; then the reader starts again."""

ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
DAMAGE = (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile)


def file_opener(path: Path) -> Opener:
    return lambda: path.open("rb")


def open_file(path: Path, cleanup: ExitStack) -> Opener:
    """The file's content, gunzipped if need be. `cleanup` removes any temporary copy."""
    try:
        if not path.is_file():  # A pipe can be read only once.
            path = copy_to_disk(file_opener(path), cleanup)
        size = path.stat().st_size
        if size > limits.FEED_BYTES and not start_of(file_opener(path)).startswith(ZIP_MAGIC):
            raise FormatError(_too_large())
        return gunzipped(file_opener(path), cleanup)
    except FileNotFoundError:
        raise FormatError("there is no such file or folder") from None
    except OSError as error:
        raise FormatError(f"it cannot be read ({error.strerror})") from None


def gunzipped(opener: Opener, cleanup: ExitStack) -> Opener:
    if not start_of(opener).startswith(b"\x1f\x8b"):
        return opener

    def unpack() -> IO[bytes]:
        return io.BufferedReader(_Gunzip(opener()), 1 << 16)

    if start_of(unpack).startswith(ZIP_MAGIC):  # A zip is read from its end.
        return file_opener(copy_to_disk(unpack, cleanup))
    return unpack


def start_of(opener: Opener, size: int = 512) -> bytes:
    with opener() as stream:
        return stream.read(size)


def copy_to_disk(opener: Opener, cleanup: ExitStack) -> Path:
    with opener() as source:
        path = Path(cleanup.enter_context(tempfile.TemporaryDirectory())) / "copy"
        with path.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    return path


@contextmanager
def errors_of(name: str) -> Iterator[None]:
    """Puts the file's name before any complaint about it."""
    try:
        yield
    except FormatError as error:
        error.args = (f"{name}: {error}",)
        raise
    except DAMAGE as error:
        raise FormatError(f"{name}: the archive is truncated or damaged ({error})") from None


def too_much_expansion() -> FormatError:
    return FormatError(
        f"it expands to more than the limit of {limits.EXPANSION_RATIO} times its packed size; "
        "if you trust it, unpack it first"
    )


def _too_large() -> str:
    return f"it is larger than the limit of {limits.FEED_BYTES // limits.GIB} GiB; split it"


class _Gunzip(io.RawIOBase):
    def __init__(self, packed: IO[bytes]) -> None:
        self._packed = packed
        self._unpacked = gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._unpacked.readinto(buffer)
        # Against the bytes read so far, so that a bomb is refused at its start.
        if limits.expands_too_far(self._packed.tell(), self._unpacked.tell()):
            raise too_much_expansion()
        if self._unpacked.tell() > limits.FEED_BYTES:
            raise FormatError(_too_large())
        return count

    def close(self) -> None:
        self._packed.close()
        super().close()
