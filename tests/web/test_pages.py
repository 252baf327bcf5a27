"""Every page, on a catalog whose every text is awkward, and on an empty one."""

from dataclasses import replace
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from likewise import Client
from tests.photos import products
from tests.web.browsing import (
    DESKTOP,
    PHONE,
    audit,
    button,
    dialog,
    faults_of,
    follow,
    heading,
    send,
    tab,
)

pytestmark = pytest.mark.programs

MARKUP = "\"'><marquee>x</marquee>"
IDS = ["..", "a/../b", "50% #1?&x=y+z", "%2F", MARKUP, "two\nlines", "商品", "w" * 300]
PLAIN_PAGES = [
    *("", "/items", "/imports", "/duplicates", "/answer", "/export", "/lenses", "/words"),
    *("/tree", "/tree/dendrogram", "/tree/disagreements", "/tree/changes", "/tree/history"),
    *("/tags", "/tags/doubtful", "/tags/settings", "/search", "/search/photo", "/search/words"),
    "/search/related",
    *("/learning", "/learning/versions", "/learning/people", "/learning/encoders"),
    "/sources",
    *("/sort", "/sort/status", "/tree/start", "/tree/review", "/tree/versions", "/tree/groups"),
    "/duplicates/dismissed",
]


@pytest.fixture(scope="module")
def awkward(system):
    with Client(system.address, catalog="awkward") as client:
        client.catalogs.create("awkward")
        items = [
            replace(
                item,
                id=IDS[number] if number < len(IDS) else item.id,
                title=f"{MARKUP} {number}",
                tags=[MARKUP, "t" * 200] if "red" in item.id else ["plain"],
                categories=[[MARKUP, str(number % 2)]],
            )
            for number, item in enumerate(products(2))
        ]
        client.feeds.sync(MARKUP, items)
        client.lenses.update(question=MARKUP)
        client.operations.settle()
        client.tree.publish()
        client.tree.rename(client.tree.node().children[0].id, MARKUP)
        client.operations.settle()
        yield client
        client.catalogs.delete("awkward")


@pytest.mark.parametrize(("viewport", "scheme"), [(DESKTOP, "light"), (PHONE, "dark")])
def test_every_page_is_accessible_fits_and_shows_text_as_text(
    browser, web, awkward, viewport, scheme
):
    queries = {
        "/item": {"id": IDS[-1]},
        "/search": {"item": MARKUP, "tag": MARKUP},
        "/tag": {"tag": MARKUP, "view": "given"},
        "/tags/evidence": {"item": MARKUP, "tag": MARKUP},
        "/tree": {"node": awkward.tree.node().children[0].id},
    }
    paths = PLAIN_PAGES + [f"{path}?{urlencode(query)}" for path, query in queries.items()]
    with tab(browser, viewport=viewport, color_scheme=scheme) as page:
        faults = []
        for address in (web, *(f"{web}/c/awkward{path}" for path in paths)):
            assert page.goto(address).status == 200, address
            faults += faults_of(page)
        assert not faults, "\n".join(faults)
        assert page.goto(f"{web}/c/awkward/item?{urlencode({'id': MARKUP * 2})}").status == 404
        expect(page.locator("main")).to_contain_text("<marquee>")
        audit(page)


def test_any_id_survives_links_and_forms(page, web, awkward):
    for number, item_id in enumerate(IDS):
        page.goto(f"{web}/c/awkward/items")
        follow(page, page.get_by_role("link", name=f"{MARKUP} {number}", exact=True))
        expect(heading(page)).to_have_text(f"{MARKUP} {number}")
        assert page.locator(".lead").text_content() == item_id
    page.goto(f"{web}/c/awkward/items")
    button(page, "Select all").click()
    button(page, "Tag").click()
    dialog(page).get_by_label("Tag").fill("a&b=c #d")
    send(page, "Add tag")
    for item_id in IDS:
        assert "a&b=c #d" in [tag.tag for tag in awkward.items.get(item_id).tags]


@pytest.mark.parametrize("count", [0, 1])
def test_pages_of_a_nearly_empty_catalog_say_what_to_do_next(page, home, client, count):
    client.items.ingest(products()[:count])
    client.operations.settle()
    for path in PLAIN_PAGES:
        reply = page.request.get(home + path)
        assert reply.status == 200, path
        if not count and path in ("/items", "/answer", "/tree", "/tags", "/search", "/export"):
            assert ">Add products</a>" in reply.text(), path
    page.goto(home)
    audit(page)
