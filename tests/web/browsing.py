"""Starts Debian's Chromium, and checks what every page must get right."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import Locator, Page, expect, sync_playwright

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 360, "height": 700}
PATIENCE_MS = 180_000

_OFFLINE_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
# Controls and cells that lie beyond the screen's sides, and controls that something floats over.
_OUT_OF_REACH = """() => {
  const within = document.querySelector("dialog[open]") ?? document;
  const floating = [...within.querySelectorAll(":not(dialog, #notice)")]
    .filter((part) => getComputedStyle(part).position === "fixed" && part.checkVisibility());
  return [...within.querySelectorAll("a:not(.skip, svg a), button, input, select, th, td")]
    .filter((part) => {
      const box = part.getBoundingClientRect();
      const covers = (other) => {
        const over = other.getBoundingClientRect();
        const across = over.left < box.right && over.right > box.left;
        return !other.contains(part) && across && over.top < box.bottom && over.bottom > box.top;
      };
      const sticksOut = box.left < -1 || box.right > innerWidth + 1;
      return part.checkVisibility() && (sticksOut || floating.some(covers));
    })
    .slice(0, 3)
    .map((part) => part.outerHTML.slice(0, 120));
}"""


@contextmanager
def chromium():
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert program, "the browser tests need Chromium: apt-get install chromium-headless-shell"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_OFFLINE_FLAGS)
        yield browser
        browser.close()


@contextmanager
def tab(browser, **options):
    """A page of a new profile. A script error or a breach of the policy fails the test."""
    context = browser.new_context(**{"viewport": DESKTOP} | options)
    context.set_default_timeout(PATIENCE_MS)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("response", lambda reply: reply.status == 500 and faults.append(reply.url))
    yield page
    context.close()
    assert not faults


def faults_of(page: Page) -> list[str]:
    """What axe-core finds, and whether the page sticks out or a user's text became markup."""
    if folder := os.environ.get("LIKEWISE_TEST_SCREENSHOTS"):
        number = len(list(Path(folder).iterdir()))
        page.screenshot(path=Path(folder) / f"{number:03}.png")
    options = {"runOnly": _RULES, "resultTypes": ["violations"], "preload": False}
    violations = Axe().run(page, options=options).response["violations"]
    found = [f"{rule['id']} at {node['html']}" for rule in violations for node in rule["nodes"]]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        found.append("it scrolls sideways")
    if page.viewport_size["width"] < DESKTOP["width"] / 2:
        found += [f"out of reach: {html}" for html in page.evaluate(_OUT_OF_REACH)]
    if page.locator("marquee").count():
        found.append("text became markup")
    return [f"{page.url}: {fault}" for fault in found]


def audit(page: Page) -> None:
    faults = faults_of(page)
    assert not faults, "\n".join(faults)


def button(page: Page, name: str) -> Locator:
    return page.get_by_role("button", name=name, exact=True)


def link(page: Page, name: str) -> Locator:
    return page.get_by_role("link", name=name, exact=True)


def heading(page: Page) -> Locator:
    return page.get_by_role("heading", level=1)


def dialog(page: Page) -> Locator:
    return page.locator("dialog[open]")


def send(page: Page, name: str) -> None:
    """Presses a button, in the dialog if one is open, and waits for the page that follows."""
    within = dialog(page) if dialog(page).count() else page
    with page.expect_navigation():
        within.get_by_role("button", name=name, exact=True).first.click()


def follow(page: Page, target: Locator) -> None:
    with page.expect_navigation():
        target.first.click()


def upload(page, name: str, content: bytes) -> None:
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("[type=file]").set_input_files(file)
    send(page, "Upload and preview")
