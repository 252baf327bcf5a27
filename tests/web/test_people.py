"""Several people and tabs at once, on a phone, and the pages of lenses and catalogs."""

import uuid

import pytest
from playwright.sync_api import expect

from tests.web.browsing import PHONE, audit, button, dialog, follow, heading, link, send, tab

pytestmark = pytest.mark.programs

CANT_TELL = {"answer": "ArrowDown", "sort": "x"}


def shown(page) -> str:
    expect(page.locator(".pause")).to_be_hidden()
    expect(page.locator("[data-lease]")).not_to_have_attribute("data-question", "")
    return page.locator("[data-lease]").get_attribute("data-question")


def pass_on(page, kind, count) -> list[str]:
    asked = []
    for _ in range(count):
        asked.append(shown(page))
        page.keyboard.press(CANT_TELL[kind])
    return asked


def expect_saved(page, count):
    expect(page.locator(".count")).to_have_text(f"{count} answers by youAll saved")


def recorded(client, kind) -> dict[str, int]:
    if kind == "sort":
        return {person.annotator: person.answer_count for person in client.sorting.status().people}
    return {person.name: person.answer_count for person in client.metrics.annotators()}


def test_browsers_tabs_reloads_and_double_taps_lose_and_invent_nothing(browser, home, stocked):
    with tab(browser, viewport=PHONE, has_touch=True) as phone, tab(browser) as other:
        for kind in CANT_TELL:
            address = f"{home}/{kind}"
            for page in (phone, other):
                page.goto(address)
                shown(page)
            # A window that a page opens gets a copy of its storage, as a duplicated tab does.
            with other.expect_popup() as opened:
                other.evaluate("window.open(location.href)")
            asked = [q for page in (phone, other, opened.value) for q in pass_on(page, kind, 2)]
            assert len(set(asked)) == 6
            for page, count in ((phone, 2), (other, 4), (opened.value, 4)):
                expect_saved(page, count)
            assert sorted(recorded(stocked, kind).values()) == [2, 4]
            opened.value.close()

            phone.route(address, lambda r: r.abort() if r.request.post_data else r.continue_())
            pass_on(phone, kind, 2)
            phone.reload()
            expect(phone.locator(".count")).to_contain_text("4 answers by you2 kept on this device")
            phone.unroute(address)
            expect_saved(phone, 4)

            shown(phone)
            for part in ("[data-undo]", "[data-count]", "[data-saved]", ".activity"):
                expect(phone.locator(part)).to_be_in_viewport(ratio=1)
            audit(phone)
            # Both taps come from the page, so that a slow machine cannot put time between them.
            phone.evaluate("""async () => {
              const tap = () => document.querySelector(".controls > :last-child")
                .dispatchEvent(new MouseEvent("click", { bubbles: true, detail: 1 }));
              await new Promise((resolve) => setTimeout(resolve, 600));
              tap();
              tap();
            }""")
            expect_saved(phone, 5)
            assert sorted(recorded(stocked, kind).values()) == [4, 5]

        phone.goto(f"{home}/learning/people")
        expect(phone.get_by_role("row", name="This browser").locator("td").first).to_have_text("5")
        expect(phone.get_by_role("rowheader")).to_have_count(2)
        audit(phone)

        group = stocked.tree.node().children[0]
        phone.goto(f"{home}/search?node={group.id}")
        phone.get_by_label("Title or id").fill(next(iter(stocked.tree.items(group.id))))
        send(phone, "Find")
        follow(phone, phone.locator(".tile a"))
        expect(phone.get_by_label("In the group")).to_have_value(group.id)
        product = phone.locator(".query p").inner_text()
        stocked.lenses.create("colour", "Which is more alike in colour?")
        stocked.operations.settle()
        phone.reload()
        phone.locator(".lens summary").click()
        follow(phone, phone.locator(".lens a", has_text="in colour"))
        expect(phone.locator(".lens summary")).to_contain_text("colour")
        expect(phone.locator(".query p")).to_have_text(product)

        phone.goto(f"{home}/search/words?node=n30000")
        expect(phone.locator("main")).to_contain_text("That group is no longer in the taxonomy")


def test_a_catalog_and_a_lens_are_named_in_any_script_renamed_and_deleted(browser, web, client):
    mark = uuid.uuid4().hex[:6]
    with tab(browser, viewport=PHONE) as page:
        page.goto(web)
        button(page, "New catalog").click()
        dialog(page).get_by_label("Name").fill(f"Обувь {mark}")
        send(page, "Create catalog")
        expect(page.locator(".catalog")).to_have_text(f"Обувь {mark}")
        home = f"{web}/c/obuv-{mark}"
        assert page.url == home

        page.goto(f"{home}/lenses")
        page.locator("main > form").get_by_label("Question").fill("Похожий цвет?")
        send(page, "Create lens")
        expect(page.locator(".lens summary")).to_contain_text("похожий цвет")
        page.goto(f"{home}/lenses")
        button(page, "Edit").last.click()
        dialog(page).get_by_label("Name").fill("色")
        send(page, "Save")
        audit(page)
        follow(page, link(page, "Delete"))
        expect(heading(page)).to_have_text("Delete the lens 色?")
        expect(page.locator("main")).to_contain_text("0 answers to its question")
        page.get_by_label("to confirm").fill("yes")
        button(page, "Delete for good").click()
        expect(page.locator(".problem")).to_have_text("Type '色' to delete this lens.")
        audit(page)
        page.get_by_label("to confirm").fill("色")
        send(page, "Delete for good")
        expect(page.get_by_role("rowheader")).to_have_text("default")

        page.goto(home)
        button(page, "Rename this catalog").click()
        dialog(page).get_by_label("Name").fill(f"靴 {mark}")
        send(page, "Rename")
        button(page, "Delete this catalog").click()
        dialog(page).get_by_label("to confirm").fill(f"靴 {mark}")
        send(page, "Delete for good")
        assert f"obuv-{mark}" not in [catalog.name for catalog in client.catalogs.list()]
