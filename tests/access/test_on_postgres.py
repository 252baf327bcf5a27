"""Keys and gauges on the cluster's database, with grpcurl as the client."""

import json
import subprocess

import httpx
import pytest

from likewise import Client, LikewiseError
from likewise.v1.access_pb2 import CreateSessionRequest
from likewise_cli.system import System
from likewise_runtime.settings import Settings
from tests.access.calls import ADMIN_KEY, free_port

pytestmark = pytest.mark.programs


def test_keys_and_gauges(new_stores, tmp_path):
    port, database = free_port(), new_stores()["database_url"]
    settings = Settings(
        home=tmp_path, database_url=database, admin_key=ADMIN_KEY, metrics_port=port
    )
    with System(settings) as system, Client(system.address, api_key=ADMIN_KEY) as admin:
        invited = admin.keys.invite("Ann", "reader", "default")
        invitation = admin.using(api_key=invited.url.removeprefix("/join/"))
        session = invitation.rpc.access.CreateSession(CreateSessionRequest()).secret
        grpcurl = ["grpcurl", "-plaintext", "-H", f"authorization: Bearer {session}"]
        grpcurl += [system.address, "likewise.v1.CatalogService/ListCatalogs"]
        assert json.loads(subprocess.check_output(grpcurl))["catalogs"][0]["name"] == "default"
        admin.keys.revoke(invited.key.id)
        with pytest.raises(LikewiseError, match="ended"):
            admin.using(api_key=session).catalogs.get()
        lines = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False, timeout=60).text
    up = [line for line in lines.splitlines() if line.startswith("likewise_gauges_up")]
    assert [line.split()[1] for line in up] == ["1.0"] * 8
