"""Backup, restore and doctor, as an operator runs them."""

import json
import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest
from click.testing import CliRunner

from likewise import Client
from likewise_cli.cluster.processes import free_port
from likewise_cli.main import cli
from likewise_cli.system import System
from likewise_runtime.rpc.peers import EVERY_SERVICE
from likewise_runtime.settings import Settings
from tests.answering import simulated
from tests.photos import products


def run(settings, *arguments, code=0):
    chosen = {f"LIKEWISE_{n.upper()}": str(getattr(settings, n)) for n in settings.model_fields_set}
    result = CliRunner().invoke(cli, [*map(str, arguments)], env=chosen, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def troubles(settings, *options):
    findings = json.loads(run(settings, "doctor", "--json", *options, code=1).stdout)
    return [
        f"{finding['subject']}: {finding['detail']}" for finding in findings if not finding["ok"]
    ]


@contextmanager
def shop(settings):
    with System(settings) as system, Client(system.address, catalog="shop") as client:
        yield client


def everything(client):
    client.operations.settle()
    ids, vectors = client.search.vectors()
    item = client.items.get("disc-red-0")
    return {
        "items": list(client.items.all()),
        "image": client.items.image(item.image_hashes[0]),
        "answers": list(client.answers.all()),
        "metric": client.metrics.live(),
        "vectors": (ids, vectors.tolist()),
        "similar": [m.item_id for m in client.search.similar(item.id, tags=["colour:blue"])],
        "tree": client.tree.export(),
        "edits": list(client.tree.edits()),
        "tags": list(client.tags.export()),
    }


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A home with every kind of data, what it showed, and a backup made while it ran."""
    folder = tmp_path_factory.mktemp("recovery")
    settings = Settings(home=folder / "home")
    with shop(settings) as client:
        client.catalogs.create("shop")
        client.items.ingest(products(tagged=True))
        run(settings, "backup", folder / "backup")
        client.answers.add(simulated(30))
        client.operations.settle()
        client.operations.wait(client.metrics.train(promote=True))
        client.operations.settle()
        client.tree.rename("root", "Études")
        client.items.accept_tag("sale", ["disc-red-0"])
        shown = everything(client)
        run(settings, "backup", folder / "backup")
    return settings.home, shown, folder / "backup"


@pytest.fixture
def copy(original, tmp_path):
    return Settings(home=shutil.copytree(original[0], tmp_path / "copy"))


def test_a_backup_restores_everything_and_never_over_data(original, tmp_path):
    _, shown, backup = original
    settings = Settings(home=tmp_path / "new")
    assert "Restored default, shop" in run(settings, "restore", backup).stdout
    with shop(settings) as client:
        assert everything(client) == shown
    run(settings, "doctor")
    assert "never overwrites" in run(settings, "restore", backup, code=1).stderr


@pytest.mark.programs
def test_a_home_moves_into_a_cluster_and_back(original, settings, tmp_path):
    home, shown, _ = original
    with shop(settings) as client:
        run(settings, "restore", home)
        assert everything(client) == shown
        assert client.answers.add(simulated(5, annotator="later")).imported_count == 5
        later = everything(client)
    assert len({answer.id for answer in later["answers"]}) == 35
    run(settings, "doctor")
    run(settings, "backup", tmp_path / "backup")
    run(back := Settings(home=tmp_path / "back"), "restore", tmp_path / "backup")
    with shop(back) as client:
        assert everything(client) == later


def test_a_repeated_backup_copies_what_is_new_and_drops_what_is_gone(copy, tmp_path):
    def backed_up():
        return json.loads(run(copy, "backup", tmp_path / "backup", "--json").stdout)["new_blobs"]

    (copy.home / "blobs" / "unused").write_text("x")
    assert backed_up() > 72
    (copy.home / "blobs" / "unused").unlink()
    assert backed_up() == 0
    assert not (tmp_path / "backup" / "blobs" / "unused").exists()


def test_wrong_folders_are_refused_and_left_alone(copy, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "records.sqlite").write_text("not a database, but long enough to be taken for one" * 9)
    new = Settings(home=tmp_path / "new")
    assert "neither empty nor" in run(copy, "backup", other, code=1).stderr
    assert "part of what" in run(copy, "backup", copy.home / "blobs" / "b", code=1).stderr
    assert "no Likewise data" in run(new, "backup", tmp_path / "b", code=1).stderr
    assert "neither a finished backup" in run(new, "restore", tmp_path, code=1).stderr
    assert "cannot be read" in run(new, "restore", other, code=1).stderr
    run(copy, "backup", tmp_path / "b", "--server", "127.0.0.1:9", code=2)
    assert [file.name for file in other.iterdir()] == ["records.sqlite"]


def test_a_missing_blob_is_named_and_does_not_stop_a_backup(copy, tmp_path):
    run(copy, "backup", tmp_path / "earlier")
    image = next((copy.home / "blobs").glob("catalogs/shop/catalog/originals/*/*"))
    image.unlink()
    (trouble,) = troubles(copy)
    assert image.name in trouble
    assert image.name in run(copy, "backup", tmp_path / "new", code=3).stderr
    assert (tmp_path / "new" / "records.sqlite").exists()
    run(copy, "backup", tmp_path / "earlier")
    assert (tmp_path / "earlier" / image.relative_to(copy.home)).exists()


def test_doctor_names_and_repairs_items_that_services_lack(copy):
    with closing(sqlite3.connect(copy.home / "records.sqlite")) as sql, sql:
        for table in ("feature_rows", "tagged_items"):
            sql.execute(f"DELETE FROM {table} WHERE item_id = 'bars-red-1'")
    assert troubles(copy, "--repair") == [
        f"catalog shop: {holder} lacks 1 of the items, such as 'bars-red-1'"
        for holder in ("the feature store", "the tagger")
    ]
    with shop(copy) as client:
        client.operations.settle()
    assert "every service has its 36 items" in run(copy, "doctor").stdout


def test_doctor_names_each_unreachable_component_and_no_password(tmp_path, monkeypatch):
    nobody = f"127.0.0.1:{free_port()}"
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{nobody}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    settings = Settings(
        home=tmp_path,
        database_url=f"postgresql://me:hunter2@{nobody}/x",
        redis_url=f"redis://:hunter2@{nobody}",
        blob_url="s3://bucket",
        qdrant_url=f"http://{nobody}",
        torchserve_url=f"http://{nobody}",
        ray_address=f"ray://{nobody}",
        peers=" ".join(f"{name}={nobody}" for name in EVERY_SERVICE),
    )
    found = troubles(settings)
    components = ["database", "blobs", "redis", "qdrant", "torchserve", "ray"]
    services = [f"{name} service" for name in EVERY_SERVICE]
    assert [trouble.split(":")[0] for trouble in found] == components + services
    assert "hunter2" not in str(found)
