"""What the chart renders, held against the code and against itself."""

import json
from ipaddress import ip_address, ip_network

import pytest
import yaml

from likewise_cli.main import cli
from likewise_formats.addresses import AddressGuard
from likewise_gateway.api.routes import ROUTES
from likewise_runtime.rpc.exposure import check_exposure
from likewise_runtime.rpc.peers import EVERY_SERVICE, peer_targets
from likewise_runtime.settings import Settings
from tests.deploy.chart import ADDRESS, CHART, Release, run, selects, template, values_of
from tests.deploy.commands import parsed, settings_from

pytestmark = pytest.mark.programs

PROMETHEUS = {"app.kubernetes.io/name": "prometheus"}


def test_helm_lint():
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", CHART).stdout


def test_the_code_accepts_every_command_and_variable(release):
    served = set()
    for pod in release.pods:
        settings = settings_from(release.environment(pod))
        match pod.container.get("args"):
            case ["likewise", *arguments]:
                options = parsed(cli, arguments)
                if arguments[0] == "serve":
                    served.add(options["name"])
                    check_exposure(options["name"], settings.host, settings)
                    assert settings.database_url and settings.blob_url
                    assert options["port"] == pod.port("grpc")
                    assert settings.metrics_port == pod.port("metrics")
    assert served == set(EVERY_SERVICE)


def test_every_setting_is_either_the_charts_or_the_operators():
    schema = json.loads((CHART / "values.schema.json").read_text())
    offered = schema["properties"]["settings"]["properties"].keys()
    releases = [
        Release(values_of(flavour)) for flavour in ("production", "external", "small", "gpu")
    ]
    variables = {name for one in releases for pod in one.pods for name in one.environment(pod)}
    used = {name.removeprefix("LIKEWISE_").lower() for name in variables if "LIKEWISE_" in name}
    assert (used - {"api_key"}) | offered | {"port", "http_port"} == Settings.model_fields.keys()


def test_each_address_leads_to_a_pod_that_admits_the_caller(release):
    calls = set()
    for caller in release.pods:
        variables = release.environment(caller)
        if "LIKEWISE_PEERS" in variables:
            peers = peer_targets(variables["LIKEWISE_PEERS"])
            if caller.name != "test-doctor":
                del peers["gateway"]
            assert all(target.startswith("dns:///") for target in peers.values())
            variables["LIKEWISE_PEERS"] = " ".join(peers.values())
        for service, port in ADDRESS.findall(" ".join(variables.values())):
            pod, target = release.behind(service, int(port))
            assert release.admits(pod, target, caller.labels), (caller.name, service)
            calls.add((caller.name, pod.name))
    assert {("gateway", "search"), ("training", "triplets")} <= calls


def test_only_the_gateway_and_the_metrics_are_open(release):
    def open_to(labels, namespace):
        return {
            (pod.name, port["name"])
            for pod in release.pods
            for port in pod.container.get("ports", [])
            if release.admits(pod, port["containerPort"], labels, namespace)
        }

    gateway = {("gateway", "web"), ("gateway", "grpc")}
    assert open_to({}, "ingress-nginx") == gateway
    assert open_to(PROMETHEUS, "shop") <= gateway
    assert open_to(release.pod("embedding").labels, "elsewhere") <= gateway
    assert open_to(PROMETHEUS, "monitoring") - gateway == {(n, "metrics") for n in EVERY_SERVICE}


def test_the_sender_of_webhooks_can_be_kept_from_private_addresses():
    def egress(values):
        policies = [policy["spec"] for policy in Release(values).all("NetworkPolicy")]
        return [spec for spec in policies if "Egress" in spec["policyTypes"]]

    def is_open(address):
        def within(*ranges):
            return any(ip_address(address) in ip_network(one) for one in ranges)

        return any(within(b["cidr"]) and not within(*b.get("except", [])) for b in blocks)

    assert egress({}) == []
    allowed, own = "10.20.0.0/16, 192.168.1.7,fd00::1", {"ports": [{"port": 5432}]}
    chosen = {"egress": {"enabled": True, "rules": [own]}}
    (spec,) = egress({"networkPolicy": chosen, "settings": {"allow_networks": allowed}})
    assert [pod.name for pod in Release({}).pods if selects(spec["podSelector"], pod.labels)] == [
        "catalog"
    ]
    assert own in spec["egress"]
    blocks = [p["ipBlock"] for rule in spec["egress"] for p in rule.get("to", []) if "ipBlock" in p]
    guard = AddressGuard(allowed.split(","))
    addresses = [
        "10.20.3.4",
        "10.21.0.1",
        "192.168.1.7",
        "192.168.1.8",
        "172.31.0.1",
        "169.254.0.9",
    ]
    addresses += ["100.64.0.1", "172.32.0.1", "fd00::1", "fd00::2", "2600::1"]
    assert list(filter(is_open, addresses)) == list(filter(guard.permits, addresses))


def test_only_embedding_reaches_torchserve():
    release = Release({})
    torchserve = release.pod("torchserve")
    callers = [pod.name for pod in release.pods if release.admits(torchserve, 8080, pod.labels)]
    assert callers == ["embedding"]


def test_services_are_headless_probed_and_budgeted(release):
    for name in EVERY_SERVICE:
        pod = release.pod(name)
        assert release.get("Service", f"likewise-{name}")["spec"]["clusterIP"] == "None"
        assert "grpc" in pod.container["readinessProbe"].keys() & pod.container["livenessProbe"]
        budget = release.get("PodDisruptionBudget", f"likewise-{name}")["spec"]
        assert [p.name for p in release.pods if selects(budget["selector"], p.labels)] == [name]
    assert all(pod.container["resources"]["requests"] for pod in release.pods)


def test_secrets_travel_by_reference_and_the_admin_key_only_to_the_gateway():
    release = Release({})
    keys = release.get("Secret", "likewise-keys")["data"]
    values = {key: release.secret("likewise-keys", key) for key in keys}
    assert len(set(values.values())) == len(values)
    assert not any(value in yaml.safe_dump(release.objects) for value in values.values())
    holders = {
        p.name for p in release.pods if values["admin-key"] in release.environment(p).values()
    }
    assert holders == {"gateway", "test-job"}


def test_the_gpu_switch_changes_only_those_pods():
    def with_gpu(flavour):
        pods = (release := Release(values_of(flavour))).pods
        asking = [p for p in pods if "nvidia.com/gpu" in p.container["resources"]["limits"]]
        assert asking == [pod for pod in pods if pod.container["image"].endswith("-cuda")]
        insisting = [p for p in pods if settings_from(release.environment(p)).require_gpu]
        assert asking == [pod for pod in insisting if pod.name != "embedding"]
        return sorted((pod.name, pod.labels.get("ray.io/node-type", "")) for pod in asking)

    assert with_gpu("gpu") == [("ray", ""), ("torchserve", "")]
    assert with_gpu("kuberay-gpu") == [("ray", "worker")]
    (cluster,) = Release(values_of("kuberay-gpu")).all("RayCluster")
    (check,) = cluster["spec"]["workerGroupSpecs"][0]["template"]["spec"]["initContainers"]
    assert (check["name"], check["args"]) == ("gpu", ["likewise", "gpu"])
    assert check["resources"]["limits"]["nvidia.com/gpu"] == 1


def test_a_service_overrides_the_defaults():
    defaults = {"replicas": 2, "autoscaling": {"enabled": True}}
    search = {"replicas": 0, "autoscaling": {"enabled": False}}
    release = Release({"serviceDefaults": defaults, "services": {"search": search}})
    assert release.get("Deployment", "likewise-search")["spec"]["replicas"] == 0
    assert "replicas" not in release.get("Deployment", "likewise-catalog")["spec"]
    scalers = release.all("HorizontalPodAutoscaler")
    assert [scaler["spec"]["minReplicas"] for scaler in scalers] == [2] * 7


def test_the_storefronts_host_leads_to_its_routes_alone():
    release = Release(values_of("production"))
    (rule,) = release.get("Ingress", "likewise-storefront")["spec"]["rules"]
    (entry,) = rule["http"]["paths"]
    assert entry["backend"]["service"] == {"name": "likewise-web", "port": {"name": "web"}}
    assert all(route.path.startswith(f"{entry['path']}/") for route in ROUTES)
    settings = settings_from(release.environment(release.pod("gateway")))
    assert settings.storefront_url == f"https://{rule['host']}" != settings.public_url


def test_long_release_names_stay_apart():
    first, second = (Release({}, f"1.{'a' * 50}{end}").all("StatefulSet") for end in "bc")
    names = [one["metadata"]["name"] for one in first + second]
    assert len(set(names)) == 8
    assert all(len(name) <= 52 and name[0].isalpha() and "." not in name for name in names)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"settings": {"text_modle": "x"}}, "text_modle"),
        ({"services": {"serach": {}}}, "serach"),
        ({"gateway": {"web": {"port": 99999}}}, "gateway/web/port"),
        ({"postgresql": {"mode": "external"}}, "urlSecret/name"),
        ({"qdrant": {"mode": "edge"}, "services": {"search": {"replicas": 2}}}, "qdrant.mode"),
        ({"torchserve": {"replicas": 2}}, "modelCache.accessMode"),
        ({"modelCache": {"offline": True}}, "modelCache.existingClaim"),
        ({"serviceDefaults": {"replicas": 9, "autoscaling": {"enabled": True}}}, "maxReplicas"),
        ({"ingress": {"web": {"host": "a.example"}, "grpc": {"host": "a.example"}}}, "must differ"),
    ],
)
def test_bad_values_are_refused_by_name(values, cause):
    done = template(values, check=False)
    assert done.returncode and cause in done.stderr
