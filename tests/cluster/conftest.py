from contextlib import closing

import pytest

from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import open_records
from likewise_runtime.storage.schema import upgrade


@pytest.fixture
def settings(new_stores, tmp_path):
    """Empty stores, without services."""
    return Settings(home=tmp_path / "home", lease_seconds=2, **new_stores())


@pytest.fixture
def records(settings):
    with closing(open_records(settings)) as opened:
        with opened.write() as sql:
            upgrade(sql, "runtime")
        yield opened
