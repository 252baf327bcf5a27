"""A team as the workers of Ray Train, with its checkpoints in the blob store.

A checkpoint is named after the work itself. So it is found when Ray Train replaces a killed
worker, and also when the whole operation starts again on another node.
"""

import hashlib
import tempfile
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import numpy as np
import ray
import torch
from ray.train import FailureConfig, RunConfig, ScalingConfig, get_context
from ray.train.torch import TorchConfig, TorchTrainer

from likewise_core.arrays import Floats, Progress
from likewise_core.states import dump_state, load_state
from likewise_core.teams import Snapshot, Work
from likewise_runtime.compute.processes import portable
from likewise_runtime.compute.ray_cluster import RayCluster
from likewise_runtime.storage.blobs import BlobMissing, Blobs

CHECKPOINTS = "checkpoints"

_CHECKPOINT_SHARE = 0.05
"""Checkpoints are skipped so that they take at most this share of the time."""
_ABANDONED_S = 24 * 3600
_WORKER_FAILURES = 3


class _Board:
    """An actor through which the first member tells its progress and its outcome."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {"progress": (0, 0)}

    def put(self, name: str, value: Any) -> None:
        self._values[name] = value

    def get(self, name: str) -> Any:
        return self._values.get(name)


def train(cluster: RayCluster, work: Work, progress: Progress) -> Snapshot:
    for key, written in cluster.blobs.list(CHECKPOINTS):
        if written < time.time() - _ABANDONED_S:
            cluster.blobs.delete(key)
    packed: bytes = ray.cloudpickle.dumps(work)
    folder = f"{CHECKPOINTS}/{hashlib.sha256(packed).hexdigest()}"
    board: Any = ray.remote(_Board).remote()
    resources = ray.cluster_resources()
    gpus = int(resources.get("GPU", 0))
    workers = max(1, min(cluster.workers, gpus or int(resources.get("CPU", 1))))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1) as pool:
        trainer = TorchTrainer(
            _member,
            train_loop_config={"parts": (ray.put(packed), cluster.blobs, folder, board)},
            # Sums pass through NumPy, on the CPU, wherever the model is.
            torch_config=TorchConfig(backend="gloo"),
            scaling_config=ScalingConfig(num_workers=workers, use_gpu=bool(gpus)),
            run_config=RunConfig(
                name=uuid.uuid4().hex,
                storage_path=scratch,
                failure_config=FailureConfig(max_failures=_WORKER_FAILURES),
            ),
        )
        fitting = pool.submit(trainer.fit)
        while not wait([fitting], timeout=0.5).done:
            progress(*ray.get(board.get.remote("progress")))
    error, result = ray.get([board.get.remote("error"), board.get.remote("result")])
    if result is None:
        raise error or ConnectionError(f"its workers kept failing: {fitting.exception()}")
    cluster.blobs.delete(folder)
    return load_state(result)


def _member(config: dict[str, Any]) -> None:
    packed, blobs, folder, board = config["parts"]
    team, reported = _RayTeam(blobs, folder), 0.0

    def progress(done: int, total: int) -> None:
        nonlocal reported
        if team.rank == 0 and time.monotonic() - reported > 0.2:
            reported = time.monotonic()
            board.put.remote("progress", (int(done), int(total)))

    try:
        result = ray.cloudpickle.loads(ray.get(packed))(team, progress)
    except Exception as error:
        if not team.is_broken:
            ray.get(board.put.remote("error", portable(error)))
        raise
    if team.rank == 0:
        ray.get(board.put.remote("result", dump_state(result)))


class _RayTeam:
    def __init__(self, blobs: Blobs, folder: str) -> None:
        self.rank: int = get_context().get_world_rank()
        self.size: int = get_context().get_world_size()
        self.is_broken = False
        self._blobs = blobs
        self._folder = folder
        self._next_checkpoint = 0.0

    def sum(self, values: Floats) -> Floats:
        total = np.array(values)
        # Still set if this raises, which means that another member is gone.
        self.is_broken = True
        torch.distributed.all_reduce(torch.from_numpy(total))
        self.is_broken = False
        return total

    def resume(self) -> Snapshot | None:
        keys = self._checkpoints()
        data = None
        with suppress(BlobMissing):
            data = self._blobs.get(keys[-1]) if keys else None
        # The first member's view holds for all.
        shared = [data]
        torch.distributed.broadcast_object_list(shared)
        return load_state(shared[0]) if shared[0] else None

    def checkpoint(self, snapshot: Callable[[], Snapshot]) -> None:
        started = time.monotonic()
        if self.rank or started < self._next_checkpoint:
            return
        older = self._checkpoints()
        self._blobs.put(f"{self._folder}/{time.time_ns()}.safetensors", dump_state(snapshot()))
        for key in older:
            self._blobs.delete(key)
        self._next_checkpoint = started + (time.monotonic() - started) / _CHECKPOINT_SHARE

    def _checkpoints(self) -> list[str]:
        keys = [] if self.rank else self._blobs.list(self._folder)
        return sorted(key for key, _ in keys if key.endswith(".safetensors"))
