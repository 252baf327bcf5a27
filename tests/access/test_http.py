"""The HTTP API with keys on: each RPC is refused or let through exactly as over gRPC."""

import json

import httpx
import pytest
from google.protobuf.json_format import MessageToDict

from likewise import LikewiseError
from likewise.v1.common_pb2 import ROLE_INTERNAL, ROLE_READER
from likewise_gateway.web.identity import SESSION_COOKIE
from tests.access.calls import ADMIN_KEY, METHODS, outcome, request_for, role_of
from tests.access.test_pages import web_app

PUBLIC = [method for method in METHODS if role_of(method) != ROLE_INTERNAL]
LIST = "/likewise.v1.CatalogService/ListCatalogs"


@pytest.fixture(scope="module")
def http(guarded):
    with (
        web_app(guarded, admin_key=ADMIN_KEY, public_url="https://likewise.example") as url,
        httpx.Client(base_url=url, trust_env=False, timeout=120) as session,
    ):
        yield session


def bearer(secret):
    return {"authorization": f"Bearer {secret}"} if secret else {}


def over_http(http, method, secret, catalog):
    path = f"/{method.containing_service.full_name}/{method.name}"
    fields = MessageToDict(request_for(method, catalog))
    reply = http.post(path, json=fields, headers=bearer(secret))
    last = json.loads(reply.text.splitlines()[-1])
    return "OK" if reply.status_code == 200 else last["code"].upper()


@pytest.mark.parametrize("holder", ["nobody", "reader", "outsider"])
def test_every_rpc_ends_as_it_does_over_grpc(http, channel, key, holder):
    keys = {"reader": key("reader", "unmade"), "outsider": key("editor", "other")}
    secret = keys.get(holder, "")
    got = {m.name: over_http(http, m, secret, "unmade") for m in PUBLIC}
    assert got == {m.name: outcome(channel, m, secret, request_for(m, "unmade")) for m in PUBLIC}
    assert len(set(got.values())) > (holder != "nobody")


def test_a_publishable_key_opens_only_the_storefront_of_its_catalog(http, channel, shop):
    secret = shop.publishable_keys.create("pages", "https://shop.example").key
    opened = {
        m
        for m in PUBLIC
        if outcome(channel, m, secret, request_for(m, "shop")) != "PERMISSION_DENIED"
    }
    storefront = [m for m in PUBLIC if m.containing_service.name == "StorefrontService"]
    assert opened == {m for m in storefront if role_of(m) == ROLE_READER}
    assert {over_http(http, m, secret, "other") for m in storefront} == {"PERMISSION_DENIED"}
    assert http.get("/c/shop/items", headers=bearer(secret)).status_code == 403


def test_only_an_admin_of_all_catalogs_raises_a_publishable_keys_rate(shop, key):
    own = shop.using(api_key=key("admin")).publishable_keys
    with pytest.raises(LikewiseError, match="all catalogs"):
        own.create("pages", "https://shop.example", rate_limit=101)
    quick = shop.publishable_keys.create("pages", "https://shop.example", rate_limit=500)
    assert own.update(quick.key, name="renamed").grant.rate_limit == 500


def test_a_secret_key_stays_out_of_image_urls_which_end_with_it(http, shop):
    made, item = shop.keys.create("server", "reader", "shop"), next(shop.items.all())
    path = f"/v1/catalogs/shop/items/{item.id}/similar"
    assert http.get(path).status_code == 401
    assert http.get(path, params={"key": made.secret}).status_code == 401
    from_a_page = bearer(made.secret) | {"origin": "https://shop.example"}
    assert http.get(path, headers=from_a_page).status_code == 403
    reply = http.get(path, headers=bearer(made.secret) | {"host": "likewise-web:8420"})
    assert "private" in reply.headers["cache-control"]
    image_url = reply.json()["matches"][0]["image_url"].removeprefix("http://likewise-web:8420")
    image, _, ticket = image_url.partition("?key=")
    assert made.secret.rpartition("_")[2] not in reply.text
    assert http.get(image_url).headers["content-type"].startswith("image/")
    assert http.get(image).status_code == 401
    assert http.get(image_url.replace("shop", "other")).status_code == 401
    assert http.get(image_url.replace("/shop/", "/other/")).status_code == 403
    assert http.get(path, headers=bearer(ticket)).status_code == 403
    assert http.post(LIST, json={}, headers=bearer(ticket)).status_code == 403
    shop.keys.revoke(made.key.id)
    assert http.get(image_url).status_code == 401


def test_http_and_grpc_share_a_keys_rate(http, admin, key):
    secret = key("reader", rate_limit=0.001)
    admin.using(api_key=secret).keys.caller()
    reply = http.post(LIST, json={}, headers=bearer(secret))
    assert (reply.status_code, reply.json()["code"]) == (429, "resource_exhausted")
    assert int(reply.headers["retry-after"]) > 0


def test_a_session_cookie_opens_no_rpc_and_a_strangers_body_is_not_read(http):
    path = "/likewise.v1.AccessService/CreateSession"
    session = http.post(path, json={}, headers=bearer(ADMIN_KEY)).json()["secret"]
    cookie = {"cookie": f"{SESSION_COOKIE}={session}"}
    assert http.get("/", headers=cookie).status_code == 200
    assert http.post(LIST, json={}, headers=cookie).status_code == 401
    assert http.get("/v1/catalogs/shop/search", headers=cookie).status_code == 401
    assert http.post(LIST, json={"not": "a request"}).status_code == 401


def test_a_port_with_keys_does_not_front_a_gateway_without(system):
    with web_app(system, admin_key=ADMIN_KEY) as url, httpx.Client(trust_env=False) as session:
        replies = (
            session.post(url + LIST, json={}),
            session.get(f"{url}/v1/catalogs/default/search"),
        )
    assert [reply.json()["code"] for reply in replies] == ["failed_precondition"] * 2
