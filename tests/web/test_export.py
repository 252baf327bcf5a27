"""The export form says what it changes, and the result what is left to do."""

import pytest
from playwright.sync_api import expect

from likewise import NewItem
from tests.photos import photo
from tests.web.browsing import audit, send

pytestmark = pytest.mark.programs


def test_a_magento_shop_learns_what_changes_and_what_it_must_do_itself(page, home, client):
    items = []
    for sku, kind in (("hat", "Hats"), ("cap", "Shoes"), ("boot", "Shoes")):
        items.append(NewItem(sku, [photo(seed=sku)], categories=[[kind]]).as_message())
        fields = {"product_type": "simple", "categories": f"Default Category/{kind}"}
        items[-1].store_record.fields.update(fields | {"additional_attributes": ""})
    client.feeds.sync("shop", items, format="magento")
    client.operations.settle()
    client.operations.wait(client.tree.adopt())
    client.sorting.import_placements([("cap", ["Hats"])])
    client.items.accept_tag("gift", ["hat"])
    client.operations.settle()
    client.tree.publish()

    page.goto(f"{home}/export")
    form = page.locator("form", has_text="An update file for Magento")
    expect(form).to_contain_text("the attribute tags, which you first create")
    expect(form).to_contain_text("cannot take a product out of a category")
    audit(page)
    send(page, "Prepare the files")
    expect(page.locator(".lead")).to_have_text("It changes 1 product: additional_attributes in 1.")
    expect(page.get_by_text("First create the attribute tags")).to_be_visible()

    page.goto(f"{home}/export")
    page.locator("[name=categories]").select_option("published")
    page.locator("[name=related]").select_option("1")
    page.get_by_label("Link only to").fill("id = ")
    page.get_by_role("button", name="Prepare the files").click()
    expect(page.get_by_role("alert")).to_contain_text("filter")
    page.get_by_label("Link only to").fill('id = "boot"')
    send(page, "Prepare the files")
    expect(page.locator(".lead")).to_contain_text("categories in 1, related_position in 2")
    expect(page.get_by_role("region", name="To do by hand")).to_contain_text("take it out of Shoes")
    expect(page.get_by_text("cannot take a product out of a category")).to_be_visible()
    audit(page)
