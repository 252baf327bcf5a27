"""`likewise serve` in a process of its own, on synthetic features, and what it uses."""

import os
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil

from benchmarks.data import features
from benchmarks.synthetic import SOURCE
from likewise import Client
from likewise_cli.cluster.local import is_serving, running
from likewise_cli.cluster.processes import LOOPBACK, Process, free_port

_GB = 1e9


@dataclass
class Served:
    client: Client
    home: Path
    process: psutil.Process
    http_port: int

    def memory(self) -> float:
        """Gigabytes resident in the server and its workers, without mapped files."""
        total = 0
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.Error):
                used = process.memory_info()
                total += used.rss - used.shared
        return total / _GB

    def disk(self, without: Collection[str] = ()) -> float:
        """Gigabytes in the home, but for folders of these names."""
        blocks = 0
        for folder, below, names in os.walk(self.home):
            below[:] = [name for name in below if name not in without]
            for name in names:
                with suppress(FileNotFoundError):
                    blocks += os.lstat(f"{folder}/{name}").st_blocks
        return 512 * blocks / _GB

    @contextmanager
    def stage(self, name: str, *more: Callable[[], str]) -> Iterator[None]:
        """Prints a row with the block's time and peak memory, the home's size, and `more`."""
        ended, peaks = threading.Event(), [self.memory()]

        def watch() -> None:
            while not ended.wait(0.5):
                peaks.append(self.memory())

        threading.Thread(target=watch, daemon=True).start()
        start = time.perf_counter()
        yield
        seconds = time.perf_counter() - start
        ended.set()
        cells = f"{seconds:,.1f}", f"{max(peaks):.2f}", f"{self.disk():.2f}", *(m() for m in more)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


@contextmanager
def served(data: Path, keep: Path | None = None, code: Path | None = None) -> Iterator[Served]:
    """`keep` is a folder for the home and the logs that outlives the block.

    `code` is another checkout to serve from.
    """
    features(SOURCE, data)
    inference, port, http_port = free_port(), free_port(), free_port()
    with tempfile.TemporaryDirectory(prefix="likewise-") as scratch:
        folder, address = keep or Path(scratch), f"{LOOPBACK}:{port}"
        stand_in = Process(
            "the stand-in for TorchServe",
            [sys.executable, "-m", "benchmarks.synthetic", f"--data={data}", f"--port={inference}"],
            folder / "inference.log",
            lambda: socket.create_connection((LOOPBACK, inference), 1).close() is None,
            environment=os.environ | {"OMP_NUM_THREADS": "1"},
        )
        settings = {
            "LIKEWISE_HOME": str(folder / "home"),
            "LIKEWISE_WORD_MODEL": "off",
            "LIKEWISE_TORCHSERVE_URL": f"http://{LOOPBACK}:{inference}",
        }
        if code:
            settings["PYTHONPATH"] = f"{code / 'libs'}:{code / 'services'}"
        server = Process(
            "likewise serve",
            [
                sys.executable,
                "-m",
                "likewise_cli",
                "serve",
                f"--port={port}",
                f"--http-port={http_port}",
            ],
            folder / "serve.log",
            partial(is_serving, address),
            environment=os.environ | settings,
        )
        with running([stand_in, server]), Client(address) as client:
            yield Served(client, folder / "home", psutil.Process(server.pid), http_port)
