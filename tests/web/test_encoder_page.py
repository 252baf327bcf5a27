from playwright.sync_api import expect

from tests.photos import products
from tests.web.browsing import PHONE, faults_of


def test_words_are_turned_off_and_on_and_a_change_is_rolled_back(page, home, client, tmp_path):
    client.items.ingest(products(1, tagged=True))
    client.operations.settle()
    page.goto(f"{home}/learning/encoders")
    expect(page.get_by_text("facebook/dinov2-small")).to_be_visible()

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    press("Turn words off")
    press("Turn off")
    expect(page.get_by_text("Words are off.")).to_be_visible()
    assert faults_of(page) == []
    press("Turn words on")
    expect(page.get_by_role("button", name="Turn words off")).to_be_visible()
    press("Roll back")
    expect(page.get_by_text("Words are off.")).to_be_visible()

    page.set_viewport_size(PHONE)
    assert faults_of(page) == []
    press("Change the image model")
    page.get_by_role("textbox", name="Image model").fill(str(tmp_path))
    press("Change")
    expect(page.get_by_text("cannot be loaded")).to_be_visible()
    page.get_by_role("link", name="Go back").click()
    client.operations.settle()
    press("Drop now")
    press("Drop")
    expect(page.get_by_text("Dropped the previous")).to_be_visible()
    state = client.encoders.get()
    assert ([encoder.kind for encoder in state.encoders], list(state.previous)) == (["photo"], [])
