"""Has every service free what it no longer needs, and then compacts the database."""

import time

import sqlalchemy as sa

from likewise.v1 import operations_pb2 as pb
from likewise_cli.recovery.backups import remove_scratch
from likewise_runtime.errors import EarlierFailure, Unavailable
from likewise_runtime.operations import tidying
from likewise_runtime.operations.rows import OPEN_STATES
from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import open_blobs
from likewise_runtime.storage.blobs import PARTIAL, FolderBlobs
from likewise_runtime.storage.records import Records
from likewise_runtime.storage.schema import OWNERS, require_current, tables_of
from likewise_runtime.tables import operations

_PATIENCE_S = 60


def usage(settings: Settings, records: Records) -> dict[str, int]:
    """In bytes. A Qdrant server's share is not known here."""
    sizes = {"database": records.size(), "blobs": open_blobs(settings).size("")}
    if not settings.qdrant_url and not settings.peers:
        files = (settings.home / "indexes").rglob("*")
        sizes["indexes"] = sum(512 * file.stat().st_blocks for file in files)
    return sizes


def tidy_up(settings: Settings, records: Records) -> None:
    """The services must be running."""
    with records.read() as sql:
        require_current(sql)
    remove_scratch(settings.home)
    for operation in tidying.start(records):
        _wait_for(records, operation.id)
    if isinstance(blobs := open_blobs(settings), FolderBlobs):
        due = time.time() - tidying.UNCLAIMED_S
        for key, written in blobs.list(""):
            if written < due and key.rpartition("/")[2].startswith(PARTIAL):
                blobs.delete(key)
    records.rewrite(table for owner in OWNERS for table in tables_of(owner))


def _wait_for(records: Records, operation_id: str) -> None:
    last_running = time.monotonic()
    while True:
        with records.read() as sql:
            row = sql.execute(sa.select(operations).filter_by(id=operation_id)).one()
        if row.state == pb.OPERATION_STATE_FAILED:
            raise EarlierFailure(row.error_code, f"{row.service}: {row.error}")
        if row.state not in OPEN_STATES:
            return
        if row.state == pb.OPERATION_STATE_RUNNING and not row.error:
            last_running = time.monotonic()
        if time.monotonic() - last_running > _PATIENCE_S:
            raise Unavailable(f"{row.service}: {row.error or 'the service does not seem to run'}")
        time.sleep(0.1)
