import pytest
from playwright.sync_api import expect

from likewise.v1 import sorting_pb2 as pb
from likewise_hierarchy.sorting import questions
from likewise_hierarchy.trees import Lens
from tests.photos import SHAPES, products
from tests.web.browsing import PHONE, audit, button, dialog, follow, link, send

pytestmark = pytest.mark.programs

MARKUP = "<marquee x"


def shape_in(text: str) -> str:
    return next(shape for shape in SHAPES if shape in text.lower())


def name_of(shape: str) -> str:
    return f"{shape.title()} {MARKUP}"


def shown(page) -> str:
    expect(page.locator(".stage h2")).to_be_visible()
    return page.locator("#sorting").get_attribute("data-question")


def name_group(page, shape: str) -> None:
    dialog(page).get_by_role("combobox").fill(f"Shapes > {name_of(shape)}")
    page.keyboard.press("Enter")


def sort_one(page) -> None:
    """Answers by shape, with keys alone."""
    question, stage = shown(page), page.locator(".stage")
    if stage.locator(".placing").count():
        shape = shape_in(stage.locator("[data-subject]").inner_text())
        offered = stage.locator(".place", has_text=name_of(shape))
        page.keyboard.press(offered.first.locator("kbd").inner_text() if offered.count() else "t")
        if dialog(page).count():
            name_group(page, shape)
    elif stage.locator(".sheet").count():
        shapes = [shape_in(text) for text in stage.locator(".caption").all_inner_texts()]
        shape = max(shapes, key=shapes.count)
        for key, its in zip("abcdefghijklmnopqrs", shapes, strict=False):
            if its != shape:
                page.keyboard.press(key)
        heading = stage.locator("h2").inner_text()
        page.keyboard.press("y" if name_of(shape) in heading or "the rest" in heading else "t")
        if dialog(page).count():
            name_group(page, shape)
    else:
        shapes = {shape_in(alt) for alt in stage.locator("strong").all_inner_texts()}
        page.keyboard.press("y" if len(shapes) == 1 else "n")
    expect(page.locator("#sorting")).not_to_have_attribute("data-question", question)


def saved(page, client) -> int:
    expect(page.locator("[data-saved]")).to_have_text("All saved")
    return client.sorting.status().answer_count


@pytest.fixture
def titled(client):
    client.items.ingest(products(5, tagged=True))
    client.operations.settle()
    return client


def test_a_newcomer_is_led_to_sorting_and_sorts_by_keyboard(page, home, titled):
    page.goto(home)
    expect(page.get_by_role("heading", name="choose where the menu starts")).to_be_visible()
    audit(page)
    follow(page, link(page, "Sort the groups below"))
    button(page, "Add your name").click()
    dialog(page).get_by_label("Your name").fill("Zoë")
    send(page, "Save")

    shown(page)
    audit(page)
    for _ in range(14):
        sort_one(page)
    assert saved(page, titled) == 14
    titled.operations.settle()
    for node in titled.tree.nodes():
        if node.settled and not node.child_count:
            assert {name_of(shape_in(item)) for item in titled.tree.items(node.id)} == {node.name}
    assert titled.sorting.status().settled_leaf_count == len(SHAPES)

    page.set_viewport_size(PHONE)
    audit(page)
    follow(page, page.locator("[data-advice]"))
    expect(page.get_by_role("rowheader")).to_have_text("Zoë")
    follow(page, link(page, "99%"))
    expect(link(page, "99%")).to_have_attribute("aria-current", "true")
    audit(page)
    page.goto(home)
    expect(link(page, "Keep sorting")).to_be_visible()


def test_answers_outlast_a_lost_connection_and_undo_outlasts_a_reload(page, home, titled):
    page.goto(f"{home}/sort", wait_until="networkidle")
    first = shown(page)
    page.context.set_offline(True)
    sort_one(page)
    shown(page)
    page.keyboard.press("x")
    expect(page.locator("[data-saved]")).to_contain_text("2 kept on this device")
    page.context.set_offline(False)
    expect(page.locator("[data-saved]")).to_have_text("All saved")
    assert titled.sorting.status().confirmed_count > 0

    page.reload()
    for _ in range(2):
        shown(page)
        page.keyboard.press("z")
    expect(page.locator("#sorting")).to_have_attribute("data-question", first)
    assert saved(page, titled) == 0
    assert titled.sorting.status().confirmed_count == 0
    sort_one(page)
    assert saved(page, titled) == 1


def test_a_sheet_is_named_and_two_groups_are_merged(page, home, titled, system):
    discs = [f"disc-red-{n}" for n in range(5)]
    titled.sorting.import_placements([("bars-red-0", ["Bars"]), ("bars-red-1", ["More bars"])])
    pair = [[int(n.id[1:]), [n.name]] for n in titled.tree.nodes() if n.settled and n.depth]
    page.context.add_cookies([{"name": "likewise_name", "value": "Ann", "url": home}])
    page.add_init_script("sessionStorage.setItem('likewise-tab', '')")
    with system.contexts["hierarchy"].write() as tx:
        for kind, items, groups in (
            (pb.SORT_KIND_SHEET, ["triangle-red-0", *discs], []),
            (pb.SORT_KIND_SAME, [], pair),
        ):
            row = {"kind": kind, "item_ids": items, "groups": groups, "open": True, "effort": 0}
            questions.insert(tx.sql, Lens(titled.catalog, "default"), "Ann", **row)
    page.goto(f"{home}/sort")
    for _ in range(2):
        shown(page)
        audit(page)
        sort_one(page)
    assert saved(page, titled) == 4
    paths = titled.tree.paths([*discs, "triangle-red-0", "bars-red-0", "bars-red-1"])
    assert [item for item, path in paths.items() if path[-1].name == name_of("disc")] == discs
    assert paths["bars-red-0"] == paths["bars-red-1"]
