"""Where models run: on the GPU, or in threads that each have a batch and a core of their own.

Threads that share a matrix product wait for each other whenever a decoder takes one's core.
"""

import ctypes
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
        return torch.device("cuda", torch.cuda.current_device()), torch.float16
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
    return ThreadPoolExecutor(usable_cpus(), "embed", _keep_to_one_core)


def _keep_to_one_core() -> None:
    """Not `torch.set_num_threads`, which also binds every thread that first uses torch after it."""
    torch.get_num_threads()  # A thread's first use of torch would undo the next lines.
    library = ctypes.CDLL(torch._C.__file__)
    if torch.backends.openmp.is_available():  # type: ignore[no-untyped-call]
        library.omp_set_num_threads(1)
    if torch.backends.mkl.is_available():  # type: ignore[no-untyped-call]
        library.MKL_Set_Num_Threads_Local(1)
