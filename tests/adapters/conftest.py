"""Each test here runs on both adapters of a pair."""

from contextlib import closing

import pytest

from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import open_records
from likewise_runtime.storage.schema import upgrade


@pytest.fixture(params=["embedded", pytest.param("cluster", marks=pytest.mark.programs)])
def settings(request, tmp_path):
    urls = request.getfixturevalue("new_stores")() if request.param == "cluster" else {}
    return Settings(home=tmp_path / "home", lease_seconds=1, **urls)


@pytest.fixture
def records(settings):
    """With the runtime's tables only."""
    with closing(open_records(settings)) as opened:
        with opened.write() as sql:
            upgrade(sql, "runtime")
        yield opened
