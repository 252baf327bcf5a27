import time

import pytest
from playwright.sync_api import expect

from likewise import NewItem
from tests.answering import COLOUR, agreement, lead
from tests.photos import products
from tests.web.browsing import PATIENCE_MS, PHONE, audit, button, dialog, heading, send, tab

pytestmark = pytest.mark.programs

KEYS = {1: "ArrowLeft", -1: "ArrowRight", 0: "ArrowDown"}


def question(page) -> tuple[str, ...]:
    """The ids of the anchor and the two options, once they are on show."""
    expect(page.locator(".pause")).to_be_hidden()
    return tuple(page.locator("[data-photo] img").evaluate_all("all => all.map(i => i.alt)"))


def press(page, key: str) -> tuple[str, ...]:
    shown = question(page)
    page.keyboard.press(key)
    return shown


def saved(page, client) -> list[tuple]:
    expect(page.locator("[data-saved]")).to_have_text("All saved")
    return [
        (answer.anchor.item_id, answer.near.item_id, answer.far.item_id, answer.tie)
        for answer in client.answers.all()
    ]


@pytest.fixture
def answering(page, home, stocked):
    page.goto(f"{home}/answer", wait_until="networkidle")
    question(page)
    return page


def test_answers_lead_to_a_new_metric_and_tree_with_no_further_command(page, home, stocked):
    page.goto(f"{home}/lenses")
    page.locator("main > form").get_by_label("Question").fill("Which is more alike in colour?")
    send(page, "Create lens")
    expect(heading(page)).to_have_text("Which is more alike in colour?")
    button(page, "Add your name").click()
    dialog(page).get_by_label("Your name").fill("Zoë; <b>")
    send(page, "Save")
    colour = stocked.using(lens="colour")
    before = agreement(stocked)

    for _ in range(100):
        page.keyboard.press(KEYS[lead(*question(page), COLOUR)])
    assert len(saved(page, colour)) == 100
    expect(page.locator("#progress svg")).to_be_visible()
    audit(page)

    # Settling would be a further command, so this only looks.
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while colour.operations.backlog().ListFields():
        assert time.monotonic() < deadline
        page.wait_for_timeout(250)
    assert colour.tree.get().metric_version == colour.metrics.live().version > 0
    assert {answer.annotator for answer in colour.answers.all()} == {"Zoë; <b>"}
    assert agreement(colour) > before + 0.1
    assert stocked.metrics.live().version == 0

    page.goto(f"{home}/learning/people?lens=colour")
    expect(page.get_by_role("rowheader")).to_have_text("Zoë; <b>")
    audit(page)
    page.goto(f"{home}/learning/versions?lens=colour")
    audit(page)
    first = page.get_by_role("row", name="Photos alone")
    first.get_by_role("button", name="Compare with live").click()
    expect(page.get_by_role("heading", name="against version 0")).to_be_visible()
    audit(page)
    page.goto(f"{home}/learning/versions?lens=colour")
    first.get_by_role("button", name="Roll back to this").click()
    expect(page.locator(".banner")).to_contain_text("Version 0 is held live")
    assert colour.metrics.live().held
    send(page, "Release")
    assert not colour.metrics.live().held


def test_each_key_records_its_choice_and_undo_takes_one_back(answering, stocked):
    left, right, tie, regret = (press(answering, key) for key in (*KEYS.values(), "ArrowLeft"))
    answering.reload()
    question(answering)
    answering.keyboard.press("z")
    assert question(answering) == regret
    assert saved(answering, stocked) == [
        (*left, False),
        (right[0], right[2], right[1], False),
        (*tie, True),
    ]
    expect(answering.locator("[data-count]")).to_have_text("3 answers by you")

    press(answering, "ArrowRight")
    assert saved(answering, stocked)[3:] == [(regret[0], regret[2], regret[1], False)]


def test_answers_given_offline_need_no_wait_and_outlive_the_page(answering, home, stocked):
    answering.context.set_offline(True)
    given = [press(answering, "ArrowLeft") for _ in range(5)]
    answering.keyboard.press("z")
    expect(answering.locator("[data-saved]")).to_contain_text("kept on this device")
    assert not list(stocked.answers.all())

    answering.goto("about:blank")
    answering.context.set_offline(False)
    answering.goto(f"{home}/answer")
    assert question(answering) == given[-1]
    assert saved(answering, stocked) == [(*ids, False) for ids in given[:-1]]


def test_an_answer_whose_reply_is_lost_counts_once(answering, home, stocked):
    def lose_the_reply(route):
        route.fetch()
        route.abort()

    answering.route(f"{home}/answer", lose_the_reply, times=1)
    given = press(answering, "ArrowLeft")
    expect(answering.locator("[data-saved]")).to_contain_text("kept on this device")
    assert saved(answering, stocked) == [(*given, False)]


def test_a_phone_shows_the_whole_question_and_takes_a_tap(browser, home, stocked):
    with tab(browser, viewport=PHONE, has_touch=True) as page:
        page.goto(f"{home}/answer")
        anchor, left, right = question(page)
        for part in (".anchor", ".option.a", ".option.b", "[data-choice=tie]"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
        page.locator(".option.b").tap()
        assert saved(page, stocked) == [(anchor, right, left, False)]


def test_a_question_shows_titles_and_the_words_of_a_product_without_a_photo(browser, home, client):
    title = "<marquee>Table lamp</marquee> with a linen shade and a very long name " * 2
    items = [NewItem(p.id, p.images, title=title) for p in products(1)[:2]]
    cord = NewItem("cord", [], title="Lamp cord", description="Braided, two metres. " * 40)
    client.items.ingest([*items, cord], without_photos=True)
    with tab(browser, viewport=PHONE) as page:
        page.goto(f"{home}/answer")
        expect(page.locator("[data-photo] .title")).to_have_text([title.strip()] * 2)
        expect(page.locator("[data-photo] .description")).to_contain_text("Braided")
        expect(page.locator(".lone-title")).to_be_in_viewport(ratio=1)
        expect(page.locator("[data-choice=tie]")).to_be_in_viewport(ratio=1)
        audit(page)

        page.goto(f"{home}/lenses")
        button(page, "Edit").click()
        dialog(page).get_by_label("Hide titles").check()
        send(page, "Save")
        page.goto(f"{home}/answer")
        expect(page.locator(".lone-title")).to_have_text("Lamp cord")
        expect(page.locator("[data-photo] .title")).to_have_count(0)
