"""Opens the stores that the settings name. Cluster clients are imported only when chosen."""

from pathlib import Path

from likewise_runtime.errors import InvalidArgument
from likewise_runtime.extras import cluster_extra
from likewise_runtime.settings import Settings
from likewise_runtime.storage.blobs import Blobs, FolderBlobs
from likewise_runtime.storage.records import Records, SqliteRecords

RECORDS_FILE = "records.sqlite"
BLOBS_FOLDER = "blobs"


def open_records(settings: Settings) -> Records:
    if not settings.database_url:
        settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        return SqliteRecords(settings.home / RECORDS_FILE)
    with cluster_extra("LIKEWISE_DATABASE_URL"):
        from likewise_runtime.storage.postgres import PostgresRecords
    return PostgresRecords(settings.database_url)


def open_blobs(settings: Settings) -> Blobs:
    url = settings.blob_url
    if url.startswith("s3://"):
        with cluster_extra("LIKEWISE_BLOB_URL"):
            from likewise_runtime.storage.s3 import S3Blobs
        return S3Blobs(url.rstrip("/"), settings.home / "blob-cache", settings.blob_cache_mb << 20)
    if "://" in url:
        raise InvalidArgument("LIKEWISE_BLOB_URL must be s3://BUCKET/PREFIX or a folder's path")
    return FolderBlobs(Path(url).expanduser().absolute() if url else settings.home / BLOBS_FOLDER)
