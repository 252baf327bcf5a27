"""Invited people on a phone, through a TLS proxy and a second gateway, while training is down."""

import socket
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from likewise import Client
from likewise_cli.system import EVERY_SERVICE, Wiring
from likewise_gateway.keyring import TRUST_SECONDS
from likewise_gateway.web.server import WebServer
from likewise_runtime.settings import Settings
from tests.access.calls import ADMIN_KEY
from tests.access.tls_proxy import tls_proxy
from tests.photos import products
from tests.web.browsing import PHONE, audit, button, chromium, dialog, follow, link, send, tab
from tests.web.test_people import CANT_TELL, expect_saved, pass_on, shown

pytestmark = pytest.mark.programs


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """`admin` calls one gateway, and the pages at `url` another."""
    with ExitStack() as stack:
        deaf, proxy = stack.enter_context(socket.socket()), stack.enter_context(tls_proxy())
        deaf.bind(("127.0.0.1", 0))
        down = {"training": f"127.0.0.1:{deaf.getsockname()[1]}"}
        home = tmp_path_factory.mktemp("site")
        settings = Settings(home=home, admin_key=ADMIN_KEY, http_port=0, public_url=proxy.url)
        running = [name for name in EVERY_SERVICE if name not in down]
        first = stack.enter_context(Wiring(settings, running, down))
        services = {name: at for name, at in first.addresses.items() if name != "gateway"}
        second = stack.enter_context(Wiring(settings, ["gateway"], services))
        web = WebServer(second.address, settings)
        stack.callback(web.stop)
        proxy.target_port = int(web.url.rpartition(":")[2])
        admin = stack.enter_context(Client(first.address, api_key=ADMIN_KEY))
        admin.items.ingest(products(3))
        admin.operations.settle(["embedding", "search", "hierarchy"])
        yield SimpleNamespace(admin=admin, url=proxy.url, browser=stack.enter_context(chromium()))


def phone(site):
    return tab(site.browser, viewport=PHONE, ignore_https_errors=True)


def sign_in(page, site, secret):
    page.goto(f"{site.url}/sign-in")
    page.get_by_label("key or invitation link").fill(secret)
    send(page, "Sign in")


def answers(site):
    sorters = site.admin.sorting.status().people
    names = [answer.annotator for answer in site.admin.answers.all()]
    return sorted(names + [p.annotator for p in sorters for _ in range(p.answer_count)])


def test_from_invitation_to_revocation(site):
    with phone(site) as boss, phone(site) as page:
        boss.context.grant_permissions(["clipboard-read", "clipboard-write"])
        sign_in(boss, site, ADMIN_KEY)
        boss.goto(f"{site.url}/keys")
        boss.get_by_label("Name").fill("Ann")
        boss.get_by_label("Days").fill("30")
        for _ in range(2):
            with boss.expect_response(f"{site.url}/keys"):
                button(boss, "Create invitation link").click()
            expect(boss.locator("[aria-busy=true]")).to_have_count(0)
        button(boss, "Copy").click()
        expect(boss.locator("#notice")).to_have_text("Copied.")
        invitation = boss.evaluate("navigator.clipboard.readText()")
        (key,) = site.admin.keys.list()
        assert invitation.startswith(f"{site.url}/join/lw_{key.id}_")
        audit(boss)

        sign_in(page, site, f"<{invitation}>.")
        assert page.url == f"{site.url}/c/default/answer"
        assert all(cookie["secure"] for cookie in page.context.cookies())
        expect(page.locator(".sections a")).to_have_text(["Sort", "Answer"])
        for path in ("items", "learning/people", "sort/status", "tree", "search", "lenses"):
            assert page.goto(f"{site.url}/c/default/{path}").status == 403
            expect(page.locator("main")).to_contain_text("Your access")

        follow(page, link(page, "All catalogs"))
        follow(page, page.locator(".group a"))
        button(page, "Sign out").click()
        audit(page)
        dialog(page).get_by_role("button", name="Sign out").click()
        expect(page.locator("#notice")).to_contain_text("link signs you in again")
        page.goto(invitation)
        send(page, "Accept the invitation")

        tabs = dict(zip(CANT_TELL, (page, page.context.new_page()), strict=True))
        for kind, each in tabs.items():
            each.goto(f"{site.url}/c/default/{kind}")
            pass_on(each, kind, 2)
            expect_saved(each, 2)
            shown(each)
            expect(each.locator("[data-count]")).to_be_in_viewport(ratio=1)
            audit(each)

        page.context.set_offline(True)
        for kind, each in tabs.items():
            pass_on(each, kind, 1)
        site.admin.keys.revoke(key.id)
        time.sleep(TRUST_SECONDS)
        page.context.set_offline(False)
        for kind, each in tabs.items():
            expect(each.locator(".pause")).to_contain_text("You are no longer signed in")
            each.keyboard.press(CANT_TELL[kind])
            expect(each.locator("[data-saved]")).to_have_text("1 not saved")
        audit(page)

        # An editor may answer anyone's question, so nothing but the sign-in holds these back.
        sign_in(page, site, site.admin.keys.create("Bob", "editor", "default").secret)
        page.goto(f"{site.url}/c/default/answer")
        pass_on(page, "answer", 2)
        expect_saved(page, 2)
        expect(tabs["sort"].locator(".pause")).to_contain_text("Someone else has signed in")
        assert answers(site) == ["Ann"] * 4 + ["Bob"] * 2

        assert page.goto(f"{site.url}/c/default/learning").status == 503
        expect(page.locator("main")).not_to_contain_text("127.0.0.1")
