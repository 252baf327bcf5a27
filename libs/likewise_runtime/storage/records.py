"""The SQL database: snapshots to read from, and transactions that are on disk once committed."""

import hashlib
import sqlite3
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from likewise_runtime.errors import Unavailable

T = TypeVar("T")

WRITE_WAIT_S = 120
ROWS_PER_WRITE = 250
"""For bulk writes. A person's next question is a write too, and waits for one of these."""
_EVERYONE = "*"
_FREE_SHARE = 0.25
_LEAST_FREE_PAGES = 64
_PAGES_PER_WRITE = 2000
_INCREMENTAL = 2


class Records(ABC):
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self._changed = threading.Condition()
        self._changes: Counter[str] = Counter()
        self._locks: WeakValueDictionary[tuple[str, ...], threading.RLock] = WeakValueDictionary()

    @abstractmethod
    def read(self) -> AbstractContextManager[sa.Connection]:
        """One consistent snapshot."""

    @abstractmethod
    def write(
        self, owner: str = "", *, lazy: bool = False
    ) -> AbstractContextManager[sa.Connection]:
        """Commits on success. The owner's other writers wait, so do no slow work inside.

        Without an owner, only each statement is sure to be atomic. A `lazy` write need not wait for
        the disk: a power cut may undo it, until the next write that is not lazy.
        """

    @abstractmethod
    def lock(self, *name: str, shared: bool = False) -> AbstractContextManager[object]:
        """A re-entrant lock among all who run services on these records. Take it before a write.

        Holders of a `shared` lock need not wait for each other.
        """

    @abstractmethod
    def size(self) -> int:
        """The bytes that it takes on disk."""

    @abstractmethod
    def shrink(self) -> None:
        """Gives back space that has come free, as far as that holds nobody up for long."""

    @abstractmethod
    def rewrite(self, tables: Iterable[sa.Table]) -> None:
        """Gives back all that it can. Writers may have to wait meanwhile."""

    def changes(self, service: str = "") -> int:
        """Counts the announcements that concern a service, or all of them."""
        return self._changes[service] + self._changes[_EVERYONE]

    def announce(self, *services: str) -> None:
        """Wakes these services in this process, or all: there is new work, or work has ended."""
        with self._changed:
            self._changes.update([*services, ""] if services else [_EVERYONE])
            self._changed.notify_all()

    def wait(self, seen: int, timeout: float, service: str = "") -> None:
        """Sleeps until `changes(service)` is no longer `seen`."""
        with self._changed:
            self._changed.wait_for(lambda: self.changes(service) != seen, timeout)

    def close(self) -> None:
        self.engine.dispose()

    def _thread_lock(self, *name: str) -> threading.RLock:
        with self._changed:
            return self._locks.setdefault(name, threading.RLock())

    @contextmanager
    def _turn_to_write(self, owner: str) -> Iterator[None]:
        """Queueing here is quicker than in the database, and takes up no connection."""
        with ExitStack() as turn:
            # Whoever is next holds the door, so that a writer who has just left cannot slip back.
            with _in_time(self._thread_lock("", owner, "door")):
                turn.enter_context(_in_time(self._thread_lock("", owner)))
            yield


@contextmanager
def _in_time(lock: threading.RLock) -> Iterator[None]:
    if not lock.acquire(timeout=WRITE_WAIT_S):
        raise Unavailable("the database has been busy for too long")
    try:
        yield
    finally:
        lock.release()


class SqliteRecords(Records):
    """One process runs the services, and there is one writer whoever the owner is."""

    def __init__(self, file: Path) -> None:
        engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(file)),
            pool_size=16,
            pool_use_lifo=True,
            max_overflow=-1,
            connect_args={"timeout": WRITE_WAIT_S, "isolation_level": None},
        )
        # Many rows in one statement: the driver would hand over the GIL for every row.
        engine.dialect.use_insertmanyvalues_wo_returning = True
        sa.event.listen(engine, "connect", _configure_sqlite)
        super().__init__(engine)
        self._file = file

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self.engine.connect() as sql:
            sql.exec_driver_sql("BEGIN")
            yield sql

    @contextmanager
    def write(self, owner: str = "", *, lazy: bool = False) -> Iterator[sa.Connection]:
        with self._turn_to_write(""), self.engine.begin() as sql:
            if sql.info.get("lazy", False) != lazy:
                sql.exec_driver_sql(f"PRAGMA synchronous = {'NORMAL' if lazy else 'FULL'}")
                sql.info["lazy"] = lazy
            sql.exec_driver_sql("BEGIN IMMEDIATE")
            yield sql

    def lock(self, *name: str, shared: bool = False) -> AbstractContextManager[object]:
        return self._thread_lock(*name)

    def size(self) -> int:
        return sum(part.stat().st_size for part in self._file.parent.glob(f"{self._file.name}*"))

    def shrink(self) -> None:
        with self.read() as sql:
            free, pages, mode = (
                sql.exec_driver_sql(f"PRAGMA {name}").scalar_one()
                for name in ("freelist_count", "page_count", "auto_vacuum")
            )
        if free < max(_LEAST_FREE_PAGES, _FREE_SHARE * pages):
            return
        # A file of the first release can shrink in steps only once it has been rewritten.
        if mode != _INCREMENTAL:
            self.rewrite(())
            return
        for _ in range(0, free, _PAGES_PER_WRITE):
            self._maintain(f"PRAGMA incremental_vacuum({_PAGES_PER_WRITE})")
        self._empty_log()

    def rewrite(self, tables: Iterable[sa.Table]) -> None:
        self._maintain("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
        self._empty_log()

    def _empty_log(self) -> None:
        """Writers wait while it waits for readers, so it soon gives up."""
        self._maintain("PRAGMA busy_timeout = 500; PRAGMA wal_checkpoint(TRUNCATE)")

    def _maintain(self, script: str) -> None:
        connection = sqlite3.connect(self._file, timeout=WRITE_WAIT_S, isolation_level=None)
        with closing(connection), self._turn_to_write(""):
            connection.executescript(script)


def exclude_writers(sql: sa.Connection, owners: Iterable[str]) -> None:
    """Makes these owners' writers wait for this transaction too. Name them in a fixed order."""
    if sql.dialect.name == "postgresql":
        for owner in owners:
            sql.execute(sa.select(sa.func.pg_advisory_xact_lock(lock_number("", owner))))


def unlocked(table: sa.Table, which: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """Those rows that no other transaction is changing. Waiting for one could be a deadlock."""
    chosen = sa.select(table.c.id).where(which).correlate(None)
    return table.c.id.in_(chosen.with_for_update(skip_locked=True))


def lock_number(*name: str) -> sa.BindParameter[int]:
    digest = hashlib.blake2b(repr(name).encode(), digest_size=8).digest()
    return sa.literal(int.from_bytes(digest, signed=True), sa.BigInteger)


def _configure_sqlite(connection: Any, _record: object) -> None:
    # Asked of a file that has tables, this would wait for its writer.
    if connection.execute("PRAGMA page_count").fetchall() == [(0,)]:
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    # Only macOS needs this, to empty the drive's cache too.
    connection.execute("PRAGMA fullfsync = ON")
    # A batch of a large catalog changes a page for each row. It should fit the cache and the log.
    connection.execute("PRAGMA cache_size = -8192")
    connection.execute("PRAGMA wal_autocheckpoint = 4096")
    connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")
    # SQLite's own lower() knows only ASCII; PostgreSQL's knows every letter.
    connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)


def upsert(
    sql: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]], *, keep: bool = False
) -> None:
    """Inserts rows. One whose primary key exists overwrites the old row, unless `keep`."""
    if not rows:
        return
    insert = (sqlite.insert if sql.dialect.name == "sqlite" else postgresql.insert)(table)
    key = [column.name for column in table.primary_key]
    changes = {name: insert.excluded[name] for name in rows[0] if name not in key}
    if keep or not changes:
        sql.execute(insert.on_conflict_do_nothing(), rows)
    else:
        sql.execute(insert.on_conflict_do_update(index_elements=key, set_=changes), rows)


def chunks(values: Iterable[T], size: int = 1000) -> Iterator[list[T]]:
    """Lists short enough for one `IN (...)` or one message."""
    remaining = iter(values)
    while chunk := list(islice(remaining, size)):
        yield chunk
