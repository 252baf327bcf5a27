"""Renders the chart, and reads its objects as Kubernetes would."""

import base64
import json
import math
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
CHART = ROOT / "charts" / "likewise"
NAMESPACE = "shop"
COMPONENT = "app.kubernetes.io/component"

# Values that no example has.
VARIANTS = {
    "small": {
        "torchserve": {"enabled": False},
        "ray": {"mode": "none"},
        "qdrant": {"mode": "edge"},
        "blobs": {"mode": "volume", "volume": {"existingClaim": "blobs"}},
        "gateway": {"tlsSecret": "gateway-tls", "grpc": {"type": "LoadBalancer", "port": 443}},
        "settings": {"blob_cache_mb": 2_000_000, "trace_sample": 0.25, "shutdown_seconds": 2.5},
    },
    "kuberay-gpu": {"ray": {"mode": "kuberay", "gpu": {"enabled": True}}},
}
FLAVOURS = ["default", *sorted(file.stem for file in (CHART / "examples").iterdir()), *VARIANTS]


def values_of(flavour: str) -> dict:
    example = CHART / "examples" / f"{flavour}.yaml"
    return yaml.safe_load(example.read_text()) if example.exists() else VARIANTS.get(flavour, {})


def run(*command, stdin="", kubeconfig=os.devnull, check=True) -> subprocess.CompletedProcess:
    """Never with the cluster of whoever runs the tests."""
    ignored = ("HELM_", "KUBE", "HTTP_PROXY", "HTTPS_PROXY")
    env = {
        name: value for name, value in os.environ.items() if not name.upper().startswith(ignored)
    }
    done = subprocess.run(
        list(map(str, command)),
        input=stdin,
        env=env | {"KUBECONFIG": str(kubeconfig)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def template(values: dict, release="likewise", check=True) -> subprocess.CompletedProcess:
    command = ["helm", "template", release, CHART, "--namespace", NAMESPACE, "--values", "-"]
    return run(*command, stdin=json.dumps(values), check=check)


def selects(selector: dict, labels: dict) -> bool:
    expressions = selector.get("matchExpressions", [])
    assert all(one["operator"] == "In" for one in expressions)
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(one["key"]) in one["values"] for one in expressions
    )


@dataclass
class Pod:
    labels: dict
    spec: dict

    @property
    def name(self) -> str:
        return self.labels[COMPONENT]

    @property
    def container(self) -> dict:
        (only,) = self.spec["containers"]
        return only

    def port(self, name_or_number) -> int:
        ports = self.container["ports"]
        (port,) = [p["containerPort"] for p in ports if name_or_number in p.values()]
        return port


class Release:
    def __init__(self, values: dict, name="likewise") -> None:
        rendered = yaml.load_all(template(values, name).stdout, yaml.CSafeLoader)
        self.objects = [one for one in rendered if one]
        self.pods = [Pod(t["metadata"]["labels"], t["spec"]) for t in self._pod_templates()]

    def all(self, kind: str) -> list[dict]:
        return [one for one in self.objects if one["kind"] == kind]

    def get(self, kind: str, name: str) -> dict:
        (found,) = [one for one in self.all(kind) if one["metadata"]["name"] == name]
        return found

    def pod(self, name: str) -> Pod:
        return next(pod for pod in self.pods if pod.name == name)

    def secret(self, name: str, key: str) -> str:
        """One that the chart does not make gets a stand-in."""
        if name in [secret["metadata"]["name"] for secret in self.all("Secret")]:
            return base64.b64decode(self.get("Secret", name)["data"][key]).decode()
        return f"stand-in-for-{name}-{key}"

    def environment(self, pod: Pod) -> dict[str, str]:
        variables = {}
        for entry in pod.container.get("env", []):
            match entry.get("valueFrom"):
                case None:
                    value = expanded(entry["value"], variables)
                case {"secretKeyRef": reference}:
                    value = self.secret(**reference)
                case {"resourceFieldRef": {"resource": "requests.cpu"}}:
                    cpus = str(pod.container["resources"]["requests"]["cpu"])
                    value = str(math.ceil(float(cpus.replace("m", "e-3"))))
                case other:
                    raise AssertionError(other)
            assert entry["name"] not in variables
            variables[entry["name"]] = value
        return variables

    def behind(self, service: str, port: int) -> tuple[Pod, int]:
        """The pod, and its port, that a Service's port leads to."""
        spec = self.get("Service", service)["spec"]
        (target,) = [one["targetPort"] for one in spec["ports"] if one["port"] == port]
        (pod,) = [pod for pod in self.pods if spec["selector"].items() <= pod.labels.items()]
        return pod, pod.port(target)

    def admits(self, pod: Pod, port: int, caller: dict, namespace=NAMESPACE) -> bool:
        """Whether the NetworkPolicies let a pod with the labels `caller` in."""

        def matches(peer: dict) -> bool:
            here = {"matchLabels": {"kubernetes.io/metadata.name": NAMESPACE}}
            place = {"kubernetes.io/metadata.name": namespace}
            return selects(peer.get("namespaceSelector", here), place) and selects(
                peer.get("podSelector", {}), caller
            )

        policies = [policy["spec"] for policy in self.all("NetworkPolicy")]
        policies = [spec for spec in policies if selects(spec["podSelector"], pod.labels)]
        return not policies or any(
            ("ports" not in rule or {"port": port} in rule["ports"])
            and (not rule.get("from") or any(map(matches, rule["from"])))
            for spec in policies
            for rule in spec.get("ingress", [])
        )

    def _pod_templates(self):
        yield from self.all("Pod")
        for kind in ("Deployment", "StatefulSet", "Job"):
            yield from (one["spec"]["template"] for one in self.all(kind))
        for cluster in self.all("RayCluster"):
            groups = [cluster["spec"]["headGroupSpec"], *cluster["spec"]["workerGroupSpecs"]]
            for number, group in enumerate(groups):
                # As KubeRay's operator does.
                labels = group["template"]["metadata"]["labels"]
                labels = labels | {"ray.io/node-type": "worker" if number else "head"}
                yield group["template"] | {"metadata": {"labels": labels}}


def expanded(text: str, variables: dict[str, str]) -> str:
    return re.sub(r"\$\((\w+)\)", lambda found: variables[found[1]], text)


ADDRESS = re.compile(rf"(?:dns:///)?([\w-]+)\.{NAMESPACE}\.svc:(\d+)")
"""A Service's name and port."""
