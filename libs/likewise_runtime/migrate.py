"""Applies one owner's Alembic migrations. Each owner has a history and version table of its own."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from alembic.config import Config
from alembic.runtime.environment import EnvironmentContext
from alembic.runtime.migration import MigrationStep
from alembic.script import ScriptDirectory

from likewise_runtime.errors import FailedPrecondition


def migrations_folder(owner: str) -> Path:
    """`owner` is a service's name, or "runtime"."""
    spec = find_spec(f"likewise_{owner}")
    assert spec and spec.origin
    return Path(spec.origin).parent / "migrations"


def upgrade(sql: sa.Connection, owner: str) -> None:
    folder = migrations_folder(owner)
    scripts = ScriptDirectory(folder, version_locations=[folder])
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
