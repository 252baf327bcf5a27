"""What the server refuses, asked without a browser."""

import re
import socket

import httpx
import pytest

from likewise import NewItem
from likewise_gateway.web.areas import AREAS
from likewise_gateway.web.server import WebServer
from likewise_runtime.errors import ServiceError
from likewise_runtime.settings import Settings
from tests.photos import photo


@pytest.fixture
def http(home):
    with httpx.Client(base_url=home, trust_env=False, timeout=120) as session:
        session.token = re.search('name="csrf" content="(\\w+)"', session.get("/items").text)[1]
        yield session


def lens_names(client) -> list[str]:
    return [lens.name for lens in client.lenses.all()]


@pytest.mark.parametrize("host", ["shop.example", "127.0.0.1.shop.example", "localhost:1@shop"])
def test_another_host_name_is_refused(http, host):
    assert http.get("/items", headers={"Host": host}).status_code == 400
    assert http.get("/items", headers={"Host": "localhost:9000"}).status_code == 200


def test_a_change_needs_the_token_and_the_same_origin(http, client):
    fields = {"question": "In shape?", "csrf": http.token}
    for changed, headers in [
        ({"csrf": ""}, {}),
        ({"csrf": "0" * 32}, {}),
        ({}, {"Origin": "http://127.0.0.1:1"}),
        ({}, {"Origin": "null"}),
        ({}, {"Sec-Fetch-Site": "same-site"}),
    ]:
        assert http.post("/lenses", data=fields | changed, headers=headers).status_code == 403
    assert lens_names(client) == ["default"]
    assert http.post("/lenses", data=fields).status_code == 303
    assert lens_names(client) == ["default", "shape"]


def test_every_route_checks_the_token_and_answers_nonsense_without_a_fault(http, web, client):
    names = "id item node tag operation upload version count tips start after page precision"
    for route in (route for area in AREAS for route in area.routes):
        address = web + re.sub("{.*}", "update", route.path.replace("{catalog}", client.catalog))
        if "POST" in route.methods:
            assert http.post(address).status_code == 403, address
        for value in ("", "-1", "9" * 30, "\0"):
            fields = dict.fromkeys(names.split(), value)
            if "POST" in route.methods:
                reply = http.post(address, data=fields | {"csrf": http.token})
            else:
                reply = http.get(address, params=fields)
            assert reply.status_code < 500, (address, value, reply.text[-600:])


def test_pages_and_failures_carry_a_strict_policy(http):
    for path in ("/items", "/nowhere"):
        headers = http.get(path).headers
        assert "default-src 'none'; script-src 'self'; style-src 'self';" in (
            policy := headers["content-security-policy"]
        )
        assert "unsafe" not in policy and "frame-ancestors 'none'" in policy
        assert headers["cache-control"] == "no-store"


def test_photos_may_be_cached_by_the_browser_alone(http, client):
    client.items.ingest([NewItem("one", [photo()])])
    reply = http.get(f"/images/{client.items.get('one').image_hashes[0]}")
    assert reply.headers["content-type"].startswith("image/")
    assert reply.headers["cache-control"] == "private, max-age=31536000, immutable"


@pytest.mark.parametrize("then", ["https://shop.example/", "//shop.example", "/c/other"])
def test_a_form_leads_only_to_its_own_catalog(http, client, then):
    reply = http.post("/tags/decide", data={"csrf": http.token, "then": then})
    assert reply.headers["location"] == f"/c/{client.catalog}"


def test_an_oversized_form_is_refused(http):
    reply = http.post("/lenses", data={"csrf": http.token, "question": "x" * (1 << 20)})
    assert reply.status_code == 413


def test_a_taken_port_is_a_clear_error(system):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        settings = Settings(http_port=taken.getsockname()[1])
        with pytest.raises(ServiceError, match=f"port {settings.http_port}.*--http-port"):
            WebServer(system.address, settings)
