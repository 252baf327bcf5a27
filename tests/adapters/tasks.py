"""What test_compute.py has other processes run."""

import os
import signal
import time

import numpy as np

from likewise_core.hierarchy import sharded_linkage
from likewise_core.teams import executor, use_executor
from likewise_runtime.errors import NotFound


def count(progress, steps):
    for step in range(steps):
        progress(step + 1, steps)
        time.sleep(0.1)
    return os.getpid()


def fail(progress):
    raise NotFound("nothing there")


def tick(progress, file):
    """Names its process in `file`, and never ends."""
    file.with_suffix(".new").write_text(str(os.getpid()))
    file.with_suffix(".new").replace(file)
    while True:
        progress(1, 2)
        time.sleep(0.05)


def shards(progress):
    vectors = np.random.default_rng(0).normal(size=(1200, 8))
    pids = set(executor().map(lambda _: os.getpid(), range(3)))
    return sharded_linkage(vectors, shard_size=300, top_size=400), os.getpid() in pids


def with_a_killed_member(progress, training, folder):
    """The second member is killed at its sixth step. Each member notes the steps it takes."""
    real = executor()

    class Killing:
        def run(self, work, progress):
            def watched(team, progress):
                def note(done, total):
                    with (folder / f"steps-{team.rank}-of-{team.size}").open("a") as file:
                        file.write(f"{done}\n")
                    if team.rank == 1 and done == 6 and not (folder / "killed").exists():
                        (folder / "killed").touch()
                        os.kill(os.getpid(), signal.SIGKILL)
                    progress(done, total)

                return work(team, note)

            return real.run(watched, progress)

    with use_executor(Killing()):
        return training(progress)
