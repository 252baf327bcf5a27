"""Programs that can be started, killed and started again on the same port."""

import os
import random
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from likewise_runtime.errors import FailedPrecondition

LOOPBACK = "127.0.0.1"

_START_S = 300
_STOP_S = 30
_given_ports: set[int] = set()


def free_port() -> int:
    """Below the range of outgoing connections, so that it is still free after a restart."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with suppress(OSError), socket.create_server((LOOPBACK, port)):
            if port not in _given_ports:
                _given_ports.add(port)
                return port


def find_program(name: str, source: str, *folders: Path) -> str:
    """`source` tells the user where to get it."""
    search = os.pathsep.join([os.environ.get("PATH", os.defpath), *map(str, folders)])
    if found := shutil.which(name, path=search):
        return found
    raise FailedPrecondition(f"the program {name} is not on PATH; install {source}")


@dataclass
class Process:
    """Leads a process group of its own, and signals go to that group alone."""

    name: str
    command: Sequence[str]
    log: Path
    is_ready: Callable[[], bool]
    """May also raise OSError for no."""
    provides: Mapping[str, str] = field(default_factory=dict)
    """The environment variables by which services find it."""
    environment: Mapping[str, str] | None = None
    """All of its own variables; by default this process's."""
    stop_signal: signal.Signals = signal.SIGTERM
    options: Mapping[str, Any] = field(default_factory=dict)
    """For `subprocess.Popen`."""
    _running: "subprocess.Popen[bytes] | None" = None

    @property
    def is_running(self) -> bool:
        return self._running is not None and self._running.poll() is None

    @property
    def pid(self) -> int:
        assert self._running is not None
        return self._running.pid

    def start(self) -> None:
        self.kill()
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._running = subprocess.Popen(
                self.command,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.options,
            )

    def wait_until_ready(self, restarts: int = 0) -> None:
        """After a kill, what is left of the earlier process may make the first starts fail."""
        deadline = time.monotonic() + _START_S
        while time.monotonic() < deadline:
            if not self.is_running:
                if not restarts:
                    break
                restarts -= 1
                time.sleep(1)
                self.start()
            with suppress(OSError):
                if self.is_ready():
                    return
            time.sleep(0.2)
        ending = "\n".join(self.log.read_text(errors="replace").splitlines()[-15:])
        raise FailedPrecondition(f"{self.name} did not start. Its log ends:\n{ending}")

    def signal(self, number: signal.Signals) -> None:
        if self._running is not None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._running.pid, number)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        if self._running is not None:
            self._running.wait()
            self._running = None

    def stop(self) -> None:
        stop_all([self])


def stop_all(processes: Sequence[Process]) -> None:
    """Asks all of them at once, and kills whatever stays."""
    try:
        for process in processes:
            process.signal(process.stop_signal)
        deadline = time.monotonic() + _STOP_S
        while any(process.is_running for process in processes) and time.monotonic() < deadline:
            time.sleep(0.05)
    finally:
        for process in processes:
            process.kill()
