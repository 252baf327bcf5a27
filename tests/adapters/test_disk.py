"""Disk space comes back, and a disk without any says so."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import grpc
import numpy as np
import pytest
import sqlalchemy as sa

from likewise import Client, NewItem
from likewise.v1.catalog_pb2 import ImageInput, UploadImageRequest
from likewise_cli.home import services_of
from likewise_cli.system import System
from likewise_embedding.tables import computed_features
from likewise_runtime.errors import status_of
from likewise_runtime.events import consumer
from likewise_runtime.events.topics import Topic
from likewise_runtime.operations import worker
from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import RECORDS_FILE, open_blobs, open_records
from likewise_runtime.storage.records import SqliteRecords
from likewise_runtime.storage.schema import migrate
from likewise_runtime.tables import replies
from likewise_search import indexer, indexes
from tests.cluster.test_recovery import run
from tests.eventful import emit, replica, until
from tests.photos import photo, products


def fill(records):
    row = {"catalog": "c", "request_type": "t", "digest": "", "reply": b"x" * 1000}
    with records.write() as sql:
        rows = [row | {"request_id": str(n), "created": n % 10} for n in range(4000)]
        sql.execute(replies.insert(), rows)


def delete_most(records):
    with records.write() as sql:
        sql.execute(replies.delete().where(replies.c.created > 0))


def pages_of(sql):
    return sql.exec_driver_sql("PRAGMA page_count").scalar()


def test_rewriting_gives_back_the_space_of_deleted_rows(records):
    empty = records.size()
    fill(records)
    full = records.size()
    delete_most(records)
    records.rewrite([replies])
    assert records.size() - empty < 0.2 * (full - empty)
    with records.read() as sql:
        assert sql.scalar(sa.select(sa.func.count()).select_from(replies)) == 400


@pytest.mark.parametrize("of_the_first_release", [False, True])
def test_sqlite_shrinks_by_itself(tmp_path, of_the_first_release):
    file = tmp_path / RECORDS_FILE
    if of_the_first_release:
        with closing(sqlite3.connect(file)) as earlier:
            earlier.execute("PRAGMA journal_mode = WAL")
    with System(Settings(home=tmp_path)) as system:
        with system.records.read() as sql:
            empty = pages_of(sql)
        fill(system.records)
        with system.records.read() as sql:
            full = pages_of(sql)
        delete_most(system.records)
    assert file.stat().st_size / 4096 - empty < 0.4 * (full - empty)


def test_tidy_frees_what_deleted_items_took_and_the_rest_still_works(settings):
    settings = settings.model_copy(update={"word_model": "off", "lease_seconds": 30})
    blobs, items = open_blobs(settings), products(3)
    kept = [item.id for item in items[::9]]
    with services_of(settings) as address, Client(address) as client:
        client.items.ingest(items)
        client.operations.settle()
        before = dict(zip(*client.search.vectors(), strict=True))
        client.items.delete([item.id for item in items if item.id not in kept])
        promised = client.rpc.catalog.UploadImage(UploadImageRequest(data=photo(seed=99))).hash
        client.operations.settle()

        sizes = json.loads(run(settings, "tidy", "--json").stdout)
        assert sizes["after"]["blobs"] < 0.25 * sizes["before"]["blobs"]
        assert len(list(blobs.list("catalogs/default/catalog/originals"))) == len(kept) + 1
        with closing(open_records(settings)) as records, records.read() as sql:
            assert len(sql.execute(sa.select(computed_features)).all()) == len(kept)
        ids, vectors = client.search.vectors()
        assert ids == sorted(kept)
        assert vectors == pytest.approx(np.stack([before[item] for item in ids]), abs=1e-5)

        client.items.ingest([items[1], NewItem("late", [ImageInput(hash=promised)])])
        client.operations.settle()
        assert client.search.similar(items[1].images[0], 1)[0].item_id == items[1].id
        assert client.items.image(promised).data


def test_a_new_graph_keeps_the_vectors_where_they_are(settings, monkeypatch):
    monkeypatch.setattr(indexer, "GRAPH_FROM_POINTS", 1)
    settings = settings.model_copy(update={"word_model": "off", "lease_seconds": 30})
    blobs, items = open_blobs(settings), products(2)
    with services_of(settings) as address, Client(address) as client:
        for some in (items[:6], items[6:]):
            client.items.ingest(some)
            client.operations.settle()
        with closing(open_records(settings)) as records, records.read() as sql:
            assert indexes.live(sql, "default", "default").built_count == len(items)
        ids, vectors = client.search.vectors()
        assert blobs.size("catalogs/default/search") < 1.2 * vectors.astype(np.float16).nbytes

        run(settings, "tidy")
        assert np.array_equal(client.search.vectors()[1], vectors)
        nearest = np.linalg.norm(vectors - vectors[0], axis=1).argsort()[1:4]
        assert [m.item_id for m in client.search.similar(ids[0], 3)] == [ids[n] for n in nearest]


def test_a_killed_restore_leaves_no_copy_behind(tmp_path):
    with System(Settings(home=tmp_path / "old")):
        pass
    home = tmp_path / "new"
    (home / ".scratch-of-an-earlier-run").mkdir(parents=True)
    script = (
        "import os, sys; from pathlib import Path; from likewise_cli.recovery import backups;"
        "backups.copy_blobs = lambda *_: os.kill(os.getpid(), 9);"
        "backups.restore(backups.Settings(home=sys.argv[2]), Path(sys.argv[1]))"
    )
    killed = subprocess.run([sys.executable, "-c", script, tmp_path / "old", home], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert {path.name.partition("-")[0] for path in home.iterdir()} == {RECORDS_FILE, "owner.lock"}


def test_a_full_disk_says_so(tmp_path):
    with pytest.raises(OSError, match="No space") as of_a_file:
        Path("/dev/full").write_bytes(b"x")
    with closing(SqliteRecords(tmp_path / RECORDS_FILE)) as records:
        with records.write() as sql:
            replies.create(sql)
            sql.exec_driver_sql("PRAGMA max_page_count = 20")
        with pytest.raises(sa.exc.OperationalError) as of_the_database:
            fill(records)
    for caught in (of_a_file, of_the_database):
        code, message = status_of(caught.value)
        assert code == grpc.StatusCode.RESOURCE_EXHAUSTED and "the disk is full" in message


def test_background_work_waits_out_a_full_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(consumer, "MOST_FAILURES", 1)
    monkeypatch.setattr(worker, "_FULL_DISK_RETRY_S", 0)
    settings, places = Settings(home=tmp_path), {}

    def write(name):
        places.setdefault(name, [tmp_path / name, Path("/dev/full")]).pop().write_bytes(b"x")

    with closing(open_records(settings)) as records:
        migrate(records)
        emit(records, Topic.ITEMS_STORED)
    handlers, jobs = {Topic.ITEMS_STORED: lambda _: write("event")}, {"fit": lambda _: write("job")}
    with replica(settings, "embedding", lambda _: handlers, jobs) as context:
        with context.write() as tx:
            tx.schedule("fit", "shop")
        until(lambda: (tmp_path / "event").exists() and (tmp_path / "job").exists())
