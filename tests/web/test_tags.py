from dataclasses import replace

import pytest
from playwright.sync_api import expect

from likewise.v1.catalog_pb2 import TAG_STATE_ACCEPTED, TAG_STATE_GIVEN, TAG_STATE_REJECTED
from tests.photos import products
from tests.web.browsing import audit, button, dialog, follow, link, send

pytestmark = pytest.mark.programs


@pytest.fixture
def tagged(client):
    """Nine products lack their tags, and one red disc is said to be blue."""
    wrong, *right = products(5, tagged=True)
    wrong = replace(wrong, tags=["shape:disc", "colour:blue"])
    client.items.ingest([wrong, *right, *products(1, first=5)])
    client.operations.settle()
    return client


def state(client, item_id: str, tag: str):
    return next((own.state for own in client.items.get(item_id).tags if own.tag == tag), None)


def test_a_tag_is_reviewed_by_keyboard(page, home, tagged):
    scored = list(tagged.tags.items("colour:green"))
    first, second, third = (found.item_id for found in scored[:3])
    page.goto(f"{home}/tag?tag=colour:green")
    assert page.locator(".tile input").evaluate_all("all => all.map(box => box.value)") == [
        found.item_id for found in scored
    ]

    def press(keys: str, notice: str) -> list:
        for key in keys.split():
            page.keyboard.press(key)
        expect(page.locator("#notice")).to_have_text(notice)
        return [state(tagged, item, "colour:green") for item in (first, second, third)]

    accepted, rejected = TAG_STATE_ACCEPTED, TAG_STATE_REJECTED
    assert press("ArrowRight Shift+ArrowRight a", "2 tags accepted.") == [accepted, accepted, None]
    assert press("r", "1 tag rejected.") == [accepted, accepted, rejected]
    expect(page.locator(".tabs")).to_contain_text("Accepted 2 Rejected 1")
    audit(page)
    assert press("z", "Undone.") == [accepted, accepted, None]

    page.keyboard.press("e")
    expect(dialog(page).locator(".small .tile").first).to_contain_text("Green")
    audit(page)
    page.keyboard.press("Escape")
    expect(page.locator(f"input[value={third}]")).to_be_focused()

    page.context.set_offline(True)
    page.keyboard.press("r")
    expect(page.locator("#notice")).to_contain_text("Not saved")
    expect(page.locator("[data-decision=rejected]")).to_have_count(0)
    page.context.set_offline(False)
    assert press("r", "1 tag rejected.")[2] == rejected

    page.goto(f"{home}/tree?node={tagged.tree.paths([third])[third][0].id}")
    button(page, "Tag all").click()
    dialog(page).get_by_label("Tag").fill("Colour:Green")
    send(page, "Add tag")
    members = set(tagged.tree.items(page.url.partition("node=")[2]))
    assert {state(tagged, item, "colour:green") for item in members - {third}} == {accepted}
    assert state(tagged, third, "colour:green") == rejected


def test_a_wrong_tag_is_replaced_and_tags_are_merged(page, home, tagged):
    page.goto(f"{home}/tags/doubtful")
    tile = page.locator(".tile", has=page.locator("[value=disc-red-0]"), has_text="colour:blue")
    expect(tile).to_contain_text("Suggestion: colour:red")
    audit(page)
    tile.get_by_role("checkbox").check()
    button(page, "Use suggestion").click()
    expect(page.locator("#notice")).to_have_text("1 tag replaced.")
    assert state(tagged, "disc-red-0", "colour:blue") == TAG_STATE_REJECTED
    assert state(tagged, "disc-red-0", "colour:red") == TAG_STATE_ACCEPTED

    page.goto(f"{home}/item?id=disc-red-0")
    send(page, "Undo the decision on colour:blue")
    assert state(tagged, "disc-red-0", "colour:blue") == TAG_STATE_GIVEN

    page.goto(f"{home}/tag?tag=shape:bars")
    button(page, "Rename or merge").click()
    page.get_by_label("New name").fill("shape:disc")
    send(page, "Save")
    expect(page.get_by_text("“shape:bars” is on 15 products")).to_be_visible()
    audit(page)
    assert state(tagged, "bars-red-1", "shape:disc") is None
    send(page, "Merge")
    assert state(tagged, "bars-red-1", "shape:disc") == TAG_STATE_GIVEN
    expect(page.get_by_role("rowheader").filter(has_text="shape:bars")).to_have_count(0)
    send(page, "Undo the merge")
    assert state(tagged, "bars-red-1", "shape:bars") == TAG_STATE_GIVEN

    page.goto(f"{home}/tags/evidence?item=disc-red-0&tag=colour:blue")
    expect(page.locator("p", has_text="Against").locator("mark")).to_have_text("Red")
    audit(page)

    page.goto(f"{home}/search?item=disc-red-0&tag=colour:mauve")
    expect(page.get_by_text("No product has the tag “colour:mauve”")).to_be_visible()
    page.get_by_label("With the tag").fill("> ba")
    expect(page.locator("#tag-names option")).to_have_attribute("value", "category:Shapes > Bars")
    page.goto(f"{home}/tags")

    follow(page, link(page, "Precision"))
    page.get_by_label("Precision target").fill("97.5")
    send(page, "Save")
    assert tagged.tags.tagger().precision == 0.975
    send(page, "Measure")
    expect(page.get_by_text("First tag right")).to_be_visible()
