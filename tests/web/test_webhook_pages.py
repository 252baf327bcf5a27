"""An admin adds a webhook, sees it fail, mends it and sends the changes again."""

import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook

from likewise import Client
from likewise_cli.system import System
from likewise_gateway.web.server import WebServer
from likewise_runtime.settings import Settings
from tests.receiver import Receiver, until
from tests.web.browsing import PHONE, audit, button, dialog, follow, link, send

pytestmark = pytest.mark.programs

MARKUP = "\"'><marquee>x</marquee>"


@pytest.fixture
def shop(tmp_path):
    settings = Settings(
        home=tmp_path, allow_networks="127.0.0.1", http_port=0, webhook_retry_hours=0
    )
    with System(settings) as system, Client(system.address) as client:
        web = WebServer(system.address, settings)
        yield client, f"{web.url}/c/default"
        web.stop()


def test_from_adding_a_webhook_to_a_replay(page, shop):
    client, home = shop
    with Receiver() as receiver:
        receiver.replies["/wrong"] = [404]
        page.goto(f"{home}/changes")
        expect(page.get_by_text("No changes yet")).to_be_visible()
        follow(page, link(page, "Webhooks"))
        page.get_by_label("Address").fill(f"{receiver.url}/wrong")
        page.get_by_label("Products are deleted").uncheck()
        button(page, "Add webhook").click()
        secret = page.get_by_label("Signing secret").input_value()
        button(page, "Add webhook").click()
        expect(page.get_by_role("alert")).to_contain_text("has that URL already")
        audit(page)

        (webhook,) = client.webhooks.list()
        assert len(webhook.types) == 5 and "items.deleted" not in webhook.types
        for source in (MARKUP, "nightly.csv"):
            client.feeds.sync(source, [])
        until(lambda: client.webhooks.get(webhook.id).failed_count == 2)
        expect(page.get_by_text("failing", exact=True)).to_be_visible(timeout=60_000)
        follow(page, link(page, f"{receiver.url}/wrong"))
        expect(page.locator(".banner")).to_contain_text("HTTP 404 Not Found")
        button(page, "Send a test").click()
        expect(page.locator("#notice")).to_contain_text("HTTP 404")
        audit(page)

        page.set_viewport_size(PHONE)
        audit(page)
        button(page, "Edit").click()
        dialog(page).get_by_label("Address").fill(f"{receiver.url}/right")
        send(page, "Save")
        send(page, "Send them again now")
        until(lambda: len(receiver.requests["/right"]) == 2)
        send(page, "Send again")
        until(lambda: len(receiver.requests["/right"]) == 3)
        for request in receiver.requests["/right"]:
            Webhook(secret).verify(request.body, request.headers)
        send(page, "Pause")
        send(page, "Resume")
        page.get_by_text("Replace the secret").click()
        button(page, "Make a new secret").click()
        assert page.get_by_label("Signing secret").input_value() not in ("", secret)
        button(page, "Remove").first.click()
        send(page, "Remove")
        assert not list(client.webhooks.list())

    follow(page, link(page, "Recent changes"))
    expect(page.get_by_role("row")).to_contain_text(["nightly.csv", MARKUP])
    audit(page)
