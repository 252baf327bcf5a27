"""Chooses the adapters that the settings name. Cluster clients are imported only when chosen."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from likewise_runtime.blobs import Blobs, FolderBlobs
from likewise_runtime.errors import FailedPrecondition, InvalidArgument
from likewise_runtime.records import Records, SqliteRecords
from likewise_runtime.settings import Settings

RECORDS_FILE = "records.sqlite"
BLOBS_FOLDER = "blobs"


@contextmanager
def cluster_extra(setting: str) -> Iterator[None]:
    """Put around the import of an adapter."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise FailedPrecondition(
            f"{setting} needs the package {error.name}: pip install 'likewise[cluster]'"
        ) from None


def open_records(settings: Settings) -> Records:
    if not settings.database_url:
        settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        return SqliteRecords(settings.home / RECORDS_FILE)
    with cluster_extra("LIKEWISE_DATABASE_URL"):
        from likewise_runtime.postgres import PostgresRecords
    return PostgresRecords(settings.database_url)


def open_blobs(settings: Settings) -> Blobs:
    url = settings.blob_url
    if url.startswith("s3://"):
        with cluster_extra("LIKEWISE_BLOB_URL"):
            from likewise_runtime.s3 import S3Blobs
        return S3Blobs(url.rstrip("/"), settings.home / "blob-cache", settings.blob_cache_mb << 20)
    if "://" in url:
        raise InvalidArgument("LIKEWISE_BLOB_URL must be s3://BUCKET/PREFIX or a folder's path")
    return FolderBlobs(Path(url).expanduser().absolute() if url else settings.home / BLOBS_FOLDER)
