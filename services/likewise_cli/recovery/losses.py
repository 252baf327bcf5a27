"""What an earlier backup would lose by being brought up to date."""

import sqlite3
from contextlib import closing
from pathlib import Path

from likewise_cli.recovery.backups import MARKER, existing_records
from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import RECORDS_FILE
from likewise_runtime.storage.schema import require_current

_STOCKED = "SELECT name FROM catalogs WHERE item_count > 0"


def catalogs_only_in(folder: Path, settings: Settings) -> list[str]:
    """Those that the deployment lacks, or has without any item."""
    if not (folder / MARKER).exists():
        return []
    address = f"{(folder / RECORDS_FILE).as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as earlier:
            saved = {name for (name,) in earlier.execute(_STOCKED)}
    except sqlite3.DatabaseError:
        # Unfinished or damaged, it has nothing to lose.
        return []
    with closing(existing_records(settings)) as records, records.read() as sql:
        require_current(sql)
        return sorted(saved - set(sql.exec_driver_sql(_STOCKED).scalars()))
