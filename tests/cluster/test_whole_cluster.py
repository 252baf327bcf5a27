"""The main job, and a short chaos run, on what `likewise cluster` starts."""

import csv
import json

import pytest

from benchmarks import chaos
from likewise import Client
from tests.answering import agreement, simulated
from tests.photos import photo_folder, products
from tests.programs import run_likewise

pytestmark = pytest.mark.programs


def test_the_main_job(cluster, tmp_path):
    def likewise(*arguments):
        target = ["--server", cluster.address, "--catalog", "main-job"]
        return run_likewise(tmp_path / "unused", *target, *arguments).stdout

    likewise("run", photo_folder(tmp_path / "photos"), "--no-serve")
    likewise("export", "tree", "--output", tmp_path / "tree.json")
    assert json.loads((tmp_path / "tree.json").read_text())["size"] == 18
    likewise("export", "tags", "--top", "1", "--output", tmp_path / "tags.csv")
    with (tmp_path / "tags.csv").open(encoding="utf-8-sig") as file:
        assert len({row["id"] for row in csv.DictReader(file)}) == 18
    assert "disc/red-0.png" in likewise("similar", tmp_path / "photos/disc/red-0.png")
    assert not (tmp_path / "unused").exists()


def test_answers_teach_the_metric_and_a_deleted_catalog_goes(cluster):
    with Client(cluster.targets["gateway"], catalog="taught") as client:
        client.catalogs.create("taught")
        client.items.ingest(products())
        client.operations.settle()
        before = agreement(client)
        client.answers.add(simulated(120))
        client.operations.settle()
        assert client.tree.get().metric_version == client.metrics.live().version > 0
        assert agreement(client) > before
        client.catalogs.delete("taught")
        client.operations.settle()
        client.catalogs.create("taught")
        assert not list(client.answers.all())
        assert client.search.index().item_count == client.metrics.live().version == 0


def test_a_short_chaos_run(cluster):
    kinds = ["catalog", "search", "postgres", "redis", "flush"]
    report = chaos.run(cluster, len(kinds), seed=1, kinds=kinds)
    assert report.problems == []
    assert len(report.answers_while_down["redis"]) == 5
    assert report.acknowledged["answers"] > 5
    for kind in ("tree edits", "patches", "webhook deliveries"):
        assert report.acknowledged[kind] > 0
