"""TorchServe and Ray for the local cluster."""

import os
import secrets
import socket
import sys
import tempfile
from pathlib import Path

from likewise_cli.cluster.processes import LOOPBACK, Process, find_program, free_port
from likewise_runtime.errors import Unavailable

_LIKEWISE = [sys.executable, "-P", "-m", "likewise_cli"]
_RAY_CPUS = 4
"""Places for work, not cores: two data-parallel workers must leave room for other trainings."""


def torchserve(folder: Path, *options: str) -> Process:
    from likewise_embedding.torchserve.client import TorchServeInference

    find_program("java", "Java 17")
    url = f"http://{LOOPBACK}:{(port := free_port())}"
    inference = TorchServeInference(url)

    def is_ready() -> bool:
        """Its own /ping says yes before a worker has loaded the model."""
        try:
            return bool(inference.fingerprint("image"))
        except Unavailable:
            return False

    return Process(
        "torchserve",
        [*_LIKEWISE, "torchserve", "start", f"--port={port}", *options],
        folder / "logs" / "torchserve.log",
        is_ready,
        provides={"LIKEWISE_TORCHSERVE_URL": url},
        environment=_environment(folder / "torchserve") | {"TMPDIR": _scratch(folder)},
    )


def ray(folder: Path) -> list[Process]:
    """A head that runs no tasks, and one worker."""
    port, client_port = free_port(), free_port()
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(24)}
    start, log = [*_LIKEWISE, "ray", "start"], folder / "logs" / "ray-worker.log"
    environment = _environment(folder / "r") | token

    def head_is_ready() -> bool:
        socket.create_connection((LOOPBACK, client_port), 1).close()
        return True

    def worker_is_ready() -> bool:
        return "Ray runtime started" in log.read_text(errors="replace").split("Local node IP")[-1]

    return [
        Process(
            "ray",
            [*start, f"--port={port}", f"--client-port={client_port}", "--cpus=0"],
            folder / "logs" / "ray.log",
            head_is_ready,
            provides={"LIKEWISE_RAY_ADDRESS": f"ray://{LOOPBACK}:{client_port}", **token},
            environment=environment,
        ),
        Process(
            "ray-worker",
            [*start, f"--join={LOOPBACK}:{port}", f"--cpus={_RAY_CPUS}"],
            log,
            worker_is_ready,
            environment=environment,
        ),
    ]


def _environment(home: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    return inherited | {"LIKEWISE_HOME": str(home), "LIKEWISE_HOST": LOOPBACK}


def _scratch(folder: Path) -> str:
    """In the cluster's folder, which outlives a kill, unless that is too deep for a socket."""
    return str(folder) if len(str(folder)) < 60 else tempfile.gettempdir()
