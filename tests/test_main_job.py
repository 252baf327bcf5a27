"""The main job through the command line, in real processes."""

import csv
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from scipy.cluster.hierarchy import is_valid_linkage

from likewise import Client
from tests.photos import SHAPES, photo, photo_folder, products
from tests.programs import run_likewise, serving


def members(node):
    return node.get("items", []) + [i for child in node.get("children", []) for i in members(child)]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A home after `run --no-serve` on 36 photos and a broken one."""
    folder = tmp_path_factory.mktemp("main-job")
    photos = photo_folder(folder / "photos", each=4)
    (photos / "disc" / "cut.png").write_bytes(photo()[:100])
    return folder / "home", run_likewise(folder / "home", "run", photos, "--no-serve", code=3)


def test_a_broken_photo_fails_alone_and_the_summary_counts_the_rest(finished):
    _, done = finished
    assert "disc/cut.png: the image is truncated" in done.stderr
    assert "36 items, 36 searchable" in done.stdout


def test_commands_share_a_home_and_export_every_item(finished, tmp_path):
    home, _ = finished
    files = {"vectors": "v.npz", "tree": "t.json", "linkage": "l.npz", "tags": "t.csv"}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda k: run_likewise(home, "export", k, "-o", tmp_path / files[k]), files))

    ids = sorted(np.load(tmp_path / "v.npz")["ids"])
    tree = json.loads((tmp_path / "t.json").read_text())
    assert len(ids) == tree["size"] == 36
    assert sorted(members(tree)) == sorted(np.load(tmp_path / "l.npz")["ids"]) == ids
    assert is_valid_linkage(np.load(tmp_path / "l.npz")["linkage"])
    for branch in tree["children"]:
        assert len({item.split("/")[0] for item in members(branch)}) == 1
    with (tmp_path / "t.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.reader(file)) == ["id", "tag", "score", "state"]


def test_a_wiped_index_is_rebuilt(finished):
    home, _ = finished
    before = json.loads(run_likewise(home, "similar", "disc/red-0.png", "--json").stdout)
    shutil.rmtree(home / "indexes")
    assert json.loads(run_likewise(home, "similar", "disc/red-0.png", "--json").stdout) == before
    assert before[0]["id"].startswith("disc/")


def test_run_serves_until_it_is_told_to_stop(finished):
    home, _ = finished
    with serving(home, "run", home.parent / "photos") as (process, address, url):
        httpx.get(url, follow_redirects=True, trust_env=False, timeout=60).raise_for_status()
        assert Client(address).catalogs.get().item_count == 36
        assert json.loads(run_likewise(home, "status", "--json").stdout)["items"] == 36
        assert "already runs" in run_likewise(home, "serve", code=1).stderr
        process.terminate()
        assert process.wait() == 3


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "likewise_cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"torch", "scipy", "sqlalchemy", "transformers"}


@pytest.mark.parametrize("count", range(4))
def test_tiny_catalogs_give_a_result_or_a_clear_error(client, likewise, tmp_path, count):
    items = products(1, tagged=True)[:: len(SHAPES)][:count]
    client.items.ingest(items)
    for kind in ("vectors", "tree", "tags", "answers"):
        assert likewise("export", kind, "--output", tmp_path / kind).exit_code == 0
    assert len(np.load(tmp_path / "vectors")["ids"]) == count
    assert sorted(members(json.loads((tmp_path / "tree").read_text()))) == sorted(
        i.id for i in items
    )
    assert json.loads(likewise("status", "--json").stdout)["items"] == count
    (tmp_path / "photo.png").write_bytes(photo())
    assert len(json.loads(likewise("similar", tmp_path / "photo.png", "--json").stdout)) == count

    trained = likewise("train")
    if count < 3:
        assert trained.exit_code == 1
        assert f"needs three items with features, and there are {count}" in trained.stderr
    else:
        assert trained.exit_code == 0
        assert "learned from 3 tagged items" in trained.stdout
        assert "too little to judge" in trained.stdout
    evaluated = likewise("evaluate")
    assert evaluated.exit_code == 0
    assert "version 0 (backbone) is live" in evaluated.stdout
    assert ("no answers or tags to measure" in evaluated.stdout) == (count < 3)
    tagged = likewise("tag", tmp_path / "photo.png", "--json")
    assert (tagged.exit_code, json.loads(tagged.stdout)) == (0, [])
    assert "nothing to learn from" in tagged.stderr
    assert likewise("export", "linkage", "--output", tmp_path / "linkage").exit_code == 0
    linkage = np.load(tmp_path / "linkage")
    assert sorted(linkage["ids"]) == sorted(i.id for i in items)
    assert linkage["linkage"].shape == (max(0, count - 1), 4)


def test_wrong_names_and_usage_have_their_exit_codes(stocked, likewise):
    for arguments, code, cause in (
        (["similar", "nobody"], 1, "no item 'nobody'"),
        (["status", "--catalog", "absent"], 1, "no catalog 'absent'"),
        (["status", "--lens", "absent"], 1, "absent"),
        (["run", "/no/such/folder"], 1, "/no/such/folder"),
        (["export", "tree"], 2, "--output"),
    ):
        result = likewise(*arguments)
        assert (result.exit_code, cause in result.stderr) == (code, True), result.stderr
