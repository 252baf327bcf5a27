"""A command that cannot be undone says what it will do, and asks only at a terminal."""

import os
import pty
import subprocess
import sys

from likewise import NewItem
from likewise_cli.system import System
from likewise_runtime.settings import Settings
from tests.cluster.test_recovery import run
from tests.photos import photo


def at_a_terminal(client, typed, *arguments):
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    target = ["--server", client.address, "--catalog", client.catalog]
    command = [sys.executable, "-m", "likewise_cli", *target, *arguments]
    code = subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, check=False)
    shown = os.read(ours, 4096).decode()
    for descriptor in (ours, theirs):
        os.close(descriptor)
    return code.returncode, shown


def test_deleting_items_asks_a_person_and_tells_a_script(client, likewise):
    client.items.ingest([NewItem(name, [photo()]) for name in "abc"])
    code, shown = at_a_terminal(client, b"n\n", "items", "delete", "a", "b")
    assert code == 1 and "This deletes 2 of the 3 items" in shown
    assert likewise("items", "delete", "a", "unknown").exit_code == 1
    assert client.catalogs.get().item_count == 3
    assert "This deletes 1 of the 3 items" in likewise("items", "delete", "a").stderr
    assert client.catalogs.get().item_count == 2


def test_an_import_of_places_says_how_many_decisions_it_overrules(stocked, likewise, tmp_path):
    stocked.sorting.import_placements([("disc-red-0", ["Discs"]), ("disc-red-1", ["Discs"])])
    file = tmp_path / "places.csv"
    file.write_text("id,category\ndisc-red-0,Red\ndisc-red-1,Discs\ndisc-red-2,Red\n")
    assert "This moves 1 of the" in likewise("sort", "import", file).stderr


def test_a_backup_names_the_catalogs_that_it_is_about_to_lose(tmp_path):
    settings = Settings(home=tmp_path / "home")
    with System(settings) as system:
        with system.records.write() as sql:
            sql.exec_driver_sql("UPDATE catalogs SET item_count = 1")
        for _ in range(2):
            assert not run(settings, "backup", tmp_path / "backup").stderr
        with system.records.write() as sql:
            sql.exec_driver_sql("UPDATE catalogs SET item_count = 0")
        assert "which are gone: default" in run(settings, "backup", tmp_path / "backup").stderr
