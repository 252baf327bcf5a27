"""A real Kubernetes API server on loopback. It has no controllers and no nodes, so no pod runs."""

import json
import secrets
import signal
import ssl
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import httpx
import trustme

from likewise_cli.cluster.local import running
from likewise_cli.cluster.processes import LOOPBACK, Process, free_port
from tests.deploy.chart import run

_CUSTOM_KINDS = {
    "ServiceMonitor": "monitoring.coreos.com",
    "PrometheusRule": "monitoring.coreos.com",
    "RayCluster": "ray.io",
}


@dataclass
class Kubernetes:
    api: httpx.Client
    kubeconfig: Path

    def run(self, *command, **options):
        return run(*command, kubeconfig=self.kubeconfig, **options)

    def restricted_namespace(self, name: str) -> str:
        labels = {
            f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")
        }
        namespace = {"metadata": {"name": name, "labels": labels}}
        self.api.post("/api/v1/namespaces", json=namespace).raise_for_status()
        return name

    def finish_jobs(self, namespace: str) -> set[str]:
        """Does what the Job controller would once their pods had succeeded. Returns their uids."""
        path = f"/apis/batch/v1/namespaces/{namespace}/jobs"
        jobs = [job for job in self.api.get(path).json()["items"] if not job["status"]]
        for job in jobs:
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            ends = [{"type": end, "status": "True"} for end in ("SuccessCriteriaMet", "Complete")]
            status = {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": ends}
            url = f"{path}/{job['metadata']['name']}/status"
            self.api.put(url, json=job | {"status": status}).raise_for_status()
        return {job["metadata"]["uid"] for job in jobs}


@contextmanager
def api_server(folder: Path):
    authority, token = trustme.CA(), secrets.token_hex(16)
    certificate = authority.issue_cert(LOOPBACK)
    authority.cert_pem.write_to_path(folder / "ca.crt")
    certificate.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    certificate.private_key_pem.write_to_path(folder / "tls.key")
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")

    clients, peers = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
    etcd = ["etcd", "--data-dir=etcd", "--unsafe-no-fsync", f"--initial-cluster=default={peers}"]
    etcd += [f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"]
    etcd += [f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"]
    url = f"https://{LOOPBACK}:{(port := free_port())}"
    flags = {
        "etcd-servers": clients,
        "bind-address": LOOPBACK,
        "advertise-address": LOOPBACK,
        "secure-port": port,
        "endpoint-reconciler-type": "none",
        "service-cluster-ip-range": "10.96.0.0/16",
        "tls-cert-file": "tls.crt",
        "tls-private-key-file": "tls.key",
        "token-auth-file": "tokens",
        "service-account-issuer": url,
        "service-account-key-file": "tls.crt",
        "service-account-signing-key-file": "tls.key",
        # These two rely on controllers.
        "disable-admission-plugins": "ServiceAccount,StorageObjectInUseProtection",
    }
    server = ["kube-apiserver", *(f"--{name}={value}" for name, value in flags.items())]
    cluster = {"server": url, "certificate-authority": str(folder / "ca.crt")}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (kubeconfig := folder / "kubeconfig").touch(mode=0o600)
    kubeconfig.write_text(json.dumps(config))

    with httpx.Client(
        base_url=url,
        headers={"Authorization": f"Bearer {token}"},
        verify=ssl.create_default_context(cafile=folder / "ca.crt"),
        timeout=60,
        trust_env=False,
    ) as api:

        def is_ready() -> bool:
            try:
                return api.get("/readyz").is_success
            except httpx.TransportError:
                return False

        # Nothing of theirs is kept, and the API server lingers once etcd has gone.
        options = {"options": {"cwd": folder}, "stop_signal": signal.SIGKILL}
        processes = [
            Process(command[0], command, folder / f"{command[0]}.log", ready, **options)
            for command, ready in ((etcd, lambda: True), (server, is_ready))
        ]
        with running(processes):
            kubernetes = Kubernetes(api, kubeconfig)
            _define_custom_kinds(kubernetes)
            yield kubernetes


def _define_custom_kinds(kubernetes: Kubernetes) -> None:
    """Stand-ins for the operators' definitions, which take any fields."""
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True}
    for kind, group in _CUSTOM_KINDS.items():
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": [version | {"schema": {"openAPIV3Schema": anything}}],
        }
        definition = {"metadata": {"name": f"{kind.lower()}s.{group}"}, "spec": spec}
        path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
        kubernetes.api.post(path, json=definition).raise_for_status()
    kubernetes.run("kubectl", "wait", "--for=condition=Established", "crd", "--all")
