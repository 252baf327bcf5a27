"""From a store's export to its update file, with nothing but the browser."""

import csv
import io
import uuid
import zipfile

import pytest
from playwright.sync_api import expect

from likewise import Client
from tests.photos import products
from tests.web.browsing import audit, button, dialog, follow, heading, link, send, upload

pytestmark = pytest.mark.programs


def shopify_zip() -> bytes:
    """Every fourth product lacks its tag, and one has a broken photo."""
    feed, archive = io.StringIO(), io.BytesIO()
    rows = csv.writer(feed)
    rows.writerow(
        ["Handle", "Title", "Vendor", "Type", "Tags", "Option1 Name", "Option1 Value", "Image Src"]
    )
    with zipfile.ZipFile(archive, "w") as members:
        for item in products():
            shape, colour, seed = item.id.split("-")
            tags = colour if seed != "3" else ""
            rows.writerow(
                [item.id, item.id.title(), "Acme", shape, tags, "Size", "S", f"{item.id}.png"]
            )
            members.writestr(f"{item.id}.png", item.images[0])
        rows.writerow(["torn", "Torn", "Acme", "disc", "", "Size", "S", "torn.png"])
        members.writestr("torn.png", b"not a picture")
        members.writestr("products.csv", feed.getvalue())
    return archive.getvalue()


def downloaded(page, name: str) -> list[dict]:
    with page.expect_download() as download:
        link(page, name).click()
    return list(csv.DictReader(io.StringIO(download.value.path().read_text())))


def test_an_export_becomes_a_published_taxonomy_and_an_update_file(page, web, system):
    name = f"shop-{uuid.uuid4().hex[:6]}"
    page.goto(web)
    if button(page, "New catalog").count():
        button(page, "New catalog").click()
    page.get_by_label("Name").fill(name.replace("-", " ").upper())
    send(page, "Create catalog")
    assert page.url == f"{web}/c/{name}"

    upload(page, "export.zip", shopify_zip())
    expect(page.locator(".lead")).to_contain_text("Shopify · 37 products")
    expect(page.get_by_role("row", name="Handle Id")).to_be_visible()
    audit(page)
    send(page, "Import 37 products")
    expect(heading(page)).to_have_text("Import of export.zip")
    expect(page.locator(".stats")).to_contain_text("Added36")
    expect(page.get_by_role("row", name="torn.png")).to_contain_text("Not imported")
    audit(page)

    follow(page, link(page, "Continue"))
    expect(page.locator(".group").first).to_be_visible()
    with Client(system.address, catalog=name) as client:
        client.operations.settle()
        page.reload()
        follow(page, page.locator(".group a"))
        button(page, "Rename").click()
        dialog(page).get_by_label("Name").fill("Favourites")
        send(page, "Save")
        client.operations.settle()
        page.reload()
        button(page, "Publish").click()
        send(page, f"Publish version {client.tree.get().version}")
        expect(page.locator(".lead")).to_contain_text("Published version")
        expect(page.locator(".group", has_text="Favourites")).to_be_visible()

    follow(page, link(page, "Tags"))
    follow(page, link(page, "red"))
    page.get_by_role("checkbox", name="Select Disc-Red-3").check()
    page.keyboard.press("a")
    expect(page.locator("#notice")).to_have_text("1 tag accepted.")

    follow(page, link(page, "Export"))
    audit(page)
    table = downloaded(page, "Published taxonomy as CSV")
    favourites = {row["id"] for row in table if row["category"].startswith("Favourites")}
    assert len(table) == 36 and favourites
    tags = {(row["id"], row["tag"]): row["state"] for row in downloaded(page, "Tags as CSV")}
    assert tags["disc-red-3", "red"] == "accepted"

    send(page, "Prepare the files")
    assert "Type" not in downloaded(page, "Update file")[0]
    follow(page, page.locator(".crumbs a"))
    page.locator("[name=categories]").select_option("published")
    send(page, "Prepare the files")
    expect(heading(page)).to_have_text("Update for Shopify")
    audit(page)
    update = {row["Handle"]: row for row in downloaded(page, "Update file")}
    undo = {row["Handle"]: row for row in downloaded(page, "Undo file")}
    assert "red" in update["disc-red-3"]["Tags"].split(", ")
    assert undo["disc-red-3"]["Tags"] == ""
    assert {key for key, row in update.items() if "Favourites" in str(row)} == favourites

    with Client(system.address, catalog=name) as client:
        client.operations.settle()  # The overview reloads itself when its groups change.
    follow(page, link(page, "Overview"))
    button(page, "Delete this catalog").click()
    dialog(page).get_by_role("textbox").fill("another")
    button(page, "Delete for good").click()
    expect(page.get_by_role("alert")).to_contain_text("to delete this catalog.")
    dialog(page).get_by_role("textbox").fill(name)
    send(page, "Delete for good")
    assert page.request.get(f"{web}/c/{name}").status == 404


def test_words_prices_and_products_without_a_photo(page, home, client):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("a.png", products()[0].images[0])
        members.writestr(
            "list.csv",
            "id,title,description,image,price,availability,url,Stoff\n"
            "jug,Jug,<p>Clay</p>,a.png,1.299 €,in stock,https://shop.example/jug,Ton\n"
            "cap,<marquee>Wool cap,Warm<br>and soft,,12 €,sold out,javascript:alert(1),Wolle\n",
        )
    page.goto(home)
    upload(page, "ware.zip", archive.getvalue())
    expect(page.get_by_text("1 product with words but no photo")).to_be_visible()
    expect(page.get_by_role("row", name="is ambiguous")).to_contain_text("“Decimal mark”")
    audit(page)
    page.get_by_label("Import products without a photo").check()
    page.get_by_label("Keep Stoff as an attribute").check()
    page.get_by_label("Decimal mark").select_option("comma")
    send(page, "Update the preview")
    expect(page.get_by_role("row", name="Jug Clay")).to_contain_text("price: 1,299.00\xa0€")
    send(page, "Import 2 products")
    expect(page.locator(".stats")).to_contain_text("Added2")

    page.goto(f"{home}/items")
    cap = page.locator(".tile", has=page.locator(".wordcard"))
    expect(cap).to_contain_text("Out of stock")
    audit(page)
    follow(page, cap.get_by_role("link"))
    expect(page.locator(".description")).to_have_text("Warm\nand soft")
    expect(page.locator(".facts").first).to_contain_text("Wolle")
    assert not page.locator("a[href^=javascript]").count()
    audit(page)
