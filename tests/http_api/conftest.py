import httpx
import pytest

from likewise_gateway.web.server import WebServer


@pytest.fixture(scope="module")
def url(system):
    """The HTTP port of the shared system, whose keys are off."""
    server = WebServer(system.address, system.settings.model_copy(update={"http_port": 0}))
    yield server.url
    server.stop()


@pytest.fixture
def http(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=120) as session:
        yield session
