"""The `likewise` program. Commands import what is heavy only when they run."""

import gc
import logging
import os
import pkgutil
import resource
import signal
import sys
from importlib import import_module

from likewise_cli import commands
from likewise_cli.groups import cli
from likewise_runtime.compute.cpus import limit_threads

__all__ = ["cli", "main"]

_OPEN_FILES = 10_240

for _module in pkgutil.iter_modules(commands.__path__):
    import_module(f"{commands.__name__}.{_module.name}")


def tune_interpreter() -> None:
    # A request needs the interpreter back after every query, and background work would keep it
    # for 5 ms each time.
    sys.setswitchinterval(0.0002)
    # Batches of rows make many objects and hardly any cycles.
    gc.set_threshold(20_000)


def main() -> None:
    limit_threads()
    # macOS allows a process 256 open files unless it asks, and Linux often 1,024.
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= allowed < _OPEN_FILES:
        wanted = _OPEN_FILES if most == resource.RLIM_INFINITY else min(most, _OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))
    tune_interpreter()
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cli(prog_name="likewise")
