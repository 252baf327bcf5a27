"""How many threads of arithmetic this process should run."""

import math
import os
from contextlib import suppress
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def usable_cpus() -> int:
    """`OMP_NUM_THREADS` if set; else the cores that it may use, within a container's limit."""
    with suppress(KeyError, ValueError):
        return max(1, int(os.environ["OMP_NUM_THREADS"]))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, cpu_limit(_CGROUP) or cores or 1)


def cpu_limit(cgroup: Path) -> int | None:
    """The quota of a control group of version 2 or 1, rounded up to whole cores."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            quota, period = (int(n) for f in files for n in (cgroup / f).read_text().split())
            if quota > 0 and period > 0:
                return math.ceil(quota / period)
    return None


def limit_threads() -> None:
    """Call before NumPy or torch is imported: they would count all of the host's cores."""
    if cpu_limit(_CGROUP):
        os.environ.setdefault("OMP_NUM_THREADS", str(usable_cpus()))
    # The server and its workers compute side by side, and BLAS threads that have to share a core
    # spin while they wait for each other: many times slower than fewer threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", str(max(1, usable_cpus() // 2)))
