"""The controls that keep a catalog in order after its first import."""

import pytest
from playwright.sync_api import expect

from likewise.v1.operations_pb2 import OPERATION_STATE_CANCELLED
from tests.answering import simulated
from tests.photos import products
from tests.web.browsing import PHONE, audit, button, dialog, follow, link, send

pytestmark = pytest.mark.programs


def test_a_product_is_deleted_a_lens_edited_and_a_training_started_or_cancelled(
    page, home, stocked
):
    page.goto(f"{home}/items")
    page.get_by_role("checkbox").first.check()
    button(page, "Delete").click()
    send(page, "Delete products")
    assert stocked.catalogs.get().item_count == 35

    page.goto(f"{home}/lenses")
    button(page, "Edit").click()
    dialog(page).get_by_label("Question").fill("Which is rounder?")
    send(page, "Save")
    assert stocked.lenses.get().question == "Which is rounder?"

    stocked.answers.add(simulated(60))
    page.goto(f"{home}/learning/versions")
    send(page, "Learn now")
    expect(page.get_by_role("rowheader", name="1 Live")).to_be_visible()

    stocked.metrics.roll_back(0)
    expect(page.locator(".banner")).to_contain_text("Version 0 is held live")
    page.set_viewport_size(PHONE)
    audit(page)
    send(page, "Make live")
    assert not stocked.metrics.live().held and not page.locator(".banner").count()

    endless = stocked.metrics.train("resnet20", epochs=10_000)
    page.goto(f"{home}/operation?id={endless.id}")
    send(page, "Cancel")
    assert stocked.operations.get(endless.id).state == OPERATION_STATE_CANCELLED


def test_a_page_says_that_products_are_unread_and_offers_what_came_of_them(
    page, home, client, system
):
    client.items.ingest(products(1)[:3])
    client.operations.settle()
    with system.records.lock("embedding", "#events", client.catalog):
        client.items.ingest(products(1)[3:])
        page.goto(f"{home}/search?item=disc-red-0")
        expect(page.locator("[data-unread]")).to_contain_text("yet to read 6 products")
        audit(page)
    client.operations.settle()
    expect(page.locator("[data-unread]")).to_contain_text("All products have been read")
    follow(page, link(page, "Show newer results"))
    expect(page.locator("[data-unread]")).to_be_hidden()
    assert page.locator(".tiles .tile").count() == 8
