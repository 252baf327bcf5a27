"""Blobs in S3, with local copies of those that are read as files."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import S3Store

from likewise_runtime.errors import FailedPrecondition, Unavailable
from likewise_runtime.storage.blobs import PARTIAL, BlobMissing, FolderBlobs, checked

_CREDENTIALS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_METADATA_ENDPOINT",
)
_IN_USE_S = 60
"""A copy that was asked for this recently may be about to be opened, and is never evicted."""

_downloaded: dict[Path, int] = {}
"""Bytes that this process added to each cache since it last looked at the cache's size."""


@dataclass(frozen=True)
class S3Blobs:
    """Holds no credentials: each process finds them in its own environment."""

    url: str
    cache: Path
    cache_bytes: int

    def put(self, key: str, data: bytes) -> None:
        with self._reaching(key) as store:
            store.put(key, data)

    def put_file(self, key: str, file: Path) -> None:
        with file.open("rb") as content, self._reaching(key) as store:
            store.put(key, content)

    def stage(self, key: str, data: bytes) -> None:
        self.put(key, data)

    def flush(self) -> None:
        """S3 has stored whatever it acknowledged."""

    def get(self, key: str) -> bytes:
        with self._reaching(key) as store:
            return bytes(store.get(key).bytes())

    def path(self, key: str) -> Path:
        copy = self.cache / checked(key)
        try:
            os.utime(copy)
        except FileNotFoundError:
            self._download(key, copy)
        return copy

    def list(self, prefix: str) -> Iterator[tuple[str, float]]:
        with self._reaching(prefix or "-") as store:
            for page in store.list(prefix or None, chunk_size=1000):
                yield from ((blob["path"], blob["last_modified"].timestamp()) for blob in page)

    def size(self, prefix: str) -> int:
        with self._reaching(prefix or "-") as store:
            pages = store.list(prefix or None, chunk_size=1000)
            return sum(blob["size"] for page in pages for blob in page)

    def delete(self, key: str) -> None:
        with self._reaching(key) as store:
            for page in store.list(key, chunk_size=1000):
                store.delete([blob["path"] for blob in page])
            store.delete(key)
        FolderBlobs(self.cache).delete(key)

    def _download(self, key: str, copy: Path) -> None:
        self.cache.mkdir(parents=True, exist_ok=True)
        partial = self.cache / f"{PARTIAL}{uuid.uuid4().hex}"
        try:
            with partial.open("wb") as file:
                for chunk in self._chunks(key):
                    file.write(chunk)
                file.flush()
                os.fsync(file.fileno())
                added = _downloaded.get(self.cache, self.cache_bytes) + file.tell()
            copy.parent.mkdir(parents=True, exist_ok=True)
            partial.replace(copy)
        finally:
            partial.unlink(missing_ok=True)
        if added > self.cache_bytes / 10:
            added = 0
            self._evict()
        _downloaded[self.cache] = added

    def _chunks(self, key: str) -> Iterator[bytes]:
        with self._reaching(key) as store:
            yield from store.get(key)

    def _evict(self) -> None:
        """Keeps the copies that were used last."""
        kept = 0
        for key, used in sorted(FolderBlobs(self.cache).list(""), key=lambda copy: -copy[1]):
            with suppress(FileNotFoundError):
                kept += (self.cache / key).stat().st_size
                if kept > self.cache_bytes and used < time.time() - _IN_USE_S:
                    (self.cache / key).unlink()

    @contextmanager
    def _reaching(self, key: str) -> Iterator[S3Store]:
        checked(key)
        store = _store(self.url, frozenset(_aws_variables().items()))
        try:
            yield store
        except FileNotFoundError:
            raise BlobMissing(f"the blob {key} is missing") from None
        except (BaseError, OSError) as error:
            raise Unavailable(f"S3 is not available: {str(error).splitlines()[0]}") from error


def _aws_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("AWS_") and value}


@cache
def _store(url: str, variables: frozenset[tuple[str, str]]) -> S3Store:
    given = dict(variables)
    # Left alone, the library would go on to ask the cloud's metadata address.
    if not given.keys() & _CREDENTIALS:
        raise FailedPrecondition(f"S3 needs credentials: set one of {', '.join(_CREDENTIALS)}")
    endpoint = given.get("AWS_ENDPOINT_URL") or given.get("AWS_ENDPOINT", "")
    try:
        return S3Store.from_url(
            url,
            client_options={
                "allow_http": endpoint.startswith("http://"),
                "timeout": timedelta(minutes=10),
                "read_timeout": timedelta(seconds=30),
            },
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
        )
    except (BaseError, ValueError) as error:
        raise FailedPrecondition(f"S3 cannot be set up: {str(error).splitlines()[0]}") from error
