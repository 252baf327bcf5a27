import pytest
from playwright.sync_api import expect

from tests.standard_lists import GOOGLE, adopt_shop
from tests.web.browsing import PHONE, audit

pytestmark = pytest.mark.programs


def test_a_list_is_loaded_and_categories_are_confirmed_in_one_click(page, home, client):
    def load(text):
        file = {"name": "list.txt", "mimeType": "text/plain", "buffer": text.encode()}
        page.locator("input[type=file]").set_input_files(file)
        page.get_by_role("button", name="Load and map").click()

    def card(name):
        return page.locator("section", has=page.get_by_role("heading", name=name))

    adopt_shop(client)
    page.goto(f"{home}/tree/standard")
    load("id,title\n")
    expect(page.get_by_role("alert")).to_contain_text("is not a category")
    load(GOOGLE)
    for number, name in enumerate(["Kitchen", "Footwear"], 1):
        card(name).get_by_role("button", name="Confirm:").click()
        expect(page.get_by_text(f"{number} of 3 groups confirmed")).to_be_visible()
    card("Footwear").get_by_role("button", name="Take back").click()
    expect(page.get_by_text("1 of 3 groups confirmed")).to_be_visible()
    audit(page)

    page.set_viewport_size(PHONE)
    card("Computer extras").get_by_role("link", name="Find another").click()
    page.get_by_label("Find a category").fill("cables")
    page.get_by_role("button", name="Find", exact=True).click()
    row = card("Product by product").locator("li", has_text="Acme Gaming mousepad")
    page.wait_for_url("**text=cables")
    row.get_by_role("button", name="Cables").click()
    expect(row.get_by_text("Confirmed")).to_be_visible()
    audit(page)

    table = page.request.get(f"{home}/tree/standard/categories.csv").text().splitlines()
    assert "pad-Acme,13,Electronics > <marquee>Cables,Computer extras,confirmed" in table
    assert "shoe-Acme,8,Apparel > Shoes,Footwear,proposed" in table
