"""The chart's own commands, variables and probes, as local processes under a real Prometheus."""

import json
import re
import time

import httpx
import pytest
import yaml

from likewise import Client
from likewise_cli.cluster.local import running
from likewise_cli.cluster.processes import LOOPBACK, Process, free_port
from likewise_runtime.rpc.peers import EVERY_SERVICE
from likewise_runtime.storage.schema import OWNERS
from tests.answering import answer_questions, simulated
from tests.deploy.chart import selects
from tests.deploy.local_release import PROBES
from tests.photos import products

pytestmark = pytest.mark.programs


def test_the_migration_job_fills_an_empty_database(deployed):
    assert all(owner in deployed.migration for owner in OWNERS)


def test_every_probe_passes(deployed):
    for name in [*EVERY_SERVICE, "torchserve", "ray", "s3"]:
        for kind in PROBES:
            assert deployed.probe(deployed.release.pod(name), kind), (name, kind)


def test_helm_tests_pass(deployed):
    assert "search and the tree work" in deployed.run("test-job")
    findings = deployed.run("test-doctor")
    assert all(f"{name} service" in findings for name in EVERY_SERVICE)


def test_the_bundled_blob_store_wants_its_key(deployed):
    url = f"http://{deployed.address('likewise-s3', 8333)}/likewise"
    assert httpx.get(url, trust_env=False).status_code == 403


@pytest.fixture(scope="module")
def prometheus(deployed, tmp_path_factory):
    """Its API, after it has watched the main job with the chart's ServiceMonitor and rules."""
    release, folder = deployed.release, tmp_path_factory.mktemp("prometheus")
    monitor = release.get("ServiceMonitor", "likewise-metrics")["spec"]
    (endpoint,) = monitor["endpoints"]
    targets = [
        deployed.address(service["metadata"]["name"], port["port"])
        for service in release.all("Service")
        for port in service["spec"]["ports"]
        if selects(monitor["selector"], service["metadata"]["labels"])
        and port["name"] == endpoint["port"]
    ]
    relabelings = [
        {"target_label": one["targetLabel"], "replacement": one["replacement"]}
        for one in endpoint["relabelings"]
    ]
    job = {
        "job_name": "x",
        "static_configs": [{"targets": targets}],
        "relabel_configs": relabelings,
    }
    config = {"global": {"scrape_interval": "2s"}, "rule_files": ["rules"], "scrape_configs": [job]}
    (folder / "config").write_text(yaml.safe_dump(config))
    rules = release.get("PrometheusRule", "likewise-alerts")["spec"]
    (folder / "rules").write_text(yaml.safe_dump(rules))

    address = f"{LOOPBACK}:{free_port()}"
    command = ["prometheus", "--config.file=config", "--storage.tsdb.path=data"]
    command.append(f"--web.listen-address={address}")
    with httpx.Client(base_url=f"http://{address}/api/v1", trust_env=False, timeout=60) as api:

        def scraped_since(moment: float) -> bool:
            try:
                return len(query(api, f"timestamp(up) > {moment} and up == 1")) == len(
                    EVERY_SERVICE
                )
            except httpx.HTTPError:
                return False

        process = Process(
            "prometheus", command, folder / "log", lambda: scraped_since(0), options={"cwd": folder}
        )
        with running([process]):
            main_job(deployed)
            ended = time.time()
            process.is_ready = lambda: scraped_since(ended)
            process.wait_until_ready()
            yield api


def main_job(deployed):
    address, key = deployed.address("likewise-grpc", 8421), deployed.admin_key
    with Client(address, catalog="shop", api_key=key) as client:
        client.catalogs.create("shop")
        client.items.ingest(products(tagged=True))
        client.answers.add(simulated(120))
        client.operations.settle()
        client.sorting.import_placements([("disc-red-0", ["Discs"])])
        client.operations.settle()
        answer_questions(client, 1)
        client.search.similar("disc-red-0")
        client.items.accept_tag("new", ["disc-red-0"])
        key = client.publishable_keys.create("pages", "https://shop.example").key
    web = f"http://{deployed.address('likewise-web', 8420)}"
    with httpx.Client(base_url=web, trust_env=False, timeout=120) as http:
        http.get("/sign-in").raise_for_status()
        found = http.get(f"/v1/catalogs/shop/items/disc-red-0/similar?key={key}").json()
        http.get(found["matches"][0]["image_url"]).raise_for_status()


def query(api, expression: str) -> list[dict]:
    return (
        api.get("query", params={"query": expression}).raise_for_status().json()["data"]["result"]
    )


def assert_finds_its_series(api, expression: str):
    """Also every label that it groups by, which would otherwise be dropped in silence."""
    selectors, labels = re.findall(r"\w+\{[^}]*\}", expression), {"le"}
    assert len(selectors) == len(re.findall(r"\b(?:likewise_\w+|process_\w+|up)\b", expression)) > 0
    for selector in selectors:
        series = query(api, selector)
        assert series, selector
        labels |= series[0]["metric"].keys()
    for names in re.findall(r"(?:by|on) \(([^)]*)\)", expression):
        assert set(names.split(", ")) <= labels, expression


def test_every_alert_finds_its_series_and_none_goes_off(prometheus):
    groups = prometheus.get("rules").json()["data"]["groups"]
    rules = {rule["name"]: rule["query"] for group in groups for rule in group["rules"]}
    assert len(rules) > 10
    for expression in rules.values():
        assert_finds_its_series(prometheus, expression)
    # These hold for a moment in a busy system, which is what their `for` allows.
    passing = {"LikewiseSlowCalls", "LikewiseStorefrontSlow", "LikewiseOutboxStuck"}
    assert {name for name, its in rules.items() if query(prometheus, its)} <= passing


def test_every_panel_has_data(deployed, prometheus):
    held = deployed.release.get("ConfigMap", "likewise-dashboard")["data"]["likewise.json"]
    dashboard, shown = json.loads(held), {}
    variables = {"$__rate_interval": "10m"}

    def filled(text: str) -> str:
        return re.sub(r"\$\w+", lambda name: variables[name[0]], text)

    for variable in dashboard["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        found = {series["metric"][label] for series in query(prometheus, filled(selector))}
        variables[f"${variable['name']}"] = max(found)
    assert (variables["$job"], variables["$catalog"]) == ("shop/likewise", "shop")

    for panel in dashboard["panels"]:
        for target in panel.get("targets", []):
            assert_finds_its_series(prometheus, expression := filled(target["expr"]))
            series = query(prometheus, expression)
            assert series, panel["title"]
            assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(series[0]["metric"])
            shown[panel["title"]] = float(series[0]["value"][1])
    assert (shown["Services up"], shown["Items"], shown["Answers"]) == (8, 36, 121)
    assert shown["Validation accuracy"] > 0.5
    assert shown["Live metric's version"] > 0
