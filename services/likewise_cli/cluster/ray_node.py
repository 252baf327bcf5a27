"""How a Ray node is started so that it calls nobody."""

import os
import sys
from pathlib import Path

from likewise_runtime.adapters import cluster_extra
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.exposure import LOOPBACK, is_loopback
from likewise_runtime.ray_compute import QUIET
from likewise_runtime.settings import Settings

_LONGEST_FOLDER = 30
"""Ray's sockets lie deep below its folder, and a socket's path has at most 107 bytes."""
_OBJECT_STORE_BYTES = 512 << 20


def ray_node(
    settings: Settings, head: str | None, port: int, client_port: int, cpus: int | None
) -> tuple[list[str], dict[str, str]]:
    """The command and environment of a head, or of a worker of `head`."""
    with cluster_extra("A Ray node"):
        import ray  # noqa: F401
    from huggingface_hub.constants import HF_HOME

    if not os.environ.get("RAY_AUTH_TOKEN"):
        raise FailedPrecondition(
            "whoever reaches Ray can run code on it: set RAY_AUTH_TOKEN to a random secret, "
            "such as `openssl rand -hex 24` prints"
        )
    # Without this file in its HOME, Ray asks the cloud's metadata address where it runs, even
    # with usage statistics off.
    home = settings.home
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    environment = os.environ | QUIET | {"HOME": str(home), "HF_HOME": HF_HOME}
    environment["RAY_AUTH_MODE"] = "token"
    if len(str(home)) <= _LONGEST_FOLDER:
        environment["RAY_TMPDIR"] = str(home)

    command = [str(Path(sys.executable).with_name("ray")), "start", "--block"]
    command += ["--disable-usage-stats", "--dashboard-agent-listen-port=0"]
    command += ["--min-worker-port=0", "--max-worker-port=0"]
    command += [f"--object-store-memory={_OBJECT_STORE_BYTES}"]
    if is_loopback(settings.host):
        environment |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "GLOO_SOCKET_IFNAME": "lo"}
        command.append(f"--node-ip-address={LOOPBACK}")
    elif settings.host not in ("0.0.0.0", "::"):
        command.append(f"--node-ip-address={settings.host}")
    if cpus is not None:
        command.append(f"--num-cpus={cpus}")
    if head:
        return [*command, f"--address={head}"], environment
    command += ["--head", "--include-dashboard=false", f"--port={port}"]
    return [*command, f"--ray-client-server-port={client_port}"], environment
