"""Tasks, shards and data-parallel training on Ray. Only child processes and Ray import this."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import grpc
import ray
from ray.exceptions import RayError

from likewise_core.teams import Snapshot, Work, use_executor
from likewise_runtime.compute.processes import Progress, portable
from likewise_runtime.compute.ray_cluster import QUIET, RayCluster
from likewise_runtime.errors import Unavailable

A = TypeVar("A")
B = TypeVar("B")

_START_S = 120
_SHARDS_IN_FLIGHT = 32


class _Runner:
    """An actor with two threads: one runs the task, the other tells how far it is."""

    def __init__(self) -> None:
        self._progress = (0, 0)

    def run(self, cluster: RayCluster, task: Callable[[Progress], Any]) -> tuple[bool, Any]:
        try:
            with use_executor(RayExecutor(cluster)):
                return True, task(self._report)
        except Exception as error:
            return False, portable(error)

    def progress(self) -> tuple[int, int]:
        return self._progress

    def _report(self, done: int, total: int) -> None:
        self._progress = int(done), int(total)


def run_remotely(cluster: RayCluster, task: Callable[[Progress], B], progress: Progress) -> B:
    # The task's own errors come back as values, so whatever is raised here is Ray's.
    with _connected(cluster.address, (Exception,)):
        # An actor that names no resources starts where a CPU is free, and then holds none. So
        # it cannot keep its own data-parallel workers from starting.
        runner: Any = ray.remote(_Runner).options(max_concurrency=2).remote()
        try:
            ray.get(runner.progress.remote(), timeout=_START_S)
            outcome = runner.run.remote(cluster, task)
            while not ray.wait([outcome], timeout=0.5)[0]:
                progress(*ray.get(runner.progress.remote()))
            succeeded, value = ray.get(outcome)
        finally:
            with suppress(Exception):
                ray.kill(runner)
    if not succeeded:
        raise value
    result: B = value
    return result


class RayExecutor:
    def __init__(self, cluster: RayCluster) -> None:
        self._cluster = cluster

    def run(self, work: Work, progress: Progress) -> Snapshot:
        from likewise_runtime.compute.ray_train import train

        with _connected(self._cluster.address):
            return train(self._cluster, work, progress)

    def map(self, function: Callable[[A], B], arguments: Iterable[A]) -> Iterator[B]:
        with _connected(self._cluster.address):
            call: Any = ray.remote(_call)
            started: deque[Any] = deque()
            for argument in arguments:
                started.append(call.remote(function, argument))
                if len(started) == _SHARDS_IN_FLIGHT:
                    yield ray.get(started.popleft())
            while started:
                yield ray.get(started.popleft())


def _call(function: Callable[[A], B], argument: A) -> B:
    return function(argument)


@contextmanager
def _connected(
    address: str, outages: tuple[type[Exception], ...] = (RayError, ConnectionError, grpc.RpcError)
) -> Iterator[None]:
    """The connection is kept for the next task. After an error this process is not used again."""
    caught: tuple[type[Exception], ...] = (Exception,)
    try:
        if not ray.is_initialized():
            _connect(address)
        caught = outages
        yield
    except caught as error:
        cause = " ".join(str(error).split())[-300:]
        raise Unavailable(f"Ray at {address} could not do the work: {cause}") from None


def _connect(address: str) -> None:
    """Ray starts a server for each client, and now and then that one fails to come up."""
    os.environ.update(QUIET, RAY_CLIENT_RECONNECT_GRACE_PERIOD="5")
    connect = partial(ray.init, address, logging_level=logging.ERROR, log_to_driver=False)
    try:
        connect()
    except ConnectionAbortedError:
        ray.shutdown()
        connect()
