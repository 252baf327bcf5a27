"""The SQL database: snapshots to read from, and transactions that are on disk once committed."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from likewise_runtime.errors import Unavailable

T = TypeVar("T")

_WRITE_WAIT_S = 120


class Records:
    def __init__(self, file: Path) -> None:
        self.engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(file)),
            pool_size=16,
            max_overflow=-1,
            connect_args={"timeout": _WRITE_WAIT_S, "isolation_level": None},
        )
        sa.event.listen(self.engine, "connect", _configure_sqlite)
        # SQLite has one writer. Queueing here is quicker than its own sleep-and-retry.
        self._writer = threading.Lock()
        self._changed = threading.Condition()
        self._changes = 0

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """One consistent snapshot."""
        with self.engine.connect() as sql:
            sql.exec_driver_sql("BEGIN")
            yield sql

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """Commits on success. Other writers wait, so do no slow work and call no RPC inside."""
        if not self._writer.acquire(timeout=_WRITE_WAIT_S):
            raise Unavailable("the database has been busy for too long")
        try:
            with self.engine.begin() as sql:
                sql.exec_driver_sql("BEGIN IMMEDIATE")
                yield sql
        finally:
            self._writer.release()

    @property
    def changes(self) -> int:
        """Counts the calls of `announce`."""
        return self._changes

    def announce(self) -> None:
        """Wakes this process's workers: there is new work, or work has ended."""
        with self._changed:
            self._changes += 1
            self._changed.notify_all()

    def wait(self, seen: int, timeout: float) -> None:
        """Sleeps until `changes` is no longer `seen`."""
        with self._changed:
            self._changed.wait_for(lambda: self._changes != seen, timeout)

    def close(self) -> None:
        self.engine.dispose()


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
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
