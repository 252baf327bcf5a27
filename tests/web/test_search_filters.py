import csv
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.photos import products
from tests.web.browsing import PHONE, audit, button, follow, link, send

pytestmark = pytest.mark.programs


def test_a_filter_is_mended_and_goes_along_to_a_basket_and_to_the_table(page, home, client):
    def names():
        return page.locator(".tile .name").all_inner_texts()

    def found(query, **narrowed):
        return [match.item_id for match in client.search.similar(query, 99, **narrowed)]

    client.items.ingest(
        replace(item, attributes={"price": 10 * n, "in_stock": n != 2, "brand": "abc"[n % 3]})
        for n, item in enumerate(products(1))
    )
    client.operations.settle(["embedding", "search"])
    wanted = "price < 70 AND in_stock = true"

    page.goto(f"{home}/search?item=disc-red-0")
    page.get_by_label("Filter").fill("price < <marquee>")
    send(page, "Search")
    expect(page.get_by_role("alert")).to_contain_text("position 9: expected a value")
    expect(page.locator("mark")).to_have_text("<")
    audit(page)
    page.get_by_label("Filter").fill(wanted)
    send(page, "Search")
    assert names() == found("disc-red-0", filter=wanted) and len(names()) == 5

    follow(page, link(page, "Add a product"))
    follow(page, link(page, "bars-blue-0"))
    page.get_by_text("Fewer repeats").click()
    page.get_by_label("Only one for each").select_option("brand")
    send(page, "Search")
    assert names() == found(["disc-red-0", "bars-blue-0"], filter=wanted, one_per="brand")
    page.set_viewport_size(PHONE)
    audit(page)
    follow(page, link(page, "Remove disc-red-0"))
    assert names() == found("bars-blue-0", filter=wanted, one_per="brand")

    follow(page, link(page, "Related"))
    page.get_by_label("How many for each").fill("2")
    send(page, "Search")
    audit(page)
    with page.expect_download() as download:
        button(page, "Download for all 9 products").click()
    rows = list(csv.DictReader(Path(download.value.path()).read_text().splitlines()))
    assert len(rows) == 18 and [row["related_id"] for row in rows[:8]] == names()
