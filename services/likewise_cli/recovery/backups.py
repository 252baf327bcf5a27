"""A backup is a folder laid out like an embedded home, so either can be restored."""

import fcntl
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from likewise.stubs import SERVICES
from likewise_catalog.tables import catalogs
from likewise_catalog.webhooks.registry import pause_restored
from likewise_cli.recovery.copies import copy_blobs, copy_rows, holdings, keys_of
from likewise_cli.recovery.references import referenced_blobs
from likewise_runtime.errors import FailedPrecondition, NotFound, is_out_of_room
from likewise_runtime.host import SWEEP_LOCK
from likewise_runtime.names import DEFAULT
from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import BLOBS_FOLDER, RECORDS_FILE, open_blobs, open_records
from likewise_runtime.storage.blobs import Blobs, FolderBlobs, sync
from likewise_runtime.storage.records import Records, SqliteRecords, exclude_writers
from likewise_runtime.storage.schema import OWNERS, migrate, require_current, tables_of, upgrade
from likewise_runtime.tables import outbox
from likewise_runtime.transaction import Transaction
from likewise_search import indexes
from likewise_search.indexer import BUILD_JOB
from likewise_search.stores import open_store

MARKER = "likewise-backup"

_SNAPSHOTS = 3
_SCRATCH = ".scratch-"


@dataclass(frozen=True)
class Copied:
    catalogs: list[str]
    rows: int
    new_blobs: int
    missing_blobs: list[str]


def existing_records(settings: Settings) -> Records:
    """Does not make a home where there is none."""
    if not settings.database_url and not (settings.home / RECORDS_FILE).exists():
        raise NotFound(f"{settings.home} holds no Likewise data; check LIKEWISE_HOME")
    return open_records(settings)


def back_up(settings: Settings, folder: Path) -> Copied:
    """Safe while the services run. An earlier backup there stays whole until this one is."""
    with ExitStack() as stack:
        records = stack.enter_context(closing(existing_records(settings)))
        with records.read() as sql:
            require_current(sql)
        _claim_folder(stack, settings, folder)
        scratch = stack.enter_context(_scratch(folder))
        source, kept = _blobs(settings, scratch), FolderBlobs(folder / BLOBS_FOLDER)
        # Most blobs go first, so that few can be replaced between the snapshot and their copy.
        new = copy_blobs(source, kept, keys_of(source), scratch)
        for number in range(_SNAPSHOTS):
            file = scratch / f"{number}.sqlite"
            with closing(SqliteRecords(file)) as snapshot:
                migrate(snapshot)
                with records.read() as sql, snapshot.write() as copy:
                    rows = copy_rows(sql, copy)
                new += copy_blobs(source, kept, keys_of(source), scratch)
                with snapshot.read() as sql:
                    names, missing = _contents(sql, kept)
            if not missing:
                break
        with closing(sqlite3.connect(file)) as finished:
            # One file, which opens on read-only media too.
            finished.execute("PRAGMA journal_mode = DELETE")
        sync(file)
        file.replace(folder / RECORDS_FILE)
        sync(folder)
        _drop_outdated(folder, source, scratch)
        return Copied(names, rows, new, missing)


def restore(settings: Settings, folder: Path) -> Copied:
    """Into a deployment that holds no data. The rows arrive in one transaction, after the blobs."""
    if not (folder / RECORDS_FILE).is_file():
        raise NotFound(f"{folder} is neither a finished backup nor a home: no {RECORDS_FILE}")
    settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
    with ExitStack() as stack:
        if not settings.database_url:
            _lock(stack, settings.home / "owner.lock", f"stop Likewise on {settings.home} first")
        remove_scratch(settings.home)
        saved = stack.enter_context(_snapshot(folder / RECORDS_FILE, settings.home))
        records = stack.enter_context(closing(open_records(settings)))
        migrate(records)
        with records.read() as sql:
            _require_empty(sql)
        # Running services would take blobs that no row names yet for leftovers.
        for service in SERVICES:
            stack.enter_context(records.lock(service, SWEEP_LOCK))
        source, blobs = FolderBlobs(folder / BLOBS_FOLDER), open_blobs(settings)
        new = copy_blobs(source, blobs, keys_of(source))
        names, missing = _contents(saved, blobs)
        with closing(open_store(settings)) as store:
            for name in store.names():
                store.drop(name)
        with records.write() as target:
            exclude_writers(target, SERVICES)
            _require_empty(target)
            for table in (catalogs, *_by_catalog("runtime", *SERVICES)):
                target.execute(table.delete())
            rows = copy_rows(saved, target)
            pause_restored(target)
            for index in indexes.find(target, state=indexes.LIVE):
                Transaction(target, "search").schedule(BUILD_JOB, index.catalog, index.lens)
        return Copied(names, rows, new, missing)


def _claim_folder(stack: ExitStack, settings: Settings, folder: Path) -> None:
    entries = {entry.name for entry in folder.glob("*")} - {"lost+found"}
    if entries and MARKER not in entries:
        raise FailedPrecondition(f"{folder} is neither empty nor an earlier backup")
    blobs = (
        Path(settings.blob_url).expanduser() if settings.blob_url else settings.home / BLOBS_FOLDER
    )
    place = folder.resolve()
    if place == settings.home.resolve() or place.is_relative_to(blobs.resolve()):
        raise FailedPrecondition(f"{folder} is part of what would be backed up; choose another")
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    _lock(stack, folder / MARKER, f"another backup is being written to {folder}")
    remove_scratch(folder)


def remove_scratch(folder: Path) -> None:
    """What a killed backup left, or a restore of the first release."""
    for left in folder.glob(f"{_SCRATCH}*"):
        shutil.rmtree(left, ignore_errors=True)


def _lock(stack: ExitStack, file: Path, refusal: str) -> None:
    try:
        fcntl.flock(stack.enter_context(file.open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise FailedPrecondition(refusal) from None


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=folder) as name:
        yield Path(name)


def _blobs(settings: Settings, scratch: Path) -> Blobs:
    """S3's local copies go to `scratch`, not to the cache of a running service."""
    return open_blobs(
        settings.model_copy(update={"home": scratch}) if settings.blob_url else settings
    )


@contextmanager
def _snapshot(file: Path, folder: Path) -> Iterator[sa.Connection]:
    """A copy in the current format, even of a home that is in use.

    It lies on `folder`'s disk without a name, so it goes with this process however that ends.
    """
    with _scratch(folder) as scratch:
        copy = sqlite3.connect(scratch / RECORDS_FILE, isolation_level=None)
        # The write opens every file that the connection will ever need.
        for setting in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "user_version = 0"):
            copy.execute(f"PRAGMA {setting}").fetchall()
    try:
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)) as original:
            original.backup(copy)
        copy.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
        if verdict == "ok":
            copy.execute("SELECT version_num FROM alembic_runtime").fetchall()
    except sqlite3.DatabaseError as error:
        if is_out_of_room(error):
            raise
        verdict = str(error)
    with closing(copy):
        if verdict != "ok":
            raise FailedPrecondition(f"{file} cannot be read: {verdict}")
        with sa.create_engine("sqlite://", creator=lambda: copy).connect() as sql:
            for owner in OWNERS:
                upgrade(sql, owner)
            yield sql


def _contents(sql: sa.Connection, blobs: Blobs) -> tuple[list[str], list[str]]:
    """The catalogs' names, and the blobs that are named but not there."""
    has = holdings(blobs)
    names = list(sql.scalars(sa.select(catalogs.c.name).order_by(catalogs.c.name)))
    return names, sorted({key for key in referenced_blobs(sql) if not has(key)})


def _drop_outdated(folder: Path, source: Blobs, scratch: Path) -> None:
    """Blobs that are gone from the source, unless the backup's records still name them."""
    kept, has = FolderBlobs(folder / BLOBS_FOLDER), holdings(source)
    if gone := {key for key, _ in kept.list("") if not has(key)}:
        with _snapshot(folder / RECORDS_FILE, scratch) as sql:
            gone.difference_update(referenced_blobs(sql))
    for key in gone:
        kept.delete(key)


def _require_empty(sql: sa.Connection) -> None:
    """Every deployment that has run has the catalog "default", which may be there if unused."""
    others = sa.select(catalogs.c.name).where(catalogs.c.name != DEFAULT)
    for query in (others, *(sa.select(t.c.catalog) for t in _by_catalog("catalog", "triplets"))):
        if (name := sql.scalar(query.limit(1))) is not None:
            raise FailedPrecondition(
                f"this deployment has the catalog {name!r}, and a restore never overwrites: "
                "restore into a new home or database"
            )
    if sql.scalar(sa.select(outbox.c.id).limit(1)) is not None:
        raise FailedPrecondition("this deployment is still deleting a catalog; let it finish first")


def _by_catalog(*owners: str) -> list[sa.Table]:
    return [table for owner in owners for table in tables_of(owner) if "catalog" in table.c]
