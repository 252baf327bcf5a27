"""Runs a rendered release as processes on loopback.

Commands, variables, secrets and probes are the chart's. Only what a container engine and a cluster
would give changes: a volume becomes a folder, a port a free one, and a Service's name the local
port of the pod that it selects.
"""

import os
import re
import signal
import socket
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import httpx
import sqlalchemy as sa
from huggingface_hub.constants import HF_HUB_CACHE

from likewise_cli.cluster import stores
from likewise_cli.cluster.local import is_serving, running
from likewise_cli.cluster.processes import LOOPBACK, Process, free_port
from likewise_runtime.rpc.peers import peer_targets
from tests.deploy.chart import ADDRESS, COMPONENT, Pod, Release, expanded

PROBES = ("startupProbe", "readinessProbe", "livenessProbe")

_PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


class LocalRelease:
    def __init__(self, release: Release, folder: Path) -> None:
        self.release = release
        self._folder = folder
        self._ports: dict[tuple[str, int], int] = defaultdict(free_port)
        self.admin_key = release.environment(release.pod("gateway"))["LIKEWISE_ADMIN_KEY"]

    @contextmanager
    def started(self):
        """Yields once every server's probes pass. The migration runs first."""
        postgres = self._postgres()
        # Ray gives up if it has to start amid all the services. It would also take half a minute
        # to stop, and nothing of these three is kept.
        bundled = [self.process(self.release.pod(name)) for name in ("redis", "s3", "ray")]
        for process in bundled:
            process.stop_signal = signal.SIGKILL
        names = [one["metadata"]["labels"][COMPONENT] for one in self.release.all("Deployment")]
        servers = [self.process(self.release.pod(name)) for name in names if name != "ray"]
        with running([postgres, *bundled]):
            self._create_database(postgres)
            self.migration = self.run("migrate")
            with running(servers):
                yield self

    def address(self, service: str, port: int) -> str:
        pod, target = self.release.behind(service, port)
        return f"{LOOPBACK}:{self._ports[pod.name, target]}"

    def run(self, name: str) -> str:
        """Runs a pod that ends by itself, and returns its output."""
        process = self.process(self.release.pod(name))
        done = subprocess.run(
            process.command,
            env=process.environment,
            capture_output=True,
            text=True,
            check=False,
            **process.options,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def process(self, pod: Pod) -> Process:
        container, variables = pod.container, self.release.environment(pod)
        for mount in container["volumeMounts"]:
            self._path(pod, mount["mountPath"]).mkdir(parents=True, exist_ok=True)
        if "HF_HOME" in variables:
            hub = self._path(pod, variables["HF_HOME"]) / "hub"
            hub.unlink(missing_ok=True)
            hub.symlink_to(HF_HUB_CACHE)
        if peers := variables.get("LIKEWISE_PEERS"):
            variables["LIKEWISE_PEERS"] = " ".join(map("=".join, peer_targets(peers).items()))
        if "no_grpc_proxy" in variables:
            variables["no_grpc_proxy"] = LOOPBACK
        words = [*container.get("command", []), *container.get("args", [])]
        folder = self._path(pod, container.get("workingDir", "/data"))
        return Process(
            pod.name,
            [self._local(pod, expanded(word, variables)) for word in words],
            self._folder / "logs" / f"{pod.name}.log",
            partial(self._probes_pass, pod),
            environment={"PATH": _PATH} | {n: self._local(pod, v) for n, v in variables.items()},
            options={"cwd": folder},
        )

    def probe(self, pod: Pod, kind: str) -> bool:
        match pod.container[kind]:
            case {"grpc": {"port": port}}:
                return is_serving(f"{LOOPBACK}:{self._port(pod, port)}")
            case {"httpGet": {"path": path, "port": port}}:
                url = f"http://{LOOPBACK}:{self._port(pod, port)}{path}"
                # A kubelet names the pod's address as the host.
                get = partial(httpx.get, headers={"Host": "10.0.0.1"}, timeout=30, trust_env=False)
                try:
                    return get(url).is_success
                except httpx.TransportError:
                    return False
            case {"tcpSocket": {"port": port}}:
                with socket.socket() as connection:
                    return connection.connect_ex((LOOPBACK, self._port(pod, port))) == 0
            case {"exec": {"command": command}}:
                process = self.process(pod)
                command = [self._local(pod, word) for word in command]
                options = {"env": process.environment, **process.options}
                try:
                    return not subprocess.run(
                        command, capture_output=True, timeout=30, check=False, **options
                    ).returncode
                except subprocess.TimeoutExpired:
                    return False
        raise AssertionError(pod.container[kind])

    def _probes_pass(self, pod: Pod) -> bool:
        return all(self.probe(pod, kind) for kind in reversed(PROBES) if kind in pod.container)

    def _port(self, pod: Pod, name_or_number) -> int:
        return self._ports[pod.name, pod.port(name_or_number)]

    def _path(self, pod: Pod, path: str) -> Path:
        """Short, because sockets lie below it."""
        return self._folder / str(self.release.pods.index(pod)) / path.lstrip("/")

    def _local(self, pod: Pod, text: str) -> str:
        if ".svc" in text:
            text = ADDRESS.sub(lambda found: self.address(found[1], int(found[2])), text)
            assert ".svc" not in text
            return text
        if text.startswith("/"):
            assert self._path(pod, text).exists(), f"no volume of {pod.name} holds {text}"
            return str(self._path(pod, text))
        own = {str(port["containerPort"]) for port in pod.container.get("ports", [])}
        flags = " ".join(pod.container.get("command", []))
        own |= set(re.findall(r"port(?:\.grpc)?=(\d+)", flags))

        def freed(number: re.Match) -> str:
            return str(self._ports[pod.name, int(number[0])]) if number[0] in own else number[0]

        return re.sub(r"\b\d{4,5}\b", freed, text.replace("0.0.0.0", LOOPBACK))

    def _postgres(self) -> Process:
        """Its image's entry point is not here, so this does that work with the same variables."""
        pod = self.release.pod("postgresql")
        (home := self._folder / "postgres").mkdir(mode=0o700)
        (home / "secret").write_text(self.release.environment(pod)["POSTGRES_PASSWORD"])
        process = stores.postgres(self._folder)
        url = sa.make_url(process.provides["LIKEWISE_DATABASE_URL"])
        assert url.username == self.release.environment(pod)["POSTGRES_USER"]
        self._ports[pod.name, pod.port("store")] = url.port
        return process

    def _create_database(self, postgres: Process) -> None:
        name = self.release.environment(self.release.pod("postgresql"))["POSTGRES_DB"]
        url = sa.make_url(postgres.provides["LIKEWISE_DATABASE_URL"])
        engine = sa.create_engine(url.set(drivername="postgresql+psycopg"), poolclass=sa.NullPool)
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as sql:
            sql.exec_driver_sql(f"CREATE DATABASE {name}")
