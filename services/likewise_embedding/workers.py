"""Threads that each describe images of their own on one core.

Threads that share a matrix product wait for each other whenever a decoder takes one's core.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch

from likewise_runtime.compute.cpus import usable_cpus

_starting = threading.Lock()


def workers() -> ThreadPoolExecutor:
    with _starting:
        return _pool()


@cache
def _pool() -> ThreadPoolExecutor:
    count, usual = usable_cpus(), torch.get_num_threads()
    pool, all_started = ThreadPoolExecutor(count, "embed"), threading.Barrier(count)

    def keep_to_one_core(_: int) -> None:
        torch.get_num_threads()  # A thread's first use of torch would undo the next line.
        torch.set_num_threads(1)
        all_started.wait()

    list(pool.map(keep_to_one_core, range(count)))
    # That also changed the default of threads that are yet to start.
    torch.set_num_threads(usual)
    return pool
