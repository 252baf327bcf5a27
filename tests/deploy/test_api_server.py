"""The chart against a real API server, in namespaces that enforce Pod Security `restricted`."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import yaml

from tests.deploy.chart import CHART, NAMESPACE, Release, values_of
from tests.deploy.kubernetes import api_server

pytestmark = pytest.mark.programs


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as started:
        started.restricted_namespace(NAMESPACE)
        yield started


def validate(kubernetes, objects, check=True):
    command = ["kubectl", "create", "--dry-run=server", "--warnings-as-errors", "-f", "-"]
    return kubernetes.run(*command, stdin="\n".join(map(json.dumps, objects)), check=check)


def test_every_object_is_valid_and_restricted(kubernetes, release):
    # The server does not look into a RayCluster, so it gets those pods by themselves.
    pods = [
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": f"ray-{number}", "namespace": NAMESPACE, "labels": pod.labels},
            "spec": pod.spec,
        }
        for number, pod in enumerate(release.pods)
        if "ray.io/node-type" in pod.labels
    ]
    objects = release.objects + pods
    assert len(validate(kubernetes, objects).stdout.splitlines()) == len(objects)


def test_the_server_would_refuse_a_pod_that_may_be_root(kubernetes):
    release = Release({"podSecurityContext": {"runAsNonRoot": False}})
    done = validate(kubernetes, release.all("Deployment"), check=False)
    assert done.returncode and "violate PodSecurity" in done.stderr


@pytest.fixture(scope="module")
def next_chart(tmp_path_factory):
    """A new version changes labels, which must stay out of the fields that cannot change."""
    chart = shutil.copytree(CHART, tmp_path_factory.mktemp("next") / "likewise")
    about = yaml.safe_load((chart / "Chart.yaml").read_text())
    (chart / "Chart.yaml").write_text(json.dumps(about | {"version": "99.0.0", "appVersion": "99"}))
    return chart


@pytest.mark.parametrize("flavour", ["default", "gpu", "external", "production"])
def test_install_and_upgrade(kubernetes, next_chart, flavour):
    namespace = kubernetes.restricted_namespace(f"with-{flavour}")

    def helm(verb, chart):
        command = ["helm", verb, "likewise", chart, f"--namespace={namespace}", "--values=-"]
        command += ["--qps=500", "--burst-limit=500"]
        migrations = set()
        with ThreadPoolExecutor(1) as pool:
            done = pool.submit(kubernetes.run, *command, stdin=json.dumps(values_of(flavour)))
            while not wait([done], timeout=0.3).done:
                migrations |= kubernetes.finish_jobs(namespace)
        assert "STATUS: deployed" in done.result().stdout
        assert "Get the first admin key" in done.result().stdout
        assert "PodSecurity" not in done.result().stderr
        assert len(migrations) == 1

    def keys():
        return kubernetes.api.get(f"/api/v1/namespaces/{namespace}/secrets/likewise-keys").json()

    helm("install", CHART)
    first = keys().get("data")
    assert bool(first) == (flavour != "production")
    helm("upgrade", next_chart)
    assert keys().get("data") == first
    deployments = kubernetes.api.get(f"/apis/apps/v1/namespaces/{namespace}/deployments").json()
    images = {d["spec"]["template"]["spec"]["containers"][0]["image"] for d in deployments["items"]}
    assert {image.split(":")[1].removesuffix("-cuda") for image in images} == {"99"}

    if flavour == "default":
        kubernetes.run("helm", "uninstall", "likewise", f"--namespace={namespace}")
        helm("install", CHART)
        assert keys()["data"] == first
