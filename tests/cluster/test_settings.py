"""Cluster settings, and keeping cluster clients out of embedded use."""

import subprocess
import sys

import pytest

from likewise_cli.replica import Replica
from likewise_cli.system import System
from likewise_runtime.errors import FailedPrecondition, InvalidArgument
from likewise_runtime.rpc.peers import peer_targets
from likewise_runtime.settings import Settings
from likewise_runtime.storage import s3
from likewise_runtime.storage.adapters import open_blobs, open_records
from tests.programs import environment

WITHOUT_CLUSTER_CLIENTS = """
import sys
sys.modules.update(dict.fromkeys(["redis", "psycopg", "obstore", "qdrant_client", "ray"]))
from likewise_cli.main import cli
for command in (["catalog", "create", "shop"], ["doctor"], ["backup", sys.argv[1]]):
    cli(command, standalone_mode=False)
import os
os.environ["LIKEWISE_DATABASE_URL"] = "postgresql://127.0.0.1:9/none"
cli(["migrate"])
"""


def test_embedded_use_needs_no_cluster_client(tmp_path):
    command = [sys.executable, "-c", WITHOUT_CLUSTER_CLIENTS, tmp_path / "backup"]
    variables = environment(tmp_path / "home")
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert "Backed up" in done.stdout, done.stderr
    assert "needs the package psycopg: in a clone, pip install '.[cluster]'" in done.stderr


def test_peers_come_from_a_template_and_from_entries():
    targets = peer_targets("search=ipv4:127.0.0.1:1,127.0.0.1:2\n dns:///shop-{service}:8400")
    assert targets["search"] == "ipv4:127.0.0.1:1,127.0.0.1:2"
    assert targets["gateway"] == "dns:///shop-gateway:8400"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("search=a:1", "where to find catalog, embedding, triplets"),
        ("serach=a:1 {service}:1", "'serach=a:1'"),
        ("a-{service}:1 b-{service}:1", "'b-{service}:1'"),
        ("host:1", "'host:1'"),
    ],
)
def test_unclear_peers_are_refused(text, cause):
    with pytest.raises(InvalidArgument) as raised:
        peer_targets(text)
    assert cause in str(raised.value)


def test_settings_that_cannot_work_are_named(tmp_path):
    with pytest.raises(FailedPrecondition, match="LIKEWISE_DATABASE_URL, LIKEWISE_BLOB_URL"):
        Replica("search", Settings(home=tmp_path))
    with pytest.raises(FailedPrecondition, match="--server"):
        System(Settings(home=tmp_path, peers="{service}:1"))
    with pytest.raises(InvalidArgument, match="LIKEWISE_BLOB_URL"):
        open_blobs(Settings(blob_url="ftp://127.0.0.1/x"))
    with pytest.raises(InvalidArgument, match="LIKEWISE_DATABASE_URL") as raised:
        open_records(Settings(database_url="mysql://me:secret@127.0.0.1/x"))
    assert "secret" not in str(raised.value)


def test_s3_without_credentials_is_refused_before_any_client_exists(monkeypatch):
    monkeypatch.setattr(s3, "S3Store", None)
    with pytest.raises(FailedPrecondition, match="AWS_ACCESS_KEY_ID"):
        s3._store("s3://bucket", frozenset({("AWS_REGION", "us-east-1")}))
