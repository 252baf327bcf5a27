"""Writes the migration that takes an owner's released tables to its `tables.py`."""

import argparse
import subprocess
import sys
from importlib import import_module
from typing import Literal

import sqlalchemy as sa
from alembic.autogenerate import produce_migrations, render_python_code
from alembic.runtime.migration import MigrationContext

from likewise_runtime.storage.schema import migrations_folder, upgrade

TEMPLATE = '''"""{summary}"""

import sqlalchemy as sa
from alembic import op

revision = "{number:04}"
down_revision = {previous}


def upgrade() -> None:
    {steps}
'''


def _item(kind: str, item: object, _: object) -> str | Literal[False]:
    """SQLite would spell a Boolean default as 0 or 1, which PostgreSQL refuses."""
    value = getattr(item, "arg", None)
    if kind == "server_default" and isinstance(value, sa.True_ | sa.False_):
        return f"sa.{value}()"
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("owner", help='a service, or "runtime"')
    parser.add_argument("summary", nargs="?", default="initial tables")
    parser.add_argument("--redo", action="store_true", help="replace the last, unreleased one")
    arguments = parser.parse_args()
    metadata = import_module(f"likewise_{arguments.owner}.tables").metadata
    folder = migrations_folder(arguments.owner)
    folder.mkdir(exist_ok=True)
    (folder / "__init__.py").touch()
    earlier = sorted(folder.glob("m[0-9]*.py"))
    if arguments.redo and earlier:
        earlier.pop().unlink()
    with sa.create_engine("sqlite://").begin() as sql:
        upgrade(sql, arguments.owner)
        options = {"version_table": f"alembic_{arguments.owner}"}
        changes = produce_migrations(MigrationContext.configure(sql, opts=options), metadata)
    code = render_python_code(changes.upgrade_ops, render_as_batch=bool(earlier), render_item=_item)
    lines = code.splitlines()
    number = len(earlier) + 1
    path = folder / f"m{number:04}_{arguments.summary.lower().replace(' ', '_')}.py"
    path.write_text(
        TEMPLATE.format(
            summary=f"{arguments.summary.capitalize()}.",
            number=number,
            previous=f'"{number - 1:04}"' if earlier else None,
            steps="\n".join(line for line in lines if "###" not in line).strip(),
        )
    )
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", path], check=True)


if __name__ == "__main__":
    main()
