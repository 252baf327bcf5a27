"""A shop's second and third import, on a phone."""

import io
import zipfile

import pytest
from playwright.sync_api import expect

from tests.photos import photo
from tests.web.browsing import (
    PHONE,
    audit,
    button,
    dialog,
    follow,
    heading,
    link,
    send,
    tab,
    upload,
)

pytestmark = pytest.mark.programs

MARKUP = "<marquee>50%"


def export(names, lost=()) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        rows = (f"{name},{name.title()} {MARKUP},{name}.png,Wolle\n" for name in names)
        members.writestr("liste.csv", "Nummer,Titel,Abbildung,Stoff\n" + "".join(rows))
        for name in set(names) - set(lost):
            members.writestr(f"{name}.png", photo(seed=name))
    return archive.getvalue()


def test_a_weekly_export_under_other_names(browser, home, client):
    def ids():
        return [item.id for item in client.items.all()]

    with tab(browser, viewport=PHONE) as page:
        page.goto(f"{home}/imports")
        upload(page, f"{MARKUP}.zip", export(["cap", "hat", "mitt", "sock"]))
        expect(page.get_by_role("alert")).to_contain_text("“Image column”")
        audit(page)
        page.get_by_label("Image column").select_option("Abbildung")
        send(page, "Update the preview")
        expect(page.get_by_text("No column of ids was recognised")).to_be_visible()
        page.get_by_label("Id column").select_option("Nummer")
        page.get_by_label("Title column").select_option("Titel")
        page.get_by_label("Make tags from Stoff").check()
        send(page, "Import 4 products")
        expect(page.locator(".stats")).to_contain_text("Added4")

        page.goto(f"{home}/imports")
        upload(page, "export (1).zip", export(["cap", "hat", "mitt", "vest"], lost=["vest"]))
        expect(page.get_by_text(f"This updates the source “{MARKUP}.zip”")).to_be_visible()
        expect(page.locator(".stats")).to_contain_text("Unchanged3 No longer listed1")
        expect(page.get_by_text("none of whose photos is among the files: 1")).to_be_visible()
        audit(page)
        page.get_by_label("Make tags from Stoff").uncheck()
        send(page, "Update the preview")
        expect(page.get_by_text("3 products will lose tags")).to_be_visible()
        page.get_by_label("Make tags from Stoff").check()
        send(page, "Import 4 products")
        expect(page.get_by_role("listitem").filter(has_text="Sock")).to_contain_text("Kept")
        assert [tag.tag for tag in client.items.get("cap").tags] == ["stoff:wolle"]

        page.goto(f"{home}/imports")
        follow(page, link(page, "export (1).zip"))
        second = page.url
        expect(button(page, "Try these again")).to_be_visible()
        audit(page)
        button(page, "Try with a corrected file").click()
        mended = {"name": "mended.zip", "mimeType": "application/zip", "buffer": export(["vest"])}
        dialog(page).locator("[type=file]").set_input_files(mended)
        send(page, "Upload and import")
        expect(page.locator(".stats")).to_contain_text("Added1")

        page.goto(f"{home}/imports")
        upload(page, "export (2).zip", export(["cap"]))
        page.get_by_label("This file holds only some").uncheck()
        send(page, "Update the preview")
        page.get_by_label("Delete the 4 products that this source no longer lists").check()
        send(page, "Import 1 product")
        expect(page.get_by_text("Nothing was deleted")).to_be_visible()

        page.goto(second)
        expect(page.get_by_text("A later import has read this source again")).to_be_visible()
        button(page, "Delete the kept ones").click()
        expect(dialog(page)).to_contain_text("Delete 1 product?")
        send(page, "Delete products")
        expect(page.get_by_role("listitem").filter(has_text="Sock")).to_contain_text("Deleted")
        assert ids() == ["cap", "hat", "mitt", "vest"]

        client.feeds.sync("old\ncopy", [])
        page.goto(f"{home}/sources")
        expect(page.get_by_text("3 dropped")).to_be_visible()
        audit(page)
        follow(page, link(page, f"{MARKUP}.zip"))
        expect(page.locator(".facts")).to_contain_text("Stoff")
        page.locator("[name=url]").fill("https://feeds.invalid/shop.csv?key=secret")
        page.locator("[name=every_hours]").select_option("0")
        send(page, "Save")
        expect(page.locator("[name=url]")).to_have_value("https://feeds.invalid/shop.csv?key=***")
        audit(page)
        button(page, "Rename").click()
        dialog(page).get_by_label("Name").fill("Shop")
        send(page, "Rename")
        expect(heading(page)).to_have_text("Shop")
        button(page, "Merge").click()
        dialog(page).get_by_role("checkbox").check()
        send(page, "Merge")
        button(page, "Remove").click()
        dialog(page).get_by_label("Delete the 4 products").check()
        send(page, "Remove the source")
        expect(page.get_by_text("No sources yet")).to_be_visible()
        assert ids() == []
