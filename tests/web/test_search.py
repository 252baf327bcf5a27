import pytest
from playwright.sync_api import expect

from likewise import Client, NewItem
from likewise_cli.system import System
from likewise_gateway.web.server import WebServer
from likewise_runtime.settings import Settings
from tests.photos import photo, products
from tests.text_model import tiny_text_model
from tests.web.browsing import PHONE, audit, button, follow, heading, link, send

pytestmark = pytest.mark.programs


def names(page) -> list[str]:
    return page.locator(".tile .name").all_inner_texts()


def test_search_by_product_and_photo_with_filters_and_pages(page, home, client):
    client.items.ingest(products(7))
    client.metrics.roll_back(0)
    client.items.accept_tag("sale", ["bars-blue-1", "disc-red-2"])
    client.operations.settle()
    nearest = [match.item_id for match in client.search.similar("disc-red-0", limit=100)]

    page.goto(f"{home}/search")
    page.get_by_label("Title or id").fill("DISC-RED-0")
    send(page, "Find")
    follow(page, page.locator(".tile a"))
    seen = names(page)
    send(page, "Next")
    assert seen + names(page) == nearest and len(seen) == 48
    page.get_by_label("With the tag").fill("Sale")
    send(page, "Search")
    assert names(page) == ["disc-red-2", "bars-blue-1"]

    page.goto(f"{home}/search/photo")
    file = {"name": "mine.png", "mimeType": "image/png", "buffer": b"not a picture"}
    page.locator("[type=file]").set_input_files(file)
    expect(page.get_by_role("alert")).to_contain_text("image")
    page.locator("[type=file]").set_input_files(file | {"buffer": photo("bars", "green", 3)})
    expect(page.locator(".tile .name").first).to_have_text("bars-green-3")
    audit(page)
    group = client.tree.node().children[-1]
    page.get_by_label("In the group").select_option(group.id)
    button(page, "Search").click()
    expect(page.locator(".tile")).to_have_count(group.size)
    assert set(names(page)) == set(client.tree.items(group.id))

    page.goto(f"{home}/items")
    first_page = names(page)
    follow(page, link(page, "Next"))
    assert first_page + names(page) == sorted(item.id for item in products(7))
    follow(page, link(page, "Previous"))
    assert names(page) == first_page and len(first_page) == 60


def test_duplicates_are_dismissed_in_part_brought_back_and_deleted(page, home, client):
    client.items.ingest([*(NewItem(name, [photo()]) for name in "abc"), *products(1)[1:3]])
    page.goto(f"{home}/duplicates")
    send(page, "Look for duplicates")
    expect(page.locator(".tile .name")).to_have_text(["a", "b", "c"])
    page.set_viewport_size(PHONE)
    audit(page)
    page.get_by_label("Select b").check()
    send(page, "Selected are different")
    assert names(page) == ["a", "c"]
    follow(page, link(page, "See or undo what was dismissed"))
    audit(page)
    send(page, "Undo")
    page.get_by_label("Select c").check()
    button(page, "Delete selected").click()
    send(page, "Delete products")
    assert names(page) == ["a", "b"] and client.catalogs.get().item_count == 4
    send(page, "Not duplicates")
    send(page, "Look for duplicates")
    expect(page.get_by_role("heading", name="No duplicates found")).to_be_visible()
    client.items.ingest([NewItem("d", [photo()])])
    expect(page.locator(".banner")).to_contain_text("changed since the last look")
    expect(page.locator(".lead")).to_have_text("5 products")


def test_words_find_products_with_their_prices_and_their_repeats(page, home, client):
    title = "<marquee>Titan</marquee> 1639SL03 Analog Watch"
    watch = NewItem("watch", [photo()], title, attributes={"price": 1695})
    again = NewItem("again", [], title, attributes={"in_stock": False})
    client.items.ingest([watch, again, *products(1, tagged=True)], without_photos=True)
    client.operations.settle()
    page.goto(f"{home}/search/words")
    for text, first in (("green bars", "Green Bars"), ("1639sl03", title)):
        page.get_by_label("Describe it").fill(text)
        send(page, "Search")
        assert names(page)[0] == first
    assert set(page.locator(".tile .offer").all_inner_texts()) == {"1,695.00", "Out of stock"}
    audit(page)
    page.goto(f"{home}/search?item=again")
    assert names(page)[0] == title
    page.set_viewport_size(PHONE)
    audit(page)

    page.goto(f"{home}/duplicates")
    send(page, "Look for duplicates")
    expect(page.get_by_role("heading", name="with the same title")).to_be_visible()
    assert names(page) == [title, title]
    audit(page)


def test_without_the_text_model_pages_say_how_to_turn_it_on(page, home):
    for path in ("/words", "/search/words"):
        page.goto(home + path)
        expect(page.locator("code")).to_contain_text("LIKEWISE_TEXT_MODEL=google/siglip2")


def test_with_the_text_model_words_search_tag_and_name(page, tmp_path):
    model = str(tiny_text_model(tmp_path / "model"))
    settings = Settings(home=tmp_path / "home", text_model=model, http_port=0)
    with System(settings) as system, Client(system.address, catalog="words") as client:
        client.catalogs.create("words")
        client.items.ingest(products(2))
        client.operations.settle()
        server = WebServer(system.address, settings)
        try:
            page.goto(f"{server.url}/c/words/search/words")
            page.get_by_label("Describe it").fill("red disc")
            send(page, "Search")
            assert names(page) == [match.item_id for match in client.search.text("red disc", 48)]
            audit(page)

            page.goto(f"{server.url}/c/words/words")
            audit(page)
            page.get_by_role("textbox", name="Tags").fill("colour:red, colour:blue\n")
            send(page, "Suggest these tags")
            expect(heading(page)).to_have_text("Tags")
            assert list(client.tags.tagger().words) == ["colour:red", "colour:blue"]

            page.goto(f"{server.url}/c/words/words")
            page.get_by_role("textbox", name="Names").fill("disc\nbars")
            send(page, "Name the groups")
            expect(heading(page)).to_have_text("Taxonomy")
            assert list(client.tree.get().words) == ["disc", "bars"]
        finally:
            page.goto("about:blank")
            server.stop()
