"""A Ray of one node that stays on loopback and calls nobody. Only its client port is let out."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from likewise_cli.cluster.processes import free_port
from likewise_runtime.compute.gpus import require_gpu
from likewise_runtime.compute.ray_cluster import QUIET
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.extras import cluster_extra
from likewise_runtime.rpc.exposure import LOOPBACK
from likewise_runtime.settings import Settings

_STEADY = {"RAY_worker_niceness": "2", "GRPC_ENABLE_FORK_SUPPORT": "0"}
"""On a busy machine, workers at Ray's own priority miss their deadlines to start."""
_LONGEST_FOLDER = 30
"""Ray's sockets lie deep below its folder, and a socket's path has at most 107 bytes."""
_OBJECT_STORE_BYTES = 512 << 20


def run_ray(settings: Settings, port: int, cpus: int | None) -> None:
    """Returns on Ctrl-C or SIGTERM."""
    if settings.require_gpu:
        require_gpu()
    environment = _environment(settings.home)
    inner_port = free_port()
    command = [str(Path(sys.executable).with_name("ray")), "start", "--head", "--block"]
    command += [f"--node-ip-address={LOOPBACK}", "--disable-usage-stats"]
    command += [f"--port={free_port()}", f"--ray-client-server-port={inner_port}"]
    command += ["--include-dashboard=false", "--dashboard-agent-listen-port=0"]
    command += ["--min-worker-port=0", "--max-worker-port=0"]
    command += [f"--object-store-memory={_OBJECT_STORE_BYTES}"]
    command += [] if cpus is None else [f"--num-cpus={cpus}"]
    with subprocess.Popen(command, env=environment) as node:
        try:
            if asyncio.run(let_out(node, inner_port, settings.host, port)):
                return
        finally:
            node.terminate()
    raise FailedPrecondition("Ray ended; its output above says why")


def _environment(home: Path) -> dict[str, str]:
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
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    own = {"HOME": str(home), "HF_HOME": HF_HOME, "RAY_AUTH_MODE": "token"}
    if len(str(home)) <= _LONGEST_FOLDER:
        own["RAY_TMPDIR"] = str(home)
    # The first interface is the loopback, which is "lo" on Linux and "lo0" on macOS.
    own["GLOO_SOCKET_IFNAME"] = socket.if_indextoname(1)
    own["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    # A lone node has nowhere to drain to, and when its whole group is signalled the attempt fails.
    own["RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S"] = "0"
    return _STEADY | os.environ | QUIET | own


async def let_out(node: "subprocess.Popen[bytes]", inner_port: int, host: str, port: int) -> bool:
    """Listens while Ray does, so an open port means ready. Tells whether a signal ended it."""
    server, stopped = None, asyncio.Event()
    # A KeyboardInterrupt would be raised inside whichever relay is at work, and be logged.
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    while node.poll() is None and not stopped.is_set():
        await asyncio.sleep(0.2)
        if server is None:
            try:
                (await asyncio.open_connection(LOOPBACK, inner_port))[1].close()
            except ConnectionError:
                continue
            server = await asyncio.start_server(partial(_relay, inner_port), host, port)
    return stopped.is_set()


async def _relay(port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(ConnectionError, asyncio.CancelledError):
        replies, onward = await asyncio.open_connection(LOOPBACK, port)
        await asyncio.gather(_copy(reader, onward), _copy(replies, writer))


async def _copy(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
    with closing(target), suppress(ConnectionError):
        while data := await source.read(1 << 18):
            target.write(data)
            await target.drain()
