"""TorchServe and Ray for the local cluster."""

import os
import secrets
import signal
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
            inference.ping()
        except Unavailable:
            return False
        return True

    return Process(
        "torchserve",
        [*_LIKEWISE, "torchserve", "start", f"--port={port}", *options],
        folder / "logs" / "torchserve.log",
        is_ready,
        provides={"LIKEWISE_TORCHSERVE_URL": url},
        environment=_environment(folder / "torchserve") | {"TMPDIR": _scratch(folder)},
    )


def ray(folder: Path) -> Process:
    port = free_port()
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(24)}

    def is_ready() -> bool:
        socket.create_connection((LOOPBACK, port), 1).close()
        return True

    return Process(
        "ray",
        [*_LIKEWISE, "ray", "start", f"--port={port}", f"--cpus={_RAY_CPUS}"],
        folder / "logs" / "ray.log",
        is_ready,
        provides={"LIKEWISE_RAY_ADDRESS": f"ray://{LOOPBACK}:{port}", **token},
        environment=_environment(folder / "r") | token,
        # It holds nothing, and is slow to drain.
        stop_signal=signal.SIGKILL,
    )


def _environment(home: Path) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    return inherited | {"LIKEWISE_HOME": str(home), "LIKEWISE_HOST": LOOPBACK}


def _scratch(folder: Path) -> str:
    """In the cluster's folder, which outlives a kill, unless that is too deep for a socket."""
    return str(folder) if len(str(folder)) < 60 else tempfile.gettempdir()
