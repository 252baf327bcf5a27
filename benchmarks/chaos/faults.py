"""What is done to the cluster. Every fault ends with the part running again."""

import random
import signal
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from benchmarks.chaos.insistence import insist
from benchmarks.chaos.load import Load
from benchmarks.chaos.network import STORES, Network, degraded
from likewise.v1.operations_pb2 import OPERATION_STATE_PENDING
from likewise_cli.cluster.local import LocalCluster
from likewise_cli.cluster.processes import Process
from likewise_runtime.events.streams import connect

_KILLED = ("postgres", "redis", "torchserve", "ray")
_NOT_NEEDED_TO_ANSWER = ("redis", "torchserve", "ray")
_ANSWERS_WHILE_DOWN = 5
_ANSWER_S = 30


class Faults:
    def __init__(
        self, cluster: LocalCluster, load: Load, rng: random.Random, network: Network | None
    ) -> None:
        self._network = network
        self._cluster = cluster
        self._load = load
        self._rng = rng
        self.answers_while_down: dict[str, list[float]] = defaultdict(list)
        components = [name for name in _KILLED if name in cluster.components]
        self.kinds = [*cluster.replicas, *components, "flush", "freeze"]
        if "ray" in components:
            self.kinds.append("ray-worker")
        if network:
            self.kinds += [f"{how}-{store}" for how in ("partition", "delay") for store in STORES]
            self.kinds.append("lost-commits")

    def inflict(self, kind: str) -> None:
        if kind == "flush":
            with connect(self._cluster.environment["LIKEWISE_REDIS_URL"]) as redis:
                redis.flushall()
        elif kind == "freeze":
            self._freeze()
        elif kind == "ray-worker":
            self._kill_ray_worker()
        elif kind.startswith("partition-"):
            self._partition(kind.removeprefix("partition-"))
        elif kind.startswith("delay-"):
            self._degrade(kind.removeprefix("delay-"), delay=self._rng.uniform(0.02, 0.25))
        elif kind == "lost-commits":
            self._degrade("postgres", lost_commits=0.3)
        elif kind in self._cluster.components:
            self._kill(kind, [self._cluster.components[kind]])
        else:
            replicas = self._cluster.replicas[kind]
            self._kill(kind, self._rng.sample(replicas, self._rng.randint(1, len(replicas))))

    def _kill(self, kind: str, processes: list[Process]) -> None:
        down_s = self._rng.uniform(0.5, 3)
        if kind in ("training", "ray"):
            self._start_training()
        try:
            for process in processes:
                process.kill()
            time.sleep(down_s)
            if kind in _NOT_NEEDED_TO_ANSWER:
                self._answer_without(kind)
        finally:
            for process in processes:
                process.start()
            for process in processes:
                process.wait_until_ready(restarts=30 if kind in self._cluster.components else 0)

    def _kill_ray_worker(self) -> None:
        """The node stays up, and loses the process that runs a training."""
        node, deadline = psutil.Process(self._cluster.components["ray"].pid), time.monotonic() + 120
        self._load.train()
        while time.monotonic() < deadline:
            for process in node.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if "".join(process.cmdline()).startswith("ray::_Runner"):
                        process.kill()
                        return
            time.sleep(0.1)
        self._load.problems.append("no training reached a Ray worker")

    def _freeze(self) -> None:
        """A replica stands still until its leases have run out, and then carries on regardless."""
        name = self._rng.choice(["embedding", "training", "hierarchy", "tagging", "triplets"])
        replica = self._rng.choice(self._cluster.replicas[name])
        replica.signal(signal.SIGSTOP)
        try:
            time.sleep(self._longer_than_a_lease)
        finally:
            replica.signal(signal.SIGCONT)

    def _partition(self, store: str) -> None:
        """One or all replicas of a service are cut off for longer than their leases."""
        # The gateway has no use for Redis.
        names = [name for name in self._cluster.replicas if (name, store) != ("gateway", "redis")]
        replicas = self._cluster.replicas[self._rng.choice(names)]
        chosen = self._rng.sample(replicas, self._rng.randint(1, len(replicas)))
        links = self._network.between(chosen, store)
        with self._network.partition(links, reset=self._rng.random() < 0.5):
            time.sleep(self._longer_than_a_lease)

    def _degrade(self, store: str, **how: float) -> None:
        replicas = [one for its in self._cluster.replicas.values() for one in its]
        with degraded(self._network.between(replicas, store), **how):
            time.sleep(self._longer_than_a_lease)

    @property
    def _longer_than_a_lease(self) -> float:
        return float(self._cluster.environment["LIKEWISE_LEASE_SECONDS"]) + 2

    def _start_training(self) -> None:
        """So that the fault finds work under way."""
        operation, deadline = self._load.train(), time.monotonic() + 10
        while time.monotonic() < deadline:
            if insist(self._load.client.operations.get, operation).state != OPERATION_STATE_PENDING:
                break
            time.sleep(0.2)
        time.sleep(0.5)

    def _answer_without(self, kind: str) -> None:
        pool = ThreadPoolExecutor(1)
        try:
            for _ in range(_ANSWERS_WHILE_DOWN):
                started = time.monotonic()
                pool.submit(self._load.answer, f"without {kind}").result(_ANSWER_S)
                self.answers_while_down[kind].append(time.monotonic() - started)
        except TimeoutError:
            self._load.problems.append(f"no answer was taken while {kind} was down")
        finally:
            pool.shutdown(wait=False)
