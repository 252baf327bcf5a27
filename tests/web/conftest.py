import pytest

from likewise_gateway.web.server import WebServer
from tests.web.browsing import chromium, tab


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it must end with the module."""
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def web(system):
    server = WebServer(system.address, system.settings.model_copy(update={"http_port": 0}))
    yield server.url
    server.stop()


@pytest.fixture
def page(browser):
    with tab(browser) as opened:
        yield opened


@pytest.fixture
def home(web, client):
    """The address of the test's catalog."""
    return f"{web}/c/{client.catalog}"
