"""Immutable files by key: images, shards of arrays, weights."""

import ctypes
import fcntl
import io
import os
import re
import shutil
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from likewise_runtime.errors import Unavailable

PARTIAL = "partial-"
"""Starts the name of a file that is still being written, or that a crash left."""

_KEY = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*)*", re.ASCII)
_syncfs: Any = getattr(ctypes.CDLL(None, use_errno=True), "syncfs", None)


class BlobMissing(Unavailable):
    """Usually the blob was replaced while its key was in use, and a retry finds the new one."""


class Blobs(Protocol):
    """Keys are parts of letters, digits, `_`, `-` and `.`, joined by `/`. Can be pickled."""

    def put(self, key: str, data: bytes) -> None:
        """Stores all of `data` or nothing, durably."""

    def put_file(self, key: str, file: Path) -> None:
        """The same for a local file of any size."""

    def stage(self, key: str, data: bytes) -> None:
        """Like `put`, but a new blob may be found incomplete until `flush`. Far quicker."""

    def flush(self) -> None: ...

    def get(self, key: str) -> bytes: ...

    def path(self, key: str) -> Path:
        """A local file with the blob's content, for reading only."""

    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        """The keys below a folder-like prefix (or all, for ""), each with its time of writing."""

    def size(self, prefix: str) -> int:
        """The bytes of those blobs."""

    def delete(self, key: str) -> None:
        """Removes a blob, or all blobs below a folder-like prefix. Nothing there is no error."""


def checked(key: str) -> str:
    if not _KEY.fullmatch(key):
        raise ValueError(f"{key!r} is not a blob key")
    return key


class FolderBlobs:
    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, key: str, data: bytes) -> None:
        partial = self._partial(key)
        partial.write_bytes(data)
        self._commit(partial, key)

    def put_file(self, key: str, file: Path) -> None:
        partial = self._partial(key)
        shutil.copyfile(file, partial)
        self._commit(partial, key)

    def stage(self, key: str, data: bytes) -> None:
        # This and `get` run for every image, so they keep to few system calls.
        if _syncfs is not None:
            with suppress(FileExistsError, FileNotFoundError):
                _create(f"{self._root}/{checked(key)}", data)
                return
        partial = self._partial(key)
        partial.write_bytes(data)
        if _syncfs is None:
            self._commit(partial, key, os.fsync)
        else:
            partial.replace(self._place(key))

    def flush(self) -> None:
        """Without `syncfs`, as on macOS, each file has gone to the drive, but only to its cache."""
        sync(self._root, _sync_drive if _syncfs is None else _sync_file_system)

    def get(self, key: str) -> bytes:
        try:
            with io.FileIO(f"{self._root}/{checked(key)}") as file:
                return file.readall()
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            raise BlobMissing(f"the blob {key} is missing") from None

    def path(self, key: str) -> Path:
        path = self._place(key)
        if not path.is_file():
            raise BlobMissing(f"the blob {key} is missing")
        return path

    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        for path, status in self._files(prefix):
            yield path.relative_to(self._root).as_posix(), status.st_mtime

    def size(self, prefix: str) -> int:
        return sum(status.st_size for _, status in self._files(prefix))

    def delete(self, key: str) -> None:
        path = self._place(key)
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)

    def _files(self, prefix: str) -> Iterator[tuple[Path, os.stat_result]]:
        for folder, _, names in os.walk(self._place(prefix) if prefix else self._root):
            for path in (Path(folder, name) for name in names):
                try:
                    status = path.stat()
                except FileNotFoundError:
                    continue
                yield path, status

    def _place(self, key: str) -> Path:
        return self._root / checked(key)

    def _partial(self, key: str) -> Path:
        path = self._place(key)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.with_name(f"{PARTIAL}{uuid.uuid4().hex}")

    def _commit(self, partial: Path, key: str, how: Callable[[int], None] | None = None) -> None:
        sync(partial, os.fsync)
        partial.replace(self._place(key))
        sync(partial.parent, how or _sync_drive)


def _create(path: str, data: bytes) -> None:
    descriptor, rest = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666), memoryview(data)
    try:
        while rest:
            rest = rest[os.write(descriptor, rest) :]
    finally:
        os.close(descriptor)


def _sync_drive(descriptor: int) -> None:
    """On macOS `fsync` does not empty the drive's cache."""
    if sys.platform == "darwin":
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fsync(descriptor)


def sync(path: Path, how: Callable[[int], None] = _sync_drive) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        how(descriptor)
    finally:
        os.close(descriptor)


def _sync_file_system(descriptor: int) -> None:
    if _syncfs(descriptor):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
