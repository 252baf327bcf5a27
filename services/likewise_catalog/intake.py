"""Turns a batch's images, however they come, into hashes of stored images."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import images
from likewise_catalog.staging import stage, stage_all
from likewise_catalog.tables import downloads
from likewise_formats.addresses import AddressGuard
from likewise_formats.errors import FormatError
from likewise_formats.images import content_hash
from likewise_runtime.compute.processes import Compute, Task
from likewise_runtime.context import Context
from likewise_runtime.storage.records import chunks, upsert

if TYPE_CHECKING:
    from likewise_formats.downloads import Download, Downloader

_DOWNLOADS_AT_ONCE = 24
_APART_FROM = 128
"""So many files go to a child process, which leaves the interpreter to the services."""


class LazyDownloader:
    """Every command starts this service, and few of them need the HTTP libraries."""

    def __init__(self, allowed_networks: str) -> None:
        self._guard = AddressGuard(filter(str.strip, allowed_networks.split(",")))
        self._lock = threading.Lock()
        self._downloader: Downloader | None = None

    def download(self, url: str, etag: str = "", last_modified: str = "") -> "Download":
        with self._lock:
            from likewise_formats.downloads import Downloader, Validators

            self._downloader = self._downloader or Downloader(self._guard)
        return self._downloader.download(url, Validators(etag, last_modified))

    def close(self) -> None:
        if self._downloader:
            self._downloader.close()


class Intake:
    """`take` writes blobs, outside any transaction; `record` then makes them known."""

    def __init__(
        self,
        context: Context,
        catalog: str,
        downloader: LazyDownloader,
        children: Compute,
        check: Callable[[], None],
    ) -> None:
        self._children = children
        self._context = context
        self._catalog = catalog
        self._downloader = downloader
        self._check = check
        self._earlier: dict[str, sa.Row[Any]] = {}
        self._new_images: list[dict[str, Any]] = []
        self._new_downloads: list[dict[str, Any]] = []

    def take(self, inputs: Sequence[pb.ImageInput]) -> list[str | FormatError]:
        """For each image, its hash or why it failed."""
        keys = [_identity(image) for image in inputs]
        distinct = dict(zip(keys, inputs, strict=True))
        hashes = [value for kind, value in distinct if kind in ("data", "hash")]
        have = images.known(self._context, self._catalog, hashes)
        self._recall([value for kind, value in distinct if kind == "url"])
        results: dict[tuple[str, str], str | FormatError] = {
            key: key[1] for key in distinct if key[0] != "url" and key[1] in have
        }
        others = {key: image for key, image in distinct.items() if key not in results}
        files = {key: others.pop(key).data for key in list(others) if key[0] == "data"}
        with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE, thread_name_prefix="intake") as pool:
            results.update(zip(others, pool.map(self._take, others.values()), strict=True))
        if files:
            results.update(zip(files, self._store_all(list(files.values())), strict=True))
        elif self._new_images:
            self._context.blobs.flush()
        return [results[key] for key in keys]

    def record(self, sql: sa.Connection) -> None:
        images.record(sql, self._new_images)
        upsert(sql, downloads, self._new_downloads)

    def _recall(self, urls: list[str]) -> None:
        query = sa.select(downloads).filter_by(catalog=self._catalog)
        with self._context.read() as sql:
            rows = [
                row
                for some in chunks(map(_url_hash, urls))
                for row in sql.execute(query.where(downloads.c.url_hash.in_(some)))
            ]
        kept = images.known(self._context, self._catalog, (row.hash for row in rows))
        self._earlier = {row.url_hash: row for row in rows if row.hash in kept}

    def _take(self, image: pb.ImageInput) -> str | FormatError:
        self._check()
        try:
            match image.WhichOneof("content"):
                case "url":
                    return self._download(image.url)
                case "hash":
                    return FormatError("the catalog has no image with this hash; send its data")
                case "error":
                    return FormatError(image.error)
            return FormatError("it has no data, hash or url; the server does not open references")
        except FormatError as error:
            return error.with_traceback(None)  # Its frames would keep the image in memory.

    def _store_all(self, files: list[bytes]) -> list[str | FormatError]:
        """Also makes the downloaded ones durable."""
        task = Task(stage_all, (self._context.blobs, self._catalog, files), {})
        if len(files) < _APART_FROM:
            staged = task(lambda *_: self._check())
        else:
            staged = self._children.run(task, lambda *_: None, self._check)
        self._new_images += (row for row in staged if isinstance(row, dict))
        return [row["hash"] if isinstance(row, dict) else row for row in staged]

    def _download(self, url: str) -> str:
        earlier = self._earlier.get(_url_hash(url))
        known = (earlier.etag, earlier.last_modified) if earlier else ()
        download = self._downloader.download(url, *known)
        if download.data is None:
            assert earlier is not None
            return str(earlier.hash)
        image_hash = content_hash(download.data)
        if not images.known(self._context, self._catalog, [image_hash]):
            self._new_images.append(stage(self._context.blobs, self._catalog, download.data))
        self._new_downloads.append(
            {
                "catalog": self._catalog,
                "url_hash": _url_hash(url),
                "hash": image_hash,
                "etag": download.validators.etag,
                "last_modified": download.validators.last_modified,
            }
        )
        return image_hash


def _identity(image: pb.ImageInput) -> tuple[str, str]:
    kind = image.WhichOneof("content") or ""
    if kind == "data":
        return kind, content_hash(image.data)
    return kind, image.hash or image.url or image.error


def _url_hash(url: str) -> str:
    return hashlib.sha256(url.encode()).hexdigest()[:32]
