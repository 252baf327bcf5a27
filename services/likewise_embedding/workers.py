"""Where models run: on the GPU, or in threads that each have a batch and a core of their own.

Threads that share a matrix product wait for each other whenever a decoder takes one's core.
"""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch
from torch.nn.functional import normalize

from likewise_core.arrays import Floats
from likewise_runtime.compute.cpus import usable_cpus
from likewise_runtime.storage.records import chunks

T = TypeVar("T")

_GPU_BATCH_FACTOR = 8

_starting = threading.Lock()


def best_device() -> tuple[torch.device, torch.dtype]:
    """CUDA in half precision where there is a GPU."""
    if torch.cuda.is_available():
        return torch.device("cuda"), torch.float16
    return torch.device("cpu"), torch.float32


def unit_rows(forward: Callable[[list[T]], torch.Tensor], inputs: Sequence[T], most: int) -> Floats:
    """`forward` over batches of `inputs`, of which one core takes at `most` so many at a time."""

    def run(batch: list[T]) -> torch.Tensor:
        with torch.inference_mode():
            return normalize(forward(batch).float())

    if torch.cuda.is_available():
        parts = [run(batch) for batch in chunks(inputs, most * _GPU_BATCH_FACTOR)]
    else:
        size = min(most, math.ceil(len(inputs) / usable_cpus()))
        parts = list(workers().map(run, chunks(inputs, size)))
    return torch.cat(parts).cpu().numpy()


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
