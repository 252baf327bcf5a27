"""Applies one owner's Alembic migrations. Each owner has a history and version table of its own."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic.config import Config
from alembic.runtime.environment import EnvironmentContext
from alembic.runtime.migration import MigrationContext, MigrationStep
from alembic.script import ScriptDirectory

from likewise.stubs import SERVICES
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.storage.records import Records

OWNERS = ("runtime", *SERVICES, "gateway")
"""Each has a package likewise_OWNER with `tables.py` and `migrations/`."""


def tables_of(owner: str) -> list[sa.Table]:
    metadata: sa.MetaData = import_module(f"likewise_{owner}.tables").metadata
    return metadata.sorted_tables


def migrations_folder(owner: str) -> Path:
    """`owner` is a service's name, or "runtime"."""
    spec = find_spec(f"likewise_{owner}")
    assert spec and spec.origin
    return Path(spec.origin).parent / "migrations"


def migrate(records: Records) -> None:
    """All or nothing. Of replicas that start together one does the work, and the others wait."""
    with records.write("migrations") as sql:
        for owner in OWNERS:
            upgrade(sql, owner)


def revision(sql: sa.Connection, owner: str) -> str | None:
    options = {"version_table": f"alembic_{owner}"}
    return MigrationContext.configure(sql, opts=options).get_current_revision()


def require_current(sql: sa.Connection) -> None:
    """For tools that read the tables without migrating them."""
    for owner in OWNERS:
        found, wanted = revision(sql, owner), _scripts(owner).get_current_head()
        if found != wanted:
            raise FailedPrecondition(
                f"the {owner} tables are {f'in format {found}' if found else 'missing'}, and this "
                f"Likewise reads format {wanted}; use the version that wrote them, or run "
                "`likewise migrate`"
            )


def _scripts(owner: str) -> ScriptDirectory:
    folder = migrations_folder(owner)
    return ScriptDirectory(folder, version_locations=[folder])


def upgrade(sql: sa.Connection, owner: str) -> None:
    scripts = _scripts(owner)
    history = list(scripts.walk_revisions())[::-1]
    revisions = [script.revision for script in history]

    def steps(current: tuple[str, ...], _context: Any) -> list[Any]:
        if current and current[0] not in revisions:
            raise FailedPrecondition(
                f"this data was written by a newer Likewise ({owner} format {current[0]}); "
                "upgrade Likewise to open it"
            )
        first = revisions.index(current[0]) + 1 if current else 0
        return [MigrationStep.upgrade_from_script(scripts.revision_map, s) for s in history[first:]]

    with EnvironmentContext(Config(), scripts, fn=steps) as environment:
        environment.configure(connection=sql, version_table=f"alembic_{owner}")
        environment.run_migrations()
