"""The web app with keys on: every route, signing in, invitations, and life behind a proxy."""

import re
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from prometheus_client import REGISTRY
from starlette.routing import Mount

from likewise.keys import ROLES
from likewise.v1.common_pb2 import ROLE_READER
from likewise_gateway.web.app import create_app
from likewise_gateway.web.identity import SESSION_COOKIE
from likewise_gateway.web.server import WebServer
from likewise_runtime.settings import Settings
from tests.access.calls import ADMIN_KEY, METHODS, role_of
from tests.photos import photo

CSRF = "0" * 32
PAGE = {"accept": "text/html"}
OPEN = {"/sign-in", "/sign-out", "/join/{invitation}"}
ROUTES = [
    (method, route.path)
    for route in create_app(None, Settings()).routes
    if not isinstance(route, Mount) and route.path not in OPEN
    for method in route.methods - {"HEAD"}
]


@contextmanager
def web_app(system, **settings):
    server = WebServer(system.address, Settings(http_port=0, shutdown_seconds=1, **settings))
    try:
        yield server.url
    finally:
        server.stop()


@pytest.fixture(scope="module")
def url(guarded):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LIKEWISE_API_KEY", ADMIN_KEY)
        with web_app(guarded, admin_key=ADMIN_KEY) as address:
            patch.undo()
            yield address


@pytest.fixture
def browser(url):
    """Opens a new browser, and signs in if given a key."""
    with ExitStack() as stack:

        def opened(key="", at=url):
            client = httpx.Client(base_url=at, trust_env=False, timeout=60, verify=False)
            stack.enter_context(client).cookies["likewise_csrf"] = CSRF
            assert not key or post(client, "/sign-in", key=key).status_code == 303
            return client

        yield opened


def post(client, path, headers=None, **fields):
    return client.post(path, data={"csrf": CSRF, **fields}, headers=headers)


def visit_all(client, shop, routes):
    """Each route's status, for requests that are filled in as far as one form can be."""
    item = next(shop.items.all())
    fields = {"id": item.id, "item": item.id, "name": "shop", "tag": "red", "role": "reader"}
    statuses = {}
    for method, path in routes:
        address = re.sub(r"{.*?}", item.image_hashes[0], path.replace("{catalog}", "shop"))
        if method == "GET":
            reply = client.get(address, params=fields)
        else:
            reply = post(client, address, **fields)
        statuses[method, path] = reply.status_code
    return statuses


def test_only_static_files_are_mounted_and_the_walk_includes_images():
    mounts = [route for route in create_app(None, Settings()).routes if isinstance(route, Mount)]
    assert [mount.path.split("/")[1] for mount in mounts] == ["static"]
    assert any("/images/" in path for _, path in ROUTES)


@pytest.mark.parametrize("cookie", ["", "lws_unknown", "not a key"])
def test_nothing_is_served_without_signing_in(browser, shop, cookie):
    stranger = browser()
    stranger.cookies[SESSION_COOKIE] = cookie
    assert set(visit_all(stranger, shop, ROUTES).values()) == {401}


def test_nothing_of_another_catalog_is_served(browser, shop, key):
    outsider = browser(key("admin", "other"))
    of_a_catalog = [route for route in ROUTES if "{catalog}" in route[1]]
    assert set(visit_all(outsider, shop, of_a_catalog).values()) == {403}
    listed = outsider.get("/").text
    assert ("/c/other" in listed, "/c/shop" in listed) == (True, False)


@pytest.mark.parametrize("role", ROLES[:-1])
def test_no_page_does_more_than_the_role_allows(browser, shop, key, role):
    def calls(*codes):
        beyond = {m.name for m in METHODS if role_of(m) > ROLE_READER + ROLES.index(role)}
        return sum(
            sample.value
            for family in REGISTRY.collect()
            for sample in family.samples
            if sample.name == "likewise_rpc_requests_total"
            and sample.labels["component"] == "gateway"
            and sample.labels["method"] in beyond
            and (not codes or sample.labels["code"] in codes)
        )

    # An editor is let into the rest, and would change the catalog that other tests read.
    for_admins = ("/keys", "/keys/revoke", "/catalogs", "/c/{catalog}/delete")
    routes = [route for route in ROUTES if role != "editor" or route[1] in for_admins]
    client = browser(key(role))
    before = calls(), calls("PERMISSION_DENIED")
    statuses = visit_all(client, shop, routes)
    assert calls() - before[0] == calls("PERMISSION_DENIED") - before[1] > 0
    assert statuses["GET", "/keys"] == statuses["POST", "/keys"] == 403
    assert statuses["POST", "/catalogs"] == statuses["POST", "/c/{catalog}/delete"] == 403
    assert [route for route, status in statuses.items() if status >= 500] == []


def test_a_respondent_reaches_only_the_pages_for_answering_and_sorting(browser, shop, key):
    statuses = visit_all(browser(key("respondent")), shop, ROUTES)
    served = {path.removeprefix("/c/{catalog}") for (_, path), s in statuses.items() if s < 400}
    assert served - {"/sort/lease"} == {
        *("/", "", "/images/{hash}", "/answer", "/answer/lease", "/answer/name"),
        *("/sort", "/sort/groups"),
    }


def test_a_reader_sees_pages_and_images_that_shared_caches_may_not_keep(browser, shop, key):
    reader, image = browser(key("reader")), next(shop.items.all()).image_hashes[0]
    assert reader.get("/c/shop/items").status_code == 200
    reply = reader.get(f"/c/shop/images/{image}")
    assert reply.headers["content-type"].startswith("image/")
    assert "private" in reply.headers["cache-control"]
    upload = {"data": {"csrf": CSRF}, "files": {"file": ("feed.zip", photo())}}
    assert reader.post("/c/shop/imports", **upload).status_code == 403


def test_signing_in_and_out(browser, admin, key):
    client, secret = browser(), key("reader", name="<b>Rea</b>")
    sent = client.get("/c/shop?lens=default", headers=PAGE).headers["location"]
    assert sent == "/sign-in?then=%2Fc%2Fshop%3Flens%3Ddefault"
    assert 'value="/c/shop?lens=default"' in client.get(sent).text
    assert post(client, "/sign-in", key="wrong").status_code == 401
    assert client.post("/sign-in", data={"key": secret}).status_code == 403
    reply = post(client, "/sign-in", key=secret, then="/c/shop")
    assert reply.headers["location"] == "/c/shop"
    assert "HttpOnly" in reply.headers["set-cookie"]
    session = client.cookies[SESSION_COOKIE]
    assert session != secret
    assert "&lt;b&gt;Rea" in client.get("/").text
    post(client, "/sign-out")
    assert SESSION_COOKIE not in client.cookies
    assert client.get("/", headers={"authorization": f"Bearer {session}"}).status_code == 401
    assert client.get("/", headers={"authorization": f"Bearer {secret}"}).status_code == 200


@pytest.mark.parametrize(
    "then", ["//example.com", "https://example.com", "/\\example.com", "/c/\n"]
)
def test_signing_in_leads_to_no_other_site(browser, key, then):
    assert post(browser(), "/sign-in", key=key("reader"), then=then).headers["location"] == "/"


def test_an_invited_person_answers_under_their_name_until_revoked(browser, shop, url):
    boss, ann = browser(ADMIN_KEY), browser()
    made = post(boss, "/keys", name="Ann Lee", role="annotator", catalogs="shop", days="7")
    link = re.search(rf'value="({url}/join/\w+)"', made.text)[1]
    assert "Welcome, Ann Lee" in browser().get(link).text
    assert post(ann, link).headers["location"] == "/c/shop/answer"
    assert browser().get(link).status_code == post(browser(), link).status_code == 410
    assert ann.get(link).headers["location"] == "/c/shop/answer"

    ann.cookies["likewise_name"] = "Bob"
    (question,) = post(ann, "/c/shop/answer/lease", count="1").json()["questions"]
    answer = post(ann, "/c/shop/answer", question=question["id"], choice="a").json()["answer"]
    assert [a.id for a in shop.answers.all("Ann Lee")] == [answer]

    assert link not in boss.get("/keys").text
    assert post(boss, "/keys/revoke", id=link.split("_")[1]).status_code == 303
    assert ann.get("/c/shop/answer").status_code == 401


def test_behind_an_ingress(browser, guarded, key):
    public = "https://likewise.example.com"
    with web_app(guarded, admin_key=ADMIN_KEY, public_url=f"{public}/") as address:
        client, ingress = browser(at=address), {"host": "likewise.example.com", "origin": public}
        reply = post(client, "/sign-in", ingress, key=key("reader"))
        assert (reply.status_code, "Secure" in reply.headers["set-cookie"]) == (303, True)
        elsewhere = ingress | {"origin": "https://other.example.com"}
        assert post(client, "/sign-in", elsewhere, key=key("reader")).status_code == 403
        assert client.get("/sign-in", headers={"host": "other.example.com"}).status_code == 400
        assert client.get("/healthz", headers={"host": "10.1.2.3:8420"}).status_code == 200
        forwarded = post(client, "/sign-in", key=key("reader"))
        assert "Secure" not in forwarded.headers["set-cookie"]


def test_a_web_app_with_keys_does_not_front_a_gateway_without(browser, system):
    with web_app(system, admin_key=ADMIN_KEY) as address:
        reply = browser(at=address).get("/", headers={"authorization": "Bearer anything"})
    assert reply.status_code == 409
