import os
import time
from contextlib import closing

from likewise_runtime.compute import headroom
from likewise_runtime.compute.processes import ChildProcesses, Task
from tests.adapters import tasks


def test_a_child_leaves_a_core_only_while_someone_waits(monkeypatch):
    cores = sorted(os.sched_getaffinity(0))
    with closing(ChildProcesses()) as children:

        def cores_of_child(check):
            pid = children.run(Task(tasks.count, (2,), {}), lambda *_: None, check)
            return sorted(os.sched_getaffinity(pid))

        assert cores_of_child(headroom.someone_waits) == (cores[1:] or cores)
        later = time.monotonic() + 60
        monkeypatch.setattr(headroom, "monotonic", lambda: later)
        assert cores_of_child(lambda: None) == cores
