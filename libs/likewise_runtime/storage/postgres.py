"""Records in PostgreSQL, with the guarantees that services have from SQLite."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from sqlalchemy.dialects.postgresql.base import PGDDLCompiler

from likewise_runtime.errors import (
    DISK_FULL,
    Aborted,
    InvalidArgument,
    ResourceExhausted,
    ServiceError,
    Unavailable,
)
from likewise_runtime.storage.records import WRITE_WAIT_S, Records, lock_number

# Each side notices within half a minute that the other's machine is gone, which frees its locks.
_CLIENT = {
    "application_name": "likewise",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
_SESSION = """
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET jit = off; SET client_encoding = 'UTF8';
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'
"""
_IS_HALF_EMPTY = """
    SELECT pg_table_size('{name}') > 65536 + 2 * coalesce(sum(pg_column_size(whole.*) + 8), 0)
    FROM {name} AS whole
"""
_WRITE_LIMITS = [
    sa.func.set_config(limit, f"{WRITE_WAIT_S}s", sa.true())
    for limit in ("lock_timeout", "idle_in_transaction_session_timeout")
]


class _Held(threading.local):
    """The connection on which a thread holds locks."""

    sql: sa.Connection | None = None


class PostgresRecords(Records):
    """Owners and locks are advisory locks, so a pooler in between must keep whole sessions."""

    def __init__(self, url: str) -> None:
        try:
            parsed = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            parsed = None
        if parsed is None or parsed.get_backend_name() not in ("postgresql", "postgres"):
            raise InvalidArgument(
                "LIKEWISE_DATABASE_URL must look like postgresql://USER:PASSWORD@HOST/DATABASE"
            )
        engine = sa.create_engine(
            parsed.set(drivername="postgresql+psycopg", query={**_CLIENT, **parsed.query}),
            isolation_level="READ COMMITTED",
            pool_size=5,
            max_overflow=25,
            pool_pre_ping=True,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        _order_text_by_bytes(engine.dialect)
        sa.event.listen(engine, "connect", _configure)
        super().__init__(engine)
        self._held = _Held()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with _translated(), self.engine.connect() as sql:
            yield sql.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)

    @contextmanager
    def write(self, owner: str = "", *, lazy: bool = False) -> Iterator[sa.Connection]:
        """Under a lock it uses the lock's connection, so one who has lost a lock cannot write."""
        turn = [sa.func.pg_advisory_xact_lock(lock_number("", owner))] if owner else []
        queue = self._turn_to_write(owner) if owner else nullcontext()
        with queue, self._connection() as sql, sql.begin():
            sql.execute(sa.select(*_WRITE_LIMITS, *turn))
            yield sql

    @contextmanager
    def lock(self, *name: str, shared: bool = False) -> Iterator[None]:
        number, mode = lock_number(*name), "_shared" if shared else ""
        with nullcontext() if shared else self._thread_lock(*name), self._connection() as sql:
            with sql.begin():
                sql.execute(sa.select(getattr(sa.func, f"pg_advisory_lock{mode}")(number)))
            outer, self._held.sql = self._held.sql, sql
            try:
                yield
            finally:
                self._held.sql = outer
                _release(sql, getattr(sa.func, f"pg_advisory_unlock{mode}")(number))

    def size(self) -> int:
        with self.read() as sql:
            return int(sql.scalar(sa.select(sa.func.pg_database_size(sa.func.current_database()))))

    def shrink(self) -> None:
        """The server's own autovacuum makes free space usable again."""

    def rewrite(self, tables: Iterable[sa.Table]) -> None:
        """Only tables that are half empty, since each is locked against readers too."""
        with _translated(), self.engine.connect() as sql:
            sql.execution_options(isolation_level="AUTOCOMMIT")
            sql.detach()
            sql.exec_driver_sql("SET lock_timeout = '10s'")
            for table in tables:
                name = sql.dialect.identifier_preparer.format_table(table)
                if sql.exec_driver_sql(_IS_HALF_EMPTY.format(name=name)).scalar():
                    sql.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {name}")

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        held = self._held.sql
        # SQLAlchemy would quietly connect again, to a session that has none of the locks.
        if held is not None and held.invalidated:
            raise Unavailable("the connection to PostgreSQL was lost, and a lock with it")
        with _translated(), self.engine.connect() if held is None else nullcontext(held) as sql:
            yield sql


def _release(sql: sa.Connection, unlock: sa.ColumnElement[Any]) -> None:
    if sql.invalidated:
        return
    try:
        with sql.begin():
            sql.execute(sa.select(unlock))
    except sa.exc.DBAPIError:
        with suppress(sa.exc.SQLAlchemyError):
            sql.invalidate()


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise Unavailable("every connection to PostgreSQL is in use") from error
    except sa.exc.DBAPIError as error:
        if (known := _meaning(error)) is None:
            raise
        raise known from error


def _meaning(error: sa.exc.DBAPIError) -> ServiceError | None:
    cause = " ".join(str(error.orig).split("\n")[0].split())
    if isinstance(error.orig, psycopg.DataError | psycopg.errors.ProgramLimitExceeded):
        return InvalidArgument(f"a value cannot be stored: {cause}")
    if isinstance(error.orig, psycopg.errors.DiskFull):
        return ResourceExhausted(f"{DISK_FULL} on the PostgreSQL server: {cause}")
    if isinstance(error.orig, psycopg.errors.DeadlockDetected):
        return Aborted(f"PostgreSQL gave up a transaction: {cause}")
    # A primary that has just become a standby refuses writes until its address has moved.
    outage = psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction
    if error.connection_invalidated or isinstance(error.orig, outage):
        return Unavailable(f"PostgreSQL is not available: {cause}")
    return None


class _Number(Loader):
    """Sums and averages come as SQLite gives them, not as Decimal."""

    def load(self, data: Buffer) -> int | float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


def _configure(connection: psycopg.Connection[Any], _record: object) -> None:
    connection.adapters.register_loader("numeric", _Number)
    connection.execute(_SESSION)
    connection.commit()


def _order_text_by_bytes(dialect: sa.Dialect) -> None:
    """Pages and samples then come in the same order on any server, whatever its locale."""
    statements: Any = dialect.statement_compiler

    class Definitions(PGDDLCompiler):
        def get_column_specification(self, column: sa.Column[Any], **options: Any) -> str:
            plain: str = super().get_column_specification(column, **options)  # type: ignore[no-untyped-call]
            return f'{plain} COLLATE "C"' if isinstance(column.type, sa.String) else plain

    # That collation knows the case of ASCII letters only.
    class Statements(statements):  # type: ignore[misc]
        def visit_ilike_case_insensitive_operand(self, operand: Any, **options: Any) -> str:
            return f'({self.process(operand.element, **options)} COLLATE "und-x-icu")'

    dialect.ddl_compiler, dialect.statement_compiler = Definitions, Statements
