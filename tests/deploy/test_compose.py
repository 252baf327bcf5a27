"""The Compose file and the Dockerfile, as far as they can be checked without an engine."""

import re
import shutil
import tomllib
from urllib.parse import urlsplit

import pytest
import yaml

from likewise_cli.main import cli
from likewise_runtime.rpc.exposure import check_exposure
from likewise_runtime.rpc.peers import EVERY_SERVICE, peer_targets
from tests.deploy.chart import CHART, ROOT, run
from tests.deploy.commands import parsed, settings_from

DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    """With the secrets that the script makes."""
    folder = tmp_path_factory.mktemp("compose")
    run(script := shutil.copy(DEPLOY / "make-secrets.sh", folder))
    made = (folder / ".env").read_text()
    run(script)
    assert (folder / ".env").read_text() == made
    secrets = dict(line.split("=") for line in made.splitlines())
    text = (DEPLOY / "compose.yaml").read_text()
    text = re.sub(r"\$\{(\w+):\?[^}]*\}", lambda found: secrets[found[1]], text)
    return yaml.safe_load(re.sub(r"\$\{\w+:-\}", '""', text))["services"]


def test_the_code_accepts_every_command_and_each_address_is_within_reach(services):
    def networks(name):
        return set(services[name].get("networks", ["default"]))

    image = dict(re.findall(r"(LIKEWISE_\w+)=(\S+)", DOCKERFILE))
    for name in [*EVERY_SERVICE, "migrate", "torchserve", "ray"]:
        settings = settings_from(image | services[name]["environment"])
        options = parsed(cli, services[name]["command"][1:])
        if name in EVERY_SERVICE:
            check_exposure(name, settings.host, settings)
            assert peer_targets(settings.peers)[name] == f"dns:///{name}:{options['port']}"
            assert options["name"] == name
            urls = [settings.database_url, settings.redis_url, settings.qdrant_url]
            for url in filter(None, [*urls, settings.torchserve_url, settings.ray_address]):
                assert networks(name) & networks(urlsplit(url).hostname), url
    neighbours = {name for name in services if networks(name) & networks("torchserve")}
    assert neighbours == {"torchserve", "embedding"}


def test_mounted_files_exist_and_ports_stay_on_loopback(services):
    for service in services.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        files = [mount.split(":")[0] for mount in service["volumes"] if mount.startswith(".")]
        assert all((DEPLOY / file).is_file() for file in files)


def test_prometheus_scrapes_every_service(services):
    (job,) = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    (found,) = job["dns_sd_configs"]
    ports = {name: services[name]["environment"]["LIKEWISE_METRICS_PORT"] for name in EVERY_SERVICE}
    assert dict.fromkeys(found["names"], str(found["port"])) == ports


def test_the_image_is_built_from_what_exists_under_the_packages_version(services):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (extras,) = set(re.findall(r"'\.\[(.+)\]'", DOCKERFILE))
    assert set(extras.split(",")) <= project["optional-dependencies"].keys()
    context = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert [name for name in context if not (ROOT / name).exists()] == []
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    light = tomllib.loads((ROOT / "libs/likewise/pyproject.toml").read_text())["project"]
    assert chart["appVersion"] == project["version"] == light["version"]
    assert set(light["dependencies"]) <= set(project["dependencies"])
    assert services["gateway"]["image"] == f"likewise:{project['version']}"
