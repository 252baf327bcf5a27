"""Every service as processes of its own, on components that run beside them."""

import os
import secrets
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2

from likewise.stubs import open_channel
from likewise_cli.cluster import engines, stores
from likewise_cli.cluster.processes import LOOPBACK, Process, free_port, stop_all
from likewise_runtime.rpc.peers import EVERY_SERVICE

Launcher = Callable[[Path], Process | Sequence[Process]]
"""Prepares a component in the cluster's folder, without starting it."""

STORES: tuple[Launcher, ...] = (stores.postgres, stores.redis, stores.seaweed)
ENGINES: dict[str, Launcher] = {"torchserve": engines.torchserve, "ray": engines.ray}
"""Components whose work the services can also do themselves."""

_NOT_INHERITED = ("AWS_", "LIKEWISE_HOST", "LIKEWISE_METRICS_PORT", "LIKEWISE_PROBE_PORT")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Others can pass through it, because under root PostgreSQL runs as another user."""
    with tempfile.TemporaryDirectory(prefix="likewise-", ignore_cleanup_errors=True) as name:
        Path(name).chmod(0o711)
        yield Path(name)


@contextmanager
def running(processes: Sequence[Process]) -> Iterator[None]:
    try:
        for process in processes:
            process.start()
        for process in processes:
            process.wait_until_ready()
        yield
    finally:
        stop_all(processes)


class LocalCluster:
    """Starts when it is entered. `settings` are further environment variables for the services."""

    def __init__(
        self,
        folder: Path,
        launchers: Sequence[Launcher] = STORES,
        *,
        replicas: int = 2,
        settings: Mapping[str, str] | None = None,
        port: int = 0,
        http_port: int = 0,
    ) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True, mode=0o711)
        made = [launcher(folder) for launcher in launchers]
        self.components = {
            part.name: part for one in made for part in ([one] if isinstance(one, Process) else one)
        }
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)
        }
        self.environment["LIKEWISE_SERVICE_KEY"] = secrets.token_hex(24)
        for component in self.components.values():
            # Ray's workers read blobs, and find S3 as the services do.
            if component.environment is not None and self.environment.get("AWS_ENDPOINT_URL"):
                s3 = {n: value for n, value in self.environment.items() if n.startswith("AWS_")}
                component.environment = {**component.environment, **s3}
            self.environment |= component.provides
        self.environment |= settings or {}

        ports = {name: [free_port() for _ in range(replicas)] for name in EVERY_SERVICE}
        # A folder of Qdrant Edge belongs to one process.
        if not self.environment.get("LIKEWISE_QDRANT_URL"):
            del ports["search"][1:]
        ports["gateway"][0] = port or ports["gateway"][0]
        self.targets = {
            name: "ipv4:" + ",".join(f"{LOOPBACK}:{port}" for port in its)
            for name, its in ports.items()
        }
        self.environment["LIKEWISE_PEERS"] = " ".join(map("=".join, self.targets.items()))
        self.address = f"{LOOPBACK}:{ports['gateway'][0]}"
        """The first gateway. `targets["gateway"]` spreads calls over all of them."""
        http_port = http_port or free_port()
        self.web_url = f"http://{LOOPBACK}:{http_port}"
        self.replicas = {
            name: [self._replica(name, n, p, 0 if n else http_port) for n, p in enumerate(its)]
            for name, its in ports.items()
        }

    @property
    def processes(self) -> list[Process]:
        return [*self.components.values(), *(r for its in self.replicas.values() for r in its)]

    def write_variables(self) -> Path:
        """A shell file with the variables that the cluster adds, passwords among them."""
        added = sorted(self.environment.items() - os.environ.items())
        file = self.folder / "variables.sh"
        file.touch(mode=0o600)
        file.write_text("".join(f"export {name}={shlex.quote(value)}\n" for name, value in added))
        return file

    def __enter__(self) -> "LocalCluster":
        with ExitStack() as stack:
            stack.enter_context(running(list(self.components.values())))
            stack.enter_context(running([r for its in self.replicas.values() for r in its]))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _replica(self, service: str, number: int, port: int, http_port: int) -> Process:
        name = f"{service}-{number}"
        command = [sys.executable, "-P", "-m", "likewise_cli", "serve", service]
        return Process(
            name,
            [*command, "--port", str(port), "--http-port", str(http_port)],
            self.folder / "logs" / f"{name}.log",
            partial(is_serving, f"{LOOPBACK}:{port}"),
            environment=self.environment | {"LIKEWISE_HOME": str(self.folder / "homes" / name)},
        )


def is_serving(target: str, timeout: float = 2) -> bool:
    with open_channel(target, proxied=False) as channel:
        try:
            check = channel.unary_unary(
                "/grpc.health.v1.Health/Check",
                health_pb2.HealthCheckRequest.SerializeToString,
                health_pb2.HealthCheckResponse.FromString,
            )
            reply = check(health_pb2.HealthCheckRequest(), timeout=timeout)
        except grpc.RpcError:
            return False
    return bool(reply.status == health_pb2.HealthCheckResponse.SERVING)
