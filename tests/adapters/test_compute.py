"""Child processes and Ray run tasks alike."""

import os
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

from likewise_cli.cluster import engines
from likewise_cli.cluster.local import running, scratch_folder
from likewise_runtime.compute.processes import ChildProcesses, Task
from likewise_runtime.compute.ray_adapter import RayCompute
from likewise_runtime.compute.ray_cluster import RayCluster
from likewise_runtime.errors import Cancelled, NotFound, Unavailable
from likewise_runtime.storage.blobs import FolderBlobs
from tests import trainings
from tests.adapters import tasks
from tests.eventful import until


def run(compute, function, *args, progress=lambda *_: None, check=lambda: None):
    return compute.run(Task(function, args, {}), progress, check)


@pytest.fixture(scope="module")
def nodes():
    with scratch_folder() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        node = engines.ray(folder)
        for name in ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN"):
            patch.setenv(name, node.provides[name])
        with running([node]):
            yield RayCluster(node.provides["LIKEWISE_RAY_ADDRESS"], 2, FolderBlobs(folder)), node


@pytest.fixture(scope="module")
def children():
    yield (started := ChildProcesses())
    started.close()


@pytest.fixture(scope="module")
def ray(nodes):
    yield (started := RayCompute(nodes[0], ChildProcesses(), whole=True))
    started.close()


@pytest.fixture(params=["children", pytest.param("ray", marks=pytest.mark.programs)])
def compute(request):
    return request.getfixturevalue(request.param)


def test_a_task_reports_progress_and_returns(compute):
    seen = []
    assert run(compute, tasks.count, 15, progress=lambda *step: seen.append(step)) > 0
    assert any(0 < done < total == 15 for done, total in seen)


def test_a_child_is_used_again_however_large_its_parent_is():
    ballast = np.ones(1100 << 20, np.uint8)
    with closing(ChildProcesses()) as children:
        assert run(children, tasks.count, 1) == run(children, tasks.count, 1)
    del ballast


@pytest.mark.programs
def test_a_large_tree_is_sharded_over_ray(ray, nodes):
    sharing = RayCompute(nodes[0], ray._local, whole=False)
    tree, ran_here = run(sharing, tasks.shards)
    assert not ran_here
    assert tree == pytest.approx(tasks.shards(lambda *_: None)[0])


@pytest.mark.programs
def test_two_workers_match_one_though_one_of_them_is_killed(ray, nodes, tmp_path):
    expected = trainings.resnet(lambda *_: None, epochs=5)
    learned = run(ray, tasks.with_a_killed_member, partial(trainings.resnet, epochs=5), tmp_path)
    assert np.abs(learned - expected).max() < 0.05 * expected.std()
    steps = list(map(int, (tmp_path / "steps-1-of-2").read_text().split()))
    assert steps[:6] == [1, 2, 3, 4, 5, 6]
    assert 1 < steps[6] <= 7
    assert list(nodes[0].blobs.list("checkpoints")) == []


# Each of the rest ends its connection to Ray, and a new one is slow to make.


def test_an_error_keeps_its_type_and_message(compute):
    with pytest.raises(NotFound, match="nothing there"):
        run(compute, tasks.fail)


def test_a_stopped_task_stops(compute, tmp_path):
    file, workers = tmp_path / "tick", []

    def check():
        if file.exists():
            workers.append(psutil.Process(int(file.read_text())))
            raise Cancelled("enough")

    with pytest.raises(Cancelled, match="enough"):
        run(compute, tasks.tick, file, check=check)
    (worker,) = workers
    assert worker.pid != os.getpid()
    assert until(lambda: not worker.is_running())


@pytest.mark.programs
def test_a_lost_node_is_unavailable(ray, nodes, tmp_path):
    node, file = nodes[1], tmp_path / "tick"
    with pytest.raises(Unavailable, match="Ray at"):
        run(ray, tasks.tick, file, check=lambda: file.exists() and node.kill())
