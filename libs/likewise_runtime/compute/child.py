"""The program that a compute child runs: tasks from its parent, one after another."""

import os
import pickle
import re
import resource
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from likewise_runtime.compute.processes import portable

_REUSABLE_BELOW_BYTES = 1 << 30


def main(pipe: "Connection[Any, Any]") -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.nice(2)
    sys.path[:] = pipe.recv()
    reported = 0.0

    def progress(done: int, total: int) -> None:
        nonlocal reported
        if time.monotonic() - reported > 0.2:
            reported = time.monotonic()
            pipe.send(("progress", (int(done), int(total)), True))

    while True:
        task = pipe.recv_bytes()
        try:
            pipe.send(("result", pickle.loads(task)(progress), _is_small()))
        except Exception as error:
            # A failure may have left anything behind, such as a dead connection.
            pipe.send(("error", portable(error), False))


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


def _is_small() -> bool:
    # On Linux the peak in `getrusage` starts from the parent's.
    with suppress(OSError):
        status = Path("/proc/self/status").read_text()
        if found := re.search(r"VmHWM:\s*(\d+)", status):
            return int(found[1]) * 1024 < _REUSABLE_BELOW_BYTES
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak * (1 if sys.platform == "darwin" else 1024) < _REUSABLE_BELOW_BYTES


if __name__ == "__main__":
    try:
        main(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        os._exit(0)
