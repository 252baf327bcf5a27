"""The storefront's routes and publishable keys, on a system whose other keys are off."""

import functools
import io
import json
import re
import threading
import uuid
from dataclasses import replace
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import httpx
import jsonschema
import pytest
from PIL import Image
from playwright.sync_api import expect

from likewise import Client, LikewiseError, NewItem
from likewise.v1.catalog_pb2 import AttributeValue
from likewise_gateway.origins import is_among, origin_of
from likewise_runtime.errors import InvalidArgument
from tests.deploy.chart import ROOT
from tests.photos import photo, products
from tests.web.browsing import PHONE, audit, button, chromium, dialog, send, tab

SITE = "https://shop.example"
FROM_SITE = {"origin": SITE, "sec-fetch-site": "cross-site"}
ODD_ID = "a/b %2F?é/similar"
ALLOWED = "access-control-allow-origin"


@pytest.fixture(scope="module")
def shop(system):
    """Blue products are out of stock, and `cost` is not for shoppers."""

    def priced(number, item):
        price = AttributeValue(number=10 + number, currency="EUR")
        attributes = {"price": price, "in_stock": "blue" not in item.id, "cost": number % 2}
        return replace(item, attributes=attributes | {"brand": item.id.partition("-")[0]})

    odd = NewItem(ODD_ID, [photo("disc", "red", 7)], "<marquee>Odd</marquee>", ["shape:disc"])
    odd = replace(odd, categories=[["Shapes", "Disc"]])
    items = [priced(*pair) for pair in enumerate([*products(2, tagged=True), odd])]
    with Client(system.address, catalog=f"test-{uuid.uuid4().hex[:8]}") as client:
        client.catalogs.create(client.catalog)
        client.items.ingest(items)
        client.operations.settle()
        yield client
        client.catalogs.delete(client.catalog)


@pytest.fixture
def front(url, shop):
    base = f"{url}/v1/catalogs/{shop.catalog}"
    with httpx.Client(base_url=base, trust_env=False, timeout=120) as session:
        yield session


@pytest.fixture
def key(shop):
    made = shop.publishable_keys.create("pages", SITE, ["price", "in_stock"])
    yield made.key
    shop.publishable_keys.revoke(made.key)


def ids(reply):
    assert reply.status_code == 200, reply.text
    return [match["item_id"] for match in reply.json()["matches"]]


def described(http, reply, name):
    document = http.get("/openapi.json").json()
    jsonschema.validate(reply.json(), document | {"$ref": f"#/components/schemas/{name}"})
    return reply.json()


def test_look_alikes_are_those_of_grpc_with_all_that_a_page_shows(front, http, shop):
    reply = front.get(f"/items/{quote(ODD_ID, safe='')}/similar?limit=3&filter=&_=1")
    wanted = shop.search.similar(ODD_ID, limit=3)
    first = described(http, reply, "StorefrontMatches")["matches"][0]
    assert ids(reply) == [match.item_id for match in wanted]
    item = shop.items.get(first["item_id"])
    price = item.attributes["price"].number
    assert first == {
        "item_id": item.id,
        "distance": pytest.approx(wanted[0].distance, abs=1e-5),
        "title": "Red Disc",
        "image_url": f"{front.base_url}images/{item.image_hashes[0]}",
        "attributes": {"brand": "disc", "cost": price % 2, "in_stock": True, "price": price},
        "currency": "EUR",
    }
    image = front.get(first["image_url"], headers={"sec-fetch-site": "cross-site"})
    assert Image.open(io.BytesIO(image.content)).size == (64, 64)
    assert image.headers["cross-origin-resource-policy"] == "cross-origin"


def test_every_search_takes_a_filter_and_grouping(front):
    like, sold_out = "/items/disc-red-0/similar", {"filter": "in_stock = false AND brand = disc"}
    blue = ["disc-blue-0", "disc-blue-1"]
    assert sorted(ids(front.get(like, params=sold_out))) == blue
    assert sorted(ids(front.get("/search", params=sold_out | {"q": "disc"}))) == blue
    assert sorted(ids(front.post("/search/photo", params=sold_out, content=photo()))) == blue
    assert len(ids(front.get(like, params={"one_per": "brand"}))) == 4
    assert ids(front.get(like, params={"max_distance": "0"})) == []
    basket = {"item_id": ["disc-red-0", "bars-blue-0", "gone"], "limit": 4}
    assert {"disc-red-1", "bars-blue-1"} <= set(ids(front.get("/similar", params=basket)))
    assert ids(front.get("/search?q=+")) == []
    form = {"any name": ("IMG_1.png", photo("bars", "green", 1))}
    assert ids(front.post("/search/photo", files=form))[0] == "bars-green-1"


def test_an_etag_lasts_until_something_that_is_shown_changes(front, shop, key):
    path = f"/items/triangle-red-0/similar?limit=1&key={key}"
    first = front.get(path, headers=FROM_SITE)
    assert first.headers["cache-control"] == "public, max-age=60"
    assert "origin" in first.headers["vary"]
    again = FROM_SITE | {"if-none-match": f'"other", W/{first.headers["etag"]}'}
    shop.items.patch({ids(first)[0]: {"cost": 5}})
    same = front.get(path, headers=again)
    assert (same.status_code, same.content, same.headers[ALLOWED]) == (304, b"", SITE)
    shop.items.patch({ids(first)[0]: {"price": 4.5}})
    assert front.get(path, headers=again).json()["matches"][0]["attributes"]["price"] == 4.5
    keyless = front.head("/items/triangle-red-0/similar")
    assert keyless.headers["cache-control"] == "private, max-age=60"


def test_the_menu_is_the_published_one(front, http, shop):
    assert "publish" in front.get("/menu").json()["message"]
    shop.operations.wait(shop.tree.adopt())
    version = shop.tree.publish().version
    menu = described(http, reply := front.get("/menu"), "StorefrontMenu")
    (top,) = menu["nodes"]
    assert (menu["version"], top["name"], top["item_count"]) == (version, "Shapes", 19)
    disc = top["children"][0]
    assert disc == {"id": disc["id"], "name": "Disc", "item_count": 7, "children": []}
    shop.tree.rename(disc["id"], "Draft name")
    assert front.get("/menu", headers={"if-none-match": reply.headers["etag"]}).status_code == 304
    found, token = [], ""
    while token or not found:
        reply = front.get(f"/menu/{disc['id']}/items", params={"limit": 3, "page_token": token})
        page = described(http, reply, "StorefrontPage")
        found, token = found + [item["item_id"] for item in page["items"]], page["next_page_token"]
    assert sorted(found) == sorted(shop.tree.items(disc["id"]))
    within = {"filter": 'node = "Shapes > Disc"'}
    assert set(ids(front.get("/items/bars-red-0/similar", params=within))) == set(found)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/items/none/similar", 404, "no item 'none'"),
        ("/items/a%00/similar", 400, "NUL"),
        ("/items/disc-red-0/similar?limit=101", 400, "up to 100"),
        ("/items/disc-red-0/similar?limit=-1", 400, "whole number"),
        ("/items/disc-red-0/similar?limit=1&limit=2", 400, "twice"),
        ("/items/disc-red-0/similar?catalog=default", 400, "twice"),
        ("/items/disc-red-0/similar?max_distance=nan", 400, "number"),
        ("/items/disc-red-0/similar?filters=price<3", 400, "there are lens, limit, filter"),
        ("/items/disc-red-0/similar?filter=price<", 400, "position 7"),
        ("/items/disc-red-0/similar?lens=none", 404, "no lens"),
        ("/items/disc-red-0/similar?key=lw_abc_def", 401, "only a publishable key"),
        ("/items/disc-red-0/similar?key=lwp_%0A%C3%A9", 401, "not known"),
        ("/search?q=%FF", 400, "UTF-8"),
        ("/similar", 400, "at least one"),
        ("/search/photo", 405, "POST"),
        ("/images/0", 404, "image"),
        ("/items", 404, "/openapi.json"),
    ],
)
def test_a_bad_address_is_told_its_cause(front, path, status, cause):
    reply = front.get(path)
    assert (reply.status_code, cause in reply.json()["message"]) == (status, True), reply.text
    assert reply.headers["cache-control"] == "no-store"


def test_a_bad_photo_is_told_its_cause(front):
    for sent, status, cause in [
        ({"content": b""}, 400, "send a photo"),
        ({"content": b"<html>"}, 400, "image"),
        ({"content": bytes(17 << 20)}, 413, "16 MiB"),
        ({"files": {"photo": photo()}, "data": {"limit": "3"}}, 400, "go in the address"),
    ]:
        reply = front.post("/search/photo", **sent)
        assert (reply.status_code, cause in reply.json()["message"]) == (status, True), reply.text


def test_only_the_named_sites_read_a_reply(front, key):
    def asked(origin, key):
        headers, query = {"origin": origin}, {"key": key}
        replies = [
            front.get("/items/disc-red-0/similar", params=query, headers=headers),
            front.options("/search/photo", params=query, headers=headers),
            front.post("/search/photo", params=query, headers=headers, content=photo()),
            front.get("/search", params=query | {"limit": "x"}, headers=headers),
        ]
        return [(reply.status_code, reply.headers.get(ALLOWED)) for reply in replies]

    assert asked(SITE, key) == [(200, SITE), (204, SITE), (200, SITE), (400, SITE)]
    for origin in ("http://shop.example", f"{SITE}.other.example", f"{SITE}:8443", "null"):
        assert asked(origin, key) == [(403, None)] * 4
    assert asked(SITE, "") == [(403, None)] * 4
    assert asked(SITE, "lwp_guess") == [(401, None)] * 4


def test_a_key_shows_filters_and_groups_by_only_what_it_lists(front, shop, key):
    def like(**query):
        return front.get("/items/disc-red-0/similar", params={"key": key} | query)

    assert like().json()["matches"][0]["attributes"].keys() == {"price", "in_stock"}
    assert ids(like(filter='Price < 12 AND category = "Shapes"', one_per="in_stock"))
    for hidden in ("cost = 1", "NOT (price < 1 OR attributes.COST:*)", "tag = x", "tags.shape = x"):
        for path, query in (("/items/disc-red-0/similar", {}), ("/search", {"q": "disc"})):
            refusal = front.get(path, params=query | {"key": key, "filter": hidden}).json()
            assert "does not list" in refusal["message"]
    assert "does not list 'cost'" in like(one_per=" Cost").json()["message"]
    shop.publishable_keys.update(key, attributes=["tag", "Size (EU)"])
    assert like(filter="tags.shape = bars").json()["matches"][0]["attributes"] == {}
    for query in ({"filter": "size_eu = 1"}, {"one_per": "size_eu"}):
        assert "size_eu" in (message := like(**query).json()["message"])
        assert "cost" not in message


def test_a_key_has_a_rate_which_images_and_other_sites_do_not_use_up(front, shop, key):
    shop.publishable_keys.update(key, rate_limit=0.001)
    path = f"/items/disc-red-0/similar?key={key}"
    assert front.get(path, headers={"origin": "https://other.example"}).status_code == 403
    image_url = front.get(path, headers=FROM_SITE).json()["matches"][0]["image_url"]
    refused = front.get(path, headers=FROM_SITE)
    assert (refused.status_code, refused.headers[ALLOWED]) == (429, SITE)
    assert 0 < int(refused.headers["retry-after"]) <= 1000
    assert {front.get(image_url).status_code for _ in range(10)} == {200}


def test_the_commands_keep_keys_which_end_with_their_catalog(likewise, client, http):
    def status(key):
        return http.get(f"/v1/catalogs/{client.catalog}/search?key={key}").status_code

    keys = functools.partial(likewise, "keys", "publishable")
    assert "https://shop.example" in keys("create", "x", "--origin", "shop.example").stderr
    made = keys("create", "pages", "--origin", "HTTPS://Shop.example:443/", "--attributes", "Price")
    assert "no product has price yet" in made.stderr
    first, second = made.stdout.strip(), keys("create", "more", "--origin", SITE).stdout.strip()
    keys("update", first, "--rate-limit", 5)
    grant = {"name": "pages", "origins": [SITE], "attributes": ["price"], "rate_limit": 5}
    assert json.loads(keys("list", "--json").stdout)[1]["grant"] == grant
    assert (status(first), status(second)) == (200, 200)
    assert keys("revoke", second).exit_code == keys("revoke", second).exit_code == 0
    assert (status(first), status(second), second in keys("list").stdout) == (200, 401, False)
    client.catalogs.delete(client.catalog)
    with pytest.raises(LikewiseError, match="no catalog"):
        client.publishable_keys.create("early", SITE)
    client.operations.settle()
    client.catalogs.create(client.catalog)
    assert (status(first), client.publishable_keys.all()) == (401, [])


def test_origins_are_written_as_browsers_write_them():
    for typed, origin in {
        " https://Shop.Example/ ": SITE,
        "http://localhost:3000": "http://localhost:3000",
        "https://müller.example": "https://xn--mller-kva.example",
        "https://straße.example": "https://xn--strae-oqa.example",
        "http://[::1]:80": "http://[::1]",
        "https://*.shop.example": "https://*.shop.example",
    }.items():
        assert origin_of(typed) == origin
    bad = "* null shop.example https://* https://*.com https://a*.b.c ftp://a.b https://a.b:99999"
    for typed in (*bad.split(), "https://u@a.b", f"{SITE}/cart", "https://", "https://a b"):
        with pytest.raises(InvalidArgument):
            origin_of(typed)
    named = ["https://*.shop.example"]
    assert is_among("https://a.b.shop.example", named)
    for other in (
        SITE,
        "https://myshop.example",
        "http://a.shop.example",
        "https://a.shopXexample",
    ):
        assert not is_among(other, named)


@pytest.mark.programs
def test_the_page_of_the_docs_runs_on_another_site_with_a_key_from_the_web_app(url, shop, tmp_path):
    (source,) = re.findall(r"```html\n(.*?)```", (ROOT / "docs/storefront.md").read_text(), re.S)
    assert len(source.splitlines()) < 30
    files = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        ThreadingHTTPServer(("127.0.0.1", 0), files) as site,
        chromium() as browser,
        tab(browser, viewport=PHONE) as admin,
        tab(browser) as page,
    ):
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        origin = f"http://localhost:{site.server_port}"
        admin.goto(f"{url}/c/{shop.catalog}/storefront")
        button(admin, "New key").click()
        dialog(admin).get_by_label("Name").fill("<marquee>Pages</marquee>")
        dialog(admin).get_by_label("Sites").fill(f"{origin}/")
        audit(admin)
        send(admin, "Create key")
        audit(admin)
        key = admin.get_by_label("Publishable key").first.input_value()
        base = f"{url}/v1/catalogs/{shop.catalog}"
        source = source.replace("http://127.0.0.1:8420/v1/catalogs/default", base)
        source = source.replace("YOUR_KEY", key).replace("PRODUCT_ID", "disc-red-0")
        (tmp_path / "index.html").write_text(source)

        page.goto(origin)
        expect(page.locator("#similar a")).to_have_count(4)
        page.wait_for_function("[...document.images].every(image => image.naturalWidth == 64)")
        shown = " ".join(page.locator("#similar").inner_text().split())
        assert "Red Disc 19.00 EUR" in shown and "<marquee>Odd" in shown and "Blue" not in shown

        attempt = """([url, options]) => fetch(url, {cache: "no-store", ...options}).then(
            reply => reply.text(), () => "blocked")"""
        by_photo = """async url => {
            const body = await (await fetch(document.images[0].src)).blob();
            return (await (await fetch(url, {method: "POST", body})).json()).matches.length}"""
        assert page.evaluate(by_photo, f"{base}/search/photo?limit=2&key={key}") == 2
        delete = {"method": "POST", "body": json.dumps({"name": shop.catalog})}
        rpc = f"{url}/likewise.v1.CatalogService/DeleteCatalog"
        as_json = delete | {"headers": {"content-type": "application/json"}}
        assert page.evaluate(attempt, [rpc, as_json]) == "blocked"
        page.evaluate(attempt, [rpc, as_json | {"mode": "no-cors"}])
        assert page.evaluate(attempt, [f"{base}/search?q=disc", {}]) == "blocked"
        assert "Disc" in page.evaluate(attempt, [asked := f"{base}/search?q=disc&key={key}", {}])

        button(admin, "Edit").click()
        dialog(admin).get_by_label("Sites").fill(SITE)
        send(admin, "Save")
        assert page.evaluate(attempt, [asked, {}]) == "blocked"
        button(admin, "Revoke").click()
        send(admin, "Revoke")
        assert shop.publishable_keys.all() == []
        site.shutdown()
