"""A cluster that starts on the latest release, and is upgraded a replica at a time."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.chaos import insistence
from likewise_cli.cluster.local import LocalCluster
from likewise_runtime.rpc.directions import LEVELS
from tests.released.release import Release

FROM_BELOW = tuple(service for level in reversed(LEVELS) for service in level)
"""In this order no new service calls an old one."""

_BETWEEN_SERVICES_S = 3


class Upgrade:
    def __init__(self, cluster: LocalCluster, folder: Path, order: Sequence[str]) -> None:
        """Before the cluster starts."""
        folder.mkdir()
        released = Release.unpack(folder).folder
        path = os.pathsep.join(str(released / part) for part in ("libs", "services"))
        self._steps = [[(r, r.environment) for r in cluster.replicas[name]] for name in order]
        for replica, environment in (pair for step in self._steps for pair in step):
            replica.environment = environment | {"PYTHONPATH": path}

    def roll(self, say: Callable[[str], None]) -> None:
        """The first new replica migrates the database under the others."""
        insistence.versions_differ.set()
        try:
            for step in self._steps:
                time.sleep(_BETWEEN_SERVICES_S)
                for replica, environment in step:
                    say(f"upgrading {replica.name}")
                    replica.stop()
                    replica.environment = environment
                    replica.start()
                    replica.wait_until_ready()
        finally:
            insistence.versions_differ.clear()
