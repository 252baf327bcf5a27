from dataclasses import replace
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.photos import products
from tests.web.browsing import PHONE, audit, button, dialog, follow, heading, link, send

pytestmark = pytest.mark.programs


@pytest.fixture
def tree(stocked):
    """A rollback holds the metric, so that what the edits teach does not regroup the draft."""
    stocked.metrics.roll_back(0)
    stocked.operations.settle()
    return stocked.tree


def test_a_group_is_renamed_split_pinned_moved_and_merged(page, home, stocked, tree):
    stocked.operations.wait(tree.build(depth=1))
    first, second = tree.node().children[:2]
    tree.rename(second.id, "Taken")
    page.goto(f"{home}/tree?node={first.id}")
    button(page, "Rename").click()
    dialog(page).get_by_label("Name").fill("Taken")
    button(page, "Save").click()
    expect(dialog(page).get_by_role("alert")).to_contain_text("Taken")
    audit(page)
    dialog(page).get_by_label("Name").fill("Mine")
    send(page, "Save")
    expect(heading(page)).to_have_text("Mine")

    button(page, "Split").click()
    page.get_by_role("spinbutton", name="Parts").fill("3")
    page.get_by_label("Inside this group").check()
    send(page, "Split group")
    expect(page.locator(".group")).to_have_count(3)
    send(page, "Pin")
    assert tree.node(first.id).node.pinned
    with page.expect_navigation():
        page.keyboard.press("z")
    expect(page.locator("#notice")).to_contain_text("Undone")
    assert not tree.node(first.id).node.pinned

    page.goto(f"{home}/tree?node={second.id}")
    button(page, "Move group").click()
    dialog(page).get_by_role("radio", name="Mine").check()
    audit(page)
    send(page, "Move here")
    assert tree.node(second.id).node.parent_id == first.id

    page.goto(f"{home}/tree?node={first.id}")
    sizes = [child.size for child in tree.node(first.id).children]
    for index in (0, 1):
        page.locator(".group input").nth(index).check()
    button(page, "Merge selected").click()
    dialog(page).get_by_label("Name").fill("Both")
    send(page, "Merge groups")
    assert ("Both", sizes[0] + sizes[1]) in [(c.name, c.size) for c in tree.node(first.id).children]

    follow(page, link(page, "Edits"))
    expect(page.locator(".lines li")).to_have_count(5)
    audit(page)


def test_products_move_by_keyboard_and_the_published_tree_stays(page, home, tree):
    source, target = tree.node().children[:2]
    tree.rename(target.id, "Target")
    tree.publish()
    moving = list(tree.items(source.id))[:2]

    page.goto(f"{home}/tree?node={source.id}")
    page.locator("#products input").first.focus()
    page.keyboard.press("Shift+ArrowRight")
    expect(page.locator(".count")).to_have_text("2 selected")
    page.keyboard.press("m")
    page.keyboard.type("targ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("radio", name="Target").first).to_be_focused()
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert set(moving) <= set(tree.items(target.id))
    assert not set(moving) & set(tree.items(target.id, published=True))

    follow(page, link(page, "Changes"))
    expect(page.get_by_role("row", name="Target").first).to_contain_text("2")
    audit(page)
    follow(page, link(page, "move 2 products"))
    assert sorted(page.get_by_role("rowheader").all_inner_texts()) == sorted(moving)
    audit(page)

    # Someone else edits the draft after this page was drawn.
    button(page, "Publish").click()
    tree.rename(target.id, "Changed meanwhile")
    dialog(page).get_by_role("button", name="Publish version").click()
    expect(dialog(page).get_by_role("alert")).to_be_visible()
    assert tree.node(target.id, published=True).node.name == "Target"


def test_depth_and_width_are_adjustable_and_the_dendrogram_is_a_file(page, home, tree):
    page.goto(f"{home}/tree")
    button(page, "Depth and width").click()
    page.get_by_label("Levels, at most").fill("1")
    page.get_by_label("Groups side by side").fill("2")
    send(page, "Rebuild")
    expect(page.locator(".lead")).to_contain_text("36 products in 2 groups")
    assert tree.get().node_count == 3

    follow(page, link(page, "Dendrogram"))
    expect(page.locator(".dendrogram li")).to_have_count(20)
    with page.expect_download() as download:
        link(page, "Download SVG").click()
    drawing = ElementTree.parse(download.value.path())
    assert len(drawing.findall(".//{*}image")) >= 20


def test_a_menu_starts_from_categories_and_a_list_and_is_reviewed_and_restored(page, home, client):
    stock = {item.id: item for item in products(tagged=True)}
    stock["disc-red-0"] = replace(stock["disc-red-0"], categories=[["Shapes", "Bars"]])
    stock["disc-red-1"] = replace(stock["disc-red-1"], categories=[["Gifts"], ["Sale"]])
    client.items.ingest(stock.values())
    client.operations.settle()
    client.metrics.roll_back(0)
    page.goto(f"{home}/tree")
    follow(page, link(page, "start from your own categories or from a list"))
    expect(page.get_by_label("Sale (1)")).not_to_be_checked()
    page.get_by_label("Gifts (1)").uncheck()
    audit(page)
    send(page, "Use my categories")
    expect(page.locator(".lead")).to_contain_text("35 given by your feed, 1 predicted")
    audit(page)

    follow(page, link(page, "Review"))
    expect(page.locator(".lines li")).to_contain_text("seems to belong in Disc")
    page.set_viewport_size(PHONE)
    audit(page)
    send(page, "Move there")
    expect(page.get_by_text("No products to review here")).to_be_visible()
    assert client.tree.paths(["disc-red-0"])["disc-red-0"][-1].name == "Disc"
    send(page, "Undo last edit")
    expect(page.locator(".lines li")).to_contain_text("seems to belong in Disc")
    follow(page, link(page, "Filed"))
    button(page, "Elsewhere").click()
    dialog(page).get_by_label("Find a group").fill("trian")
    dialog(page).get_by_role("radio", name="Triangle").check()
    audit(page)
    send(page, "Move here")
    expect(link(page, "Filed")).to_have_attribute("aria-current", "true")
    assert client.tree.paths(["disc-red-1"])["disc-red-1"][-1].name == "Triangle"
    client.operations.settle()
    published = client.tree.publish().version

    follow(page, link(page, "Start"))
    page.get_by_label("Paths").fill("Kitchen > > Kettles")
    button(page, "Add to the menu").click()
    expect(page.get_by_role("alert").filter(has_text="line 1")).to_be_visible()
    audit(page)
    button(page, "Upload a list").click()
    listed = {"name": "menu.txt", "mimeType": "text/plain", "buffer": b"Kitchen\r\n\tKettles"}
    page.locator("[type=file]").set_input_files(listed)
    send(page, "Add these paths")
    expect(page.locator(".group", has_text="Kitchen")).to_be_visible()

    follow(page, link(page, "Versions"))
    audit(page)
    follow(page, link(page, "Compare with the draft"))
    expect(page.get_by_role("row", name="Kettles")).to_contain_text("New")
    page.go_back()
    button(page, "Restore").first.click()
    send(page, f"Restore version {published}")
    expect(page.locator(".group strong")).to_have_text(["Shapes"])

    client.tree.add_paths([["Spares", f"Part {number}"] for number in range(70)])
    page.reload()
    follow(page, page.locator(".group a", has_text="Spares"))
    expect(page.locator(".group")).to_have_count(60)
    follow(page, link(page, "All 70 groups"))
    follow(page, link(page, "Next"))
    expect(page.locator(".group")).to_have_count(10)
    page.get_by_label("Find a group by its name").fill("part 6")
    send(page, "Find")
    for name in ("Part 6", "Part 69"):
        page.get_by_label(f"Select {name}", exact=True).check()
    audit(page)
    button(page, "Merge selected").click()
    dialog(page).get_by_label("Name").fill("Both")
    send(page, "Merge groups")
    expect(page.locator(".group")).to_have_count(9)
