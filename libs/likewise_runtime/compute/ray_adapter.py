"""The adapter of `Compute` for Ray.

A child process holds the connection. So a service never imports Ray and outlives its failures,
and stopping the child stops the work, because Ray ends what a lost client started.
"""

from collections.abc import Callable
from typing import TypeVar

from likewise_runtime.compute.processes import Compute, Progress, Task
from likewise_runtime.compute.ray_cluster import RayCluster
from likewise_runtime.extras import cluster_extra
from likewise_runtime.settings import Settings
from likewise_runtime.storage.blobs import Blobs

T = TypeVar("T")

_TRAINS = ("training", "tagging")
_SHARDS_LARGE_WORK = ("hierarchy",)


def compute_for(service: str, settings: Settings, blobs: Blobs, local: Compute) -> Compute:
    """Questions and search never depend on Ray, so they go on while it is down."""
    if not settings.ray_address or service not in (*_TRAINS, *_SHARDS_LARGE_WORK):
        return local
    address = f"ray://{settings.ray_address.removeprefix('ray://')}"
    return RayCompute(RayCluster(address, settings.ray_workers, blobs), local, service in _TRAINS)


class RayCompute:
    """Runs each task on Ray if `whole`, and else only the parts that the task shares out."""

    def __init__(self, cluster: RayCluster, local: Compute, whole: bool) -> None:
        self._cluster = cluster
        self._local = local
        self._whole = whole

    def run(
        self, task: Callable[[Progress], T], progress: Progress, check: Callable[[], None]
    ) -> T:
        handed_over: Task[T] = Task(_with_ray, (self._cluster, task, self._whole), {})
        return self._local.run(handed_over, progress, check)

    def close(self) -> None:
        self._local.close()


def _with_ray(
    progress: Progress, cluster: RayCluster, task: Callable[[Progress], T], whole: bool
) -> T:
    from likewise_core.teams import use_executor

    with cluster_extra("LIKEWISE_RAY_ADDRESS"):
        from likewise_runtime.compute.ray_tasks import RayExecutor, run_remotely
    if whole:
        return run_remotely(cluster, task, progress)
    with use_executor(RayExecutor(cluster)):
        return task(progress)
