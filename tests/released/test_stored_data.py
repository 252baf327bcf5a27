"""Today's code opens what the released code wrote, finds it whole, and carries on."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest
from click.testing import CliRunner

from likewise import Client, LikewiseError
from likewise.v1.catalog_pb2 import StoreExport
from likewise.v1.triplets_pb2 import CHOICE_A, AnswerQuestionRequest
from likewise_catalog import catalogs
from likewise_cli.main import cli
from likewise_cli.system import System
from likewise_domain.pretrained import model_folder
from likewise_gateway.keyring import Keyring
from likewise_runtime.rpc.caller import Unauthenticated
from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import open_records
from likewise_runtime.storage.schema import migrate
from likewise_runtime.transaction import Transaction
from tests.released import shop
from tests.released.contents import contents, inferences, known_part, plain
from tests.text_model import tiny_text_model

pytestmark = pytest.mark.programs

ADMIN_KEY = "the-admin-key-of-the-released-home"
PLACES = ["sqlite-home", "sqlite-backup", "postgres-home", "postgres-backup"]


def command(settings, *arguments):
    variables = {f"LIKEWISE_{name.upper()}": str(value) for name, value in settings.items()}
    result = CliRunner().invoke(cli, [*map(str, arguments)], env=variables, catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def written(release, tmp_path_factory):
    """A home and its backup, with what the released client read there. Tests change neither."""
    folder = Path(os.environ.get("LIKEWISE_TEST_RELEASED") or tmp_path_factory.mktemp("released"))
    home, backup, seen = folder / "home", folder / "backup", folder / "seen.json"
    settings = {"admin_key": ADMIN_KEY, "rate_limit": 0, "text_model": str(folder / "text-model")}
    if not seen.exists():
        # The released code's own download needs more of a model hub than some mirrors offer.
        model_folder("facebook/dinov2-small")
        tiny_text_model(folder / "text-model")
        printed = release.python("-m", "tests.released.writer", home=home, **settings)
        release.python("-m", "likewise_cli", "backup", backup, home=home)
        seen.write_text(printed)
    return SimpleNamespace(
        settings=settings, home=home, backup=backup, **json.loads(seen.read_text())
    )


@pytest.fixture(scope="module")
def on_postgres(release, written, new_stores, tmp_path_factory):
    """The same, after the released code has moved it to PostgreSQL and backed that up."""
    folder = tmp_path_factory.mktemp("released-postgres")
    settings = {"home": folder / "home", **new_stores(), "blob_url": ""}
    release.python("-m", "likewise_cli", "restore", written.backup, **settings)
    release.python("-m", "likewise_cli", "backup", folder / "backup", **settings)
    return settings, folder / "backup"


@pytest.fixture(scope="module", params=PLACES)
def opened(request, written, tmp_path_factory):
    """Today's services on that data. The tests below run in order on each."""
    database, kind = request.param.split("-")
    home, backup = tmp_path_factory.mktemp("opened") / "home", written.backup
    if database == "postgres":
        settings, backup = request.getfixturevalue("on_postgres")
    if kind == "backup":
        stores = request.getfixturevalue("new_stores")() if database == "postgres" else {}
        settings = {"home": home, **stores, "blob_url": ""}
        command(settings, "restore", backup)
    elif database == "sqlite":
        settings = {"home": shutil.copytree(written.home, home)}
    with (
        System(Settings(**settings, **written.settings)) as system,
        Client(system.address, catalog="shop", api_key=ADMIN_KEY) as client,
    ):
        for catalog in written.contents:
            client.using(catalog=catalog).operations.settle()
        yield SimpleNamespace(settings=settings, client=client)


def test_the_released_home_holds_what_these_tests_are_about(written):
    everyday, rare = written.contents["shop"], written.contents["rare"]
    assert len(everyday["items"]) == 37
    assert len(everyday["answers of colour"]) == 53
    assert len(everyday["edits of default"]) == 8
    assert all(everyday[part] for part in ("changes of default", "suggestions", "imports"))
    live = [
        metric["method"]
        for catalog, lens in ((everyday, "colour"), (rare, "default"), (rare, "network"))
        for metric in catalog[f"metrics of {lens}"]
        if metric["live"]
    ]
    assert live == ["default", "finetune", "resnet20"]
    with closing(sqlite3.connect(written.backup / "records.sqlite")) as sql:
        topics = {topic for (topic,) in sql.execute("SELECT topic FROM outbox")}
    assert topics == {
        *("items.stored", "items.deleted", "items.embedded", "items.indexed", "index.switched"),
        *("tags.changed", "lens.created", "answers.recorded", "metric.promoted", "tree.edited"),
        "catalog.deleted",
    }


@pytest.mark.parametrize("catalog", ["shop", "rare"])
def test_everything_is_there_unchanged(written, opened, catalog):
    then = written.contents[catalog]
    now = contents(opened.client.using(catalog=catalog), written.export_id * (catalog == "shop"))
    for part, expected in then.items():
        assert known_part(now[part], expected) == expected, part


@pytest.mark.parametrize("catalog", ["shop", "rare"])
def test_stored_models_say_the_same_of_a_new_photo(written, opened, catalog):
    now = inferences(opened.client.using(catalog=catalog))
    for part, expected in written.inferences[catalog].items():
        tolerance = 0.05 * max(expected.values())
        assert now[part] == pytest.approx(expected, abs=tolerance), part


def test_keys_and_sessions_allow_what_they_did(written, opened):
    assert known_part(plain(opened.client.keys.list()), written.keys) == written.keys
    for kind in ("key", "session"):
        client = opened.client.using(api_key=written.secrets[kind])
        assert [catalog.name for catalog in client.catalogs.list()] == ["shop"]
        with pytest.raises(LikewiseError) as refusal:
            client.items.delete(["007"])
        assert refusal.value.code == grpc.StatusCode.PERMISSION_DENIED
    with pytest.raises(LikewiseError) as refusal:
        opened.client.using(api_key=written.secrets["revoked"]).catalogs.get()
    assert refusal.value.code == grpc.StatusCode.UNAUTHENTICATED


def test_a_released_key_ends_with_its_catalog(written, tmp_path):
    for file in written.home.glob("records.*"):
        shutil.copy(file, tmp_path)
    with closing(open_records(Settings(home=tmp_path))) as records:
        migrate(records)
        assert Keyring(records, ADMIN_KEY).caller(written.secrets["key"]).reaches(["shop"])
        with records.write() as sql:
            catalogs.delete(Transaction(sql, "catalog"), "shop")
        for kind in ("key", "session"):
            with pytest.raises(Unauthenticated, match="catalog was deleted"):
                Keyring(records, ADMIN_KEY).caller(written.secrets[kind])


def test_interrupted_work_is_finished(written, opened):
    client = opened.client.using(catalog="busy")
    for operation_id in written.busy["operations"]:
        client.operations.wait(client.operations.get(operation_id))
    client.operations.settle()
    client.using(catalog="doomed").operations.settle()

    stored = sorted({*shop.ids(0, 1), *shop.ids(2)[:3], *shop.ids(3)[:2]} - {"bars-blue-1"})
    assert [item.id for item in client.items.all()] == stored
    for of_lens in (client, client.using(lens="late")):
        assert of_lens.search.vectors()[0] == sorted(of_lens.tree.items()) == stored
    assert client.search.index().metric_version == client.tree.get().metric_version == 1
    (late,) = (node for node in client.tree.nodes() if node.name == "Late")
    assert {"disc-red-0", "disc-green-0"} <= set(client.tree.items(late.id))
    assert "colour:red" in {tag.tag for tag in client.tags.of_item("disc-red-3")}
    assert "late" in {summary.tag for summary in client.tags.summaries()}

    question_id, answer_id = written.busy["answered"]
    retry = AnswerQuestionRequest(question_id=question_id, choice=CHOICE_A, request_id="retried")
    assert client.rpc.triplets.AnswerQuestion(retry).answer.id == answer_id
    assert client.answers.give(written.busy["unanswered"], "b").annotator == "second"


def test_released_indexes_take_filters(opened):
    client = opened.client
    client.items.patch({"bars-red-0": {"price": 5}, "disc-red-1": {"price": 5}})
    client.operations.settle(["search"])
    for of_lens in (client, client.using(lens="colour")):
        (found,) = of_lens.search.similar("disc-red-0", filter="category = Bars AND price < 9")
        assert found.item_id == "bars-red-0"


def test_the_shop_carries_on(written, opened):
    client, colour = opened.client, opened.client.using(lens="colour")
    then = written.contents["shop"]
    client.items.ingest([shop.product("disc-red-7", tagged=False)])
    for question in colour.answers.questions(2, "later"):
        colour.answers.give(question.id, "a")
    colour.operations.wait(colour.metrics.train(promote=True))
    client.operations.settle()

    assert len(list(colour.answers.all(retracted=True))) == len(then["answers of colour"]) + 2
    version = colour.metrics.live().version
    assert version > then["index of colour"]["metricVersion"]
    assert colour.search.index().metric_version == colour.tree.get().metric_version == version
    assert all("-red-" in match.item_id for match in colour.search.similar("disc-red-7", 5))
    assert {"shape:disc", "colour:red"} <= {tag.tag for tag in client.tags.of_item("disc-red-7")}
    assert "disc-red-7" in client.tree.paths(["disc-red-7"])

    assert client.tree.undo().description == then["edits of default"][0]["description"]
    client.operations.wait(client.tree.build())
    assert {"Picks", "Merged"} <= {node.name for node in client.tree.nodes()}
    export = client.operations.result(client.feeds.export_store(), StoreExport)
    # The release kept no variant options, without which Shopify could delete variants.
    assert export.changed_count == 0 and "import a fresh export" in export.warnings[0]
    assert [source.name for source in client.sources.all()] == ["store"]
    again = client.feeds.import_upload(shop.upload_feed(client, shop.ids(0)), source="store")
    client.operations.wait(again)
    assert (next(client.feeds.imports()).unchanged, client.catalogs.get().item_count) == (9, 38)
    export = client.operations.result(client.feeds.export_store(), StoreExport)
    assert b"\ndisc-red-0,,,M," in b"".join(client.feeds.download_export(export.id))
    client.operations.settle()
    command(opened.settings, "doctor")


def test_the_released_client_does_every_job_on_todays_server(release, system):
    seen = json.loads(release.python("-m", "tests.released.writer", system.address, ""))
    with Client(system.address, catalog="old-client") as client:
        now = contents(client, seen["export_id"])
        client.catalogs.delete(client.catalog)
    assert len(seen["contents"]["answers of colour"]) == 53
    assert "Picks" in seen["contents"]["store export"]
    for part, expected in seen["contents"].items():
        assert known_part(now[part], expected) == expected, part
