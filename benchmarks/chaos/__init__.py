"""Kills the parts of a cluster while people work, and then checks that nothing was lost."""

import random
import time
import uuid
from collections import Counter
from dataclasses import dataclass

from benchmarks.chaos.faults import Faults
from benchmarks.chaos.load import Load
from benchmarks.chaos.verdict import await_quiet, problems
from likewise import Client, LikewiseError
from likewise_cli.cluster.local import LocalCluster


@dataclass(frozen=True)
class Report:
    faults: Counter[str]
    acknowledged: dict[str, int]
    answers_while_down: dict[str, list[float]]
    """Seconds from asking for a question to the answer's acknowledgement, by what was down."""
    seconds: float
    seconds_to_converge: float
    problems: list[str]


def run(cluster: LocalCluster, count: int, seed: int, kinds=None, say=lambda _: None) -> Report:
    """Every kind of fault comes once before any comes again."""
    rng = random.Random(seed)
    with Client(cluster.targets["gateway"], catalog=f"chaos-{uuid.uuid4().hex[:8]}") as client:
        load = Load(client, seed)
        faults, done, waiting = Faults(cluster, load, rng), Counter(), []
        kinds = kinds or faults.kinds
        started = time.monotonic()
        with load:
            for number in range(count):
                waiting = waiting or rng.sample(kinds, len(kinds))
                done[kind := waiting.pop()] += 1
                say(f"{time.monotonic() - started:5.0f} s  fault {number + 1}: {kind}")
                faults.inflict(kind)
                time.sleep(rng.uniform(0, 1.5))
        ended = time.monotonic()
        say(f"{ended - started:5.0f} s  waiting for the services to catch up by themselves")
        found = [*load.problems, *await_quiet(client)]
        converged = time.monotonic()
        try:
            found.extend(problems(cluster, client, load))
        except LikewiseError as error:
            found.append(f"the results cannot be read: {error}")
    return Report(
        done, load.counts, faults.answers_while_down, ended - started, converged - ended, found
    )
